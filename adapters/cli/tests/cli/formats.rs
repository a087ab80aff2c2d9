//! Raw, text and npy files, and layout files.

use std::cmp::Reverse;

use crate::harness::{Dir, gensort, sorted_by, source, table};

const SALES: &str = "AREA AMOUNT\nwest     90\neast     -5\nwest    100\neast      7\n";
const SORTED: &str = "AREA AMOUNT\neast      7\neast     -5\nwest    100\nwest     90\n";
const BY_AREA: &str = "--format text --header 1 -k 0:bytes4 -k 5:dec6:desc";

/// Has the fixtures of the formats, as `npy`, `layouts` and `science`.
pub fn with_fixtures() -> Dir {
    let dir = Dir::new();
    for name in ["npy", "layouts", "science"] {
        let target = source("adapters/formats/tests").join(name);
        std::os::unix::fs::symlink(target, dir.path(name)).unwrap();
    }
    dir
}

#[test]
fn raw_records_sort_by_typed_keys_under_the_first_header() {
    let (dir, records) = (Dir::new(), gensort(700));
    dir.write("a", [b"first", &records[..35_000]].concat());
    dir.write("b", [b"other", &records[35_000..]].concat());
    let key = |r: &[u8]| (r[6] as i8, Reverse(u16::from_be_bytes([r[1], r[2]])));
    let expected = [b"first".to_vec(), sorted_by(&records, 7, key)].concat();
    let layout = "--metadata first --header 5 --record-size 7 -k 6:I8 --key 1:U16be:DESC";
    dir.gives(&format!("extsort sort {layout} a b"), &expected);
    dir.gives(&format!("extsort sort {layout} --format RAW a - < b"), &expected);
    dir.ok(&format!("extsort sort {layout} a b | extsort check -q {layout} -"));

    dir.write("bare", &records);
    dir.gives("extsort sort --record-size 7 bare", &sorted_by(&records, 7, |record| record));
}

#[test]
fn every_kind_of_key_sorts_by_value() {
    let dir = Dir::new();
    let cases: [(&str, [&[u8]; 3]); 7] = [
        ("bytes2", [b"\0\xff", b"a\0", b"\xff\0"]),
        ("u16", [b"\xff\0", b"\0\x01", b"\0\x80"]),
        ("i128be", [&[0x80; 16], &[0xff; 16], &[1; 16]]),
        ("f32le", [&(-2f32).to_le_bytes(), &0.5f32.to_le_bytes(), &(-f32::NAN).to_le_bytes()]),
        ("dec3", [b"-12", b" +3", b"10 "]),
        ("packed2", [b"\x01\x2d", b"\x00\x3f", b"\x01\x0c"]),
        ("zoned2", [b"\xf1\xd2", b"\xf0\xf3", b"\xf1\xc0"]),
    ];
    for (kind, [low, middle, high]) in cases {
        dir.write("in", [middle, high, low].concat());
        let sort = format!("extsort sort in --record-size {} -k 0:{kind}", low.len());
        dir.gives(&sort, &[low, middle, high].concat());
        dir.gives(&format!("{sort}:desc"), &[high, middle, low].concat());
    }
}

#[test]
fn text_sorts_alike_however_it_was_saved() {
    let dir = Dir::new();
    for (mark, end) in [("", "\n"), ("", "\r\n"), ("\u{feff}", "\n"), ("\u{feff}", "\r\n")] {
        for tail in ["", "\n", "\n\n\n", "\n\x1a", "\x1a"] {
            dir.write("in", format!("{mark}{}{tail}", SALES.trim_end()).replace('\n', end));
            let expected = format!("{mark}{SORTED}").replace('\n', end);
            let script = format!("extsort sort {BY_AREA} in; cat in | extsort sort {BY_AREA}");
            assert_eq!(dir.text(&script), expected.repeat(2), "{mark:?} {end:?} {tail:?}");
        }
    }
    dir.ok(&format!("extsort sort {BY_AREA} in | extsort check -q {BY_AREA} -"));
}

#[test]
fn text_that_would_be_misread_is_refused() {
    let dir = Dir::new();
    let utf16: Vec<_> =
        format!("\u{feff}{SALES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, phrase) in [
        (SALES.replace("   100", "100").into_bytes(), "line 4"),
        (SALES.replace("100", "1.0").into_bytes(), "1.0"),
        (utf16, "UTF-16"),
    ] {
        dir.write("sales", bytes);
        for command in ["sort -o out", "merge -o out", "check"] {
            dir.fails(&format!("extsort {command} {BY_AREA} sales"), &["sales: ", phrase]);
        }
    }
    dir.assert_only(&["sales"]);
}

#[test]
fn a_sum_keeps_the_first_record_and_must_fit() {
    let dir = Dir::new();
    let sum = "extsort sort in --format text --header 1 -k 0:bytes4 --sum 5:dec6";
    dir.write("in", SALES);
    assert_eq!(dir.text(sum), "AREA AMOUNT\neast      2\nwest    190\n");
    let both = "printf w12e34w56 | extsort sort --record-size 3 --sum 1:dec1 --sum 2:dec1";
    assert_eq!(dir.text(both), "e34w68");
    dir.write("in", SALES.replace("    90", "999990"));
    dir.fails(&format!("{sum} -o out"), &["1000090", "fit"]);
    dir.assert_only(&["in"]);
}

#[test]
fn a_layout_file_names_the_fields() {
    let dir = with_fixtures();
    dir.write("in", SALES);
    let sort = "extsort sort in --layout layouts/version-1.toml";
    assert_eq!(dir.text(sort), SORTED);
    assert_eq!(dir.text(&format!("{sort} -k amount:desc --limit 1")), "AREA AMOUNT\nwest    100\n");
    dir.fails(&format!("{sort} -k amuont"), &["amuont", "region", "amount"]);
    dir.fails("extsort sort in --layout absent.toml", &["absent.toml: "]);

    dir.write("in", b"HHb\0\x01a\0\x01c\x01\0");
    dir.gives("extsort sort in --layout layouts/version-1.json", b"HHc\x01\0a\0\x01b\0\x01");
}

#[test]
fn npy_files_sort_as_numpy_s_lexsort_does() {
    let dir = with_fixtures();
    let cases = table("adapters/formats/tests/npy/cases.tsv");
    assert!(cases.len() >= 20);
    for case in cases {
        let [name, keys, order] = &case[..] else { panic!("{case:?}") };
        let file = dir.read(format!("npy/{name}"));
        let (header, data) = file.split_at(header_size(&file));
        let order: Vec<usize> = order.split(' ').map(|row| row.parse().unwrap()).collect();
        let rows: Vec<_> = data.chunks(data.len() / order.len()).collect();
        let expected: Vec<_> = order.iter().flat_map(|&row| rows[row].to_vec()).collect();

        let keys: String = keys.split_terminator(',').map(|key| format!(" -k {key}")).collect();
        dir.ok(&format!("extsort sort npy/{name} {keys} -o out; extsort check -q out {keys}"));
        let out = dir.read("out");
        assert_eq!(out[header_size(&out)..], expected, "{case:?}");
        assert_eq!(dictionary(&out), dictionary(header), "{case:?}");
        dir.gives(&format!("cat npy/{name} | extsort sort --format npy {keys}"), &out);
    }
}

#[test]
fn an_npy_file_s_shape_follows_the_result() {
    let dir = with_fixtures();
    let summed = dir.read("npy/sales-summed.npy");
    let sort = "extsort sort npy/sales.npy -k shop";
    for (options, data) in [
        ("--sum amount -o out; cat out", &summed[header_size(&summed)..]),
        ("--unique -o out; cat out", b"a\0\xff\xff\xff\xf9b\0\0\0\0\x05"),
        ("--limit 2", b"a\0\xff\xff\xff\xf9a\0\0\0\0\x03"),
        ("--parts 6 -o parts; cat parts/part-00005", b"b\0\0\0\0\x05b\0\0\0\0\x06"),
    ] {
        let out = dir.ok(&format!("{sort} {options}"));
        assert_eq!(dictionary(&out), dictionary(&summed), "{options}");
        assert_eq!(&out[header_size(&out)..], data, "{options}");
    }
    dir.fails(&format!("{sort} --unique"), &["regular file"]);
}

#[test]
fn npy_files_that_cannot_be_sorted_are_refused_by_name() {
    let dir = with_fixtures();
    dir.fails("extsort sort npy/object.npy", &["object.npy: ", " object"]);
    dir.fails("extsort sort npy/archive.npz", &[" .npz"]);
    dir.fails("head -c 194 npy/sales.npy > short; extsort sort short", &["short: ", "cut off"]);
    dir.fails("extsort sort npy/sales.npy -k shpo", &["shop", "amount"]);
}

#[test]
fn a_missing_or_mistyped_layout_is_never_a_guess() {
    let (dir, _) = Dir::with_records(10);
    dir.fails("extsort sort in", &["in: ", "layout"]);
    dir.fails("extsort sort in --format raw", &["record size"]);
    dir.fails("extsort sort in --format xml", &["gensort, raw, text, npy, lines, las, fits"]);
    dir.fails("extsort sort in --record-size 10 -k 0:int32", &["int32", "i32"]);
    dir.fails("extsort sort in --record-size 10 -k 8:u32", &["10-byte record"]);
    dir.fails("extsort sort in --record-size 7", &["in: ", "1000 bytes", "7-byte", "6 left"]);
}

/// Where the data of an .npy file starts.
fn header_size(file: &[u8]) -> usize {
    usize::from(u16::from_le_bytes([file[8], file[9]])) + if file[6] == 1 { 10 } else { 12 }
}

/// The dictionary in the header of an .npy file, without its blanks.
fn dictionary(file: &[u8]) -> String {
    let text = &file[if file[6] == 1 { 10 } else { 12 }..header_size(file)];
    text.iter().filter(|byte| !byte.is_ascii_whitespace()).map(|&byte| char::from(byte)).collect()
}
