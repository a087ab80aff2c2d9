//! Raw and gensort records, and the rules that choose a format.

use extsort_formats::gensort::Generator;
use extsort_formats::{FileFormat, FormatKind, Keep, Metadata};

use crate::{assert_refused, assert_says, fixture, sorted};

fn raw(record_size: usize) -> FileFormat {
    FileFormat::new().record_size(record_size)
}

#[test]
fn the_first_header_is_copied_through() {
    assert_eq!(sorted(&raw(2), &[b"b1a2a1"]), b"a1a2b1");
    assert_eq!(sorted(&raw(2).key("1:u8:DESC"), &[b"b1a2", b"a1"]), b"a2b1a1");
    assert_eq!(sorted(&raw(2).header(3), &[b"", b"ONEb1", b"ONEa2", b"ONE"]), b"ONEa2b1");
    assert_eq!(sorted(&raw(2).header(3), &[b""]), b"");
    assert_refused(&raw(2).header(3), &[b"ONE", b"T"], &["in2", "3-byte header"]);
}

#[test]
fn a_dtype_gives_raw_records_a_size_and_names() {
    let dtype = |descr: &str| FileFormat::new().dtype(descr);
    assert_eq!(sorted(&dtype("<i2"), &[b"\x01\0\0\xFF"]), b"\0\xFF\x01\0");
    assert_eq!(sorted(&dtype("('|i1', (2,))").key("1"), &[b"a2b1"]), b"b1a2");
    let pairs = dtype("[('id', '|S1'), ('', '|V1'), ('n', '|u1')]");
    assert_eq!(sorted(&pairs, &[b"az2aa3az1"]), b"az1az2aa3");
    assert_eq!(sorted(&pairs.clone().header(1).key("n:desc"), &[b"Ha.1b.2"]), b"Hb.2a.1");
    assert_refused(&pairs.clone().key("ID"), &[], &["no field is named \"ID\"", "are id, n"]);
    assert_refused(&pairs.clone().key("id:down"), &[], &["asc, desc"]);
    assert_refused(&pairs.record_size(4), &[], &["given as 4", "3 bytes"]);
    assert_refused(&dtype("float"), &[], &["not a NumPy type"]);
}

#[test]
fn a_key_cannot_contradict_the_dtype() {
    let dtype = FileFormat::new().dtype("[('s', '|S2'), ('n', '>u2', (2,))]");
    let (a, b) = (b"10\0\x02\0\0", b" 9\x01\0\0\x01");
    let (ab, ba) = ([*a, *b].concat(), [*b, *a].concat());
    for (key, output) in
        [("2:u16be", &ab), ("4:u16be:desc", &ba), ("0:dec2", &ba), ("3:bytes1", &ba)]
    {
        assert_eq!(&sorted(&dtype.clone().key(key), &[&ab]), output, "{key}");
    }
    for (key, found) in
        [("2:u16", "2:u16be"), ("5:u8", "4:u16be"), ("2:f32be", "2:u16be"), ("1:u16", "2:u16be")]
    {
        assert_refused(&dtype.clone().key(key), &[], &[&format!("the dtype has {found}"), key]);
    }
    let bytes = |dtype: &str| FileFormat::new().dtype(dtype).key("0:u16be");
    assert_refused(&bytes("('i1', 2)"), &[], &["the dtype has 0:i8"]);
    assert_eq!(sorted(&bytes("('u1', 2)"), &[b"baab"]), b"abba");
    let twin = dtype.field("n", "0:u8".parse().unwrap());
    assert_refused(&twin, &[], &["two fields are named \"n\""]);
    let columns = FileFormat::new().dtype("('<f4', (2,))");
    assert_refused(&columns.key("1:dsc"), &[], &["not a direction"]);
}

#[test]
fn gensort_sorts_by_its_key_or_by_another() {
    let gensort = FileFormat::new().kind(FormatKind::Gensort);
    let mut input = Vec::new();
    Generator::new().ascii(true).write_to(100, &mut input).unwrap();
    let output = sorted(&gensort, &[&input]);
    assert_eq!(output, sorted(&raw(100).key("0:bytes10"), &[&input]));
    let by_number = gensort.clone().key("12:bytes32");
    assert_eq!(sorted(&by_number, &[&output]), input);

    let unix: Vec<_> = input.iter().copied().filter(|&byte| byte != b'\r').collect();
    for format in [gensort, by_number] {
        assert_refused(&format, &[&unix[..99]], &["record 1 ", "line ends"]);
        assert_refused(&format, &[&[&input[..], &unix].concat()], &["record 101 ", "line ends"]);
    }
}

#[test]
fn the_layout_of_binary_records_is_never_guessed() {
    let kind = |name: &str| FileFormat::new().kind(name.parse().unwrap());
    assert_eq!(sorted(&kind("GenSort").record_size(100), &[&[7; 100]]), [7; 100]);
    assert_says(&"xml".parse::<FormatKind>().unwrap_err(), &["gensort, raw, text, npy"]);

    let npy = fixture("npy/plain.npy");
    let twice =
        |name| raw(2).field(name, "0:u8".parse().unwrap()).field("a", "2:u8".parse().unwrap());
    let cases: [(FileFormat, &[&[u8]], &str); 18] = [
        (
            FileFormat::new(),
            &[b"b\0\n\x93a\n\x01"],
            "in1: it is binary, and its layout is not known",
        ),
        (FileFormat::new().header(2), &[b"\0\0\0"], "its layout is not known"),
        (FileFormat::new(), &[], "need a layout"),
        (FileFormat::new().header(128), &[&npy], "its own header"),
        (raw(8), &[&npy], "is an .npy file"),
        (kind("text"), &[&npy], "is an .npy file"),
        (kind("gensort"), &[&npy], "is an .npy file"),
        (kind("npy"), &[b"b\na\n"], "does not start as an .npy"),
        (kind("raw"), &[b""], "needs a record size"),
        (kind("gensort").record_size(99), &[], "its own record size"),
        (kind("text").record_size(9), &[], "its own record size"),
        (kind("gensort").header(1), &[], "no header"),
        (kind("npy").dtype("<f8"), &[], "a dtype describes raw records"),
        (raw(0), &[], "not 0"),
        (raw(1).header(1 << 21), &[], "limit"),
        (raw(1).header(1), &[], "pushed records"),
        (twice("a"), &[], "two fields are named \"a\""),
        (twice("b"), &[], "\"a\" at 2:u8 ends after the 2-byte record"),
    ];
    for (format, inputs, phrase) in cases {
        assert_refused(&format, inputs, &[phrase]);
    }
    assert_eq!(sorted(&raw(8).header(128), &[&npy]).len(), npy.len());
    assert_eq!(sorted(&kind("raw").record_size(8), &[&npy]).len(), npy.len());
}

#[test]
fn damaged_and_foreign_files_are_refused_by_name_unless_raw_is_named() {
    let starts: [(&[u8], &str); _] = [
        (b"\x1F\x8B\x08\x08\x10\x32\x54\x76\0\x03", "gzip"),
        (b"\xFD7zXZ\0\0\x04\xE6\xD6", "xz"),
        (b"\x28\xB5\x2F\xFD\x04\x58\x21\0\0a", "zstd"),
        (b"\x04\x22\x4D\x18\x64\x40\xA7\x04\0\0", "lz4"),
        (b"BZh91AY&SY", "bzip2"),
        (b"PK\x03\x04\x14\0\0\0\x08\0", "zip"),
        (b"7z\xBC\xAF\x27\x1C\0\x04ab", "7z"),
        (b"PAR1\x15\x04\x150\x15.", "Parquet"),
        (b"ARROW1\0\0\xFF\xFF", "Arrow IPC"),
        // Streams as pyarrow and Polars start them.
        (b"\xFF\xFF\xFF\xFF\xA8\0\0\0\x10\0\0\0\0\0\n\0\x0C\0\x06\0\x05\0\x08\0\n\0\0\0\0\x01\x04\0", "Arrow IPC"),
        (b"\xFF\xFF\xFF\xFF\xA8\0\0\0\x04\0\0\0\xF2\xFF\xFF\xFF\x14\0\0\0\x04\0\x01\0\0\0\n\0\x0B\0\x08\0\n\0", "Arrow IPC"),
        (b"Obj\x01\x04\x14avro", "Avro"),
        (b"\x89HDF\r\n\x1A\n\0\0", "HDF5"),
        (b"SQLite format 3\0", "SQLite"),
        (&[&[0; 257][..], b"ustar\0"].concat(), "tar"),
    ];
    for (start, name) in starts {
        let input = start.repeat(10);
        let named = [FormatKind::Gensort, FormatKind::Text, FormatKind::Lines]
            .map(|kind| FileFormat::new().kind(kind));
        for format in named.iter().chain([&raw(5), &FileFormat::new()]) {
            assert_refused(format, &[&input], &["in1: it", name]);
        }
        assert_eq!(sorted(&raw(start.len()).kind(FormatKind::Raw), &[&input]), input);
    }
    // Three bytes of gzip's would match one file in 17 million.
    let chance = b"\x1F\x8B\x08\x08\x10\x32\x54\x76\x98\x03";
    assert_eq!(sorted(&raw(10), &[chance]), chance);
    let integers = [-1, 168, 4, 0, 3, 4, 1, 0].map(i32::to_le_bytes).concat();
    assert_eq!(sorted(&raw(32), &[&integers]), integers);
}

#[test]
fn record_descriptor_words_are_refused_even_where_the_sizes_fit() {
    let uneven: &[u8] = b"\0\x07\0\0abc\0\x05\0\0d\0\x06\0\0ef";
    let multiples: &[u8] = b"\0\x0C\0\0abcdefgh\0\x06\0\0ij";
    for input in [uneven, multiples, &uneven.repeat(1000)] {
        for size in [6, 7] {
            assert_refused(&raw(size), &[input], &["record descriptor word", "--format raw"]);
        }
        assert_eq!(sorted(&raw(6).kind(FormatKind::Raw), &[input]).len(), input.len());
    }
}

#[test]
fn records_of_one_size_and_small_integers_are_not_taken_for_varying_ones() {
    assert_eq!(sorted(&raw(5), &[b"\0\x05\0\0b\0\x05\0\0a"]), b"\0\x05\0\0a\0\x05\0\0b");
    let little: Vec<_> = (0..60_000).flat_map(|n: u32| (1 + n % 7).to_le_bytes()).collect();
    let sixteens = b"\0\x10\0\0".repeat(600);
    for (input, size) in [(&little, 2), (&little, 12), (&sixteens, 12)] {
        assert_eq!(sorted(&raw(size), &[input]).len(), input.len());
    }
}

#[test]
fn an_npy_file_is_refused_as_raw_where_its_header_would_go_false() {
    let npy = fixture("npy/plain.npy");
    let format = raw(8).header(128);
    let twins = crate::patched(&npy, 128, &npy[136..144]);
    let unique = format.clone().keep(Keep::First);
    let phrases = ["in1: it is an .npy file", "its header", "--format raw"];
    assert_refused(&unique, &[&twins], &phrases);
    assert_refused(&format, &[&npy, &npy], &phrases);
    let insisting = unique.kind(FormatKind::Raw).metadata(Metadata::First);
    assert!(sorted(&insisting, &[&twins]).len() < npy.len());

    let mut output = Vec::new();
    let sort = extsort::Sorter::new().format(format).limit(1);
    let outcome = sort.sort([extsort::Input::reader("in1", &npy[..])]).write_to(&mut output);
    assert_says(&outcome.unwrap_err(), &phrases);
    assert_eq!(output, b"");
}

#[test]
fn a_format_keeps_a_stated_length_of_a_file_and_of_a_stream_alike() {
    use extsort::formats::{Format, Schema, Source};
    use extsort::{Input, Result, Sorter};

    /// One byte gives the number of records, and anything may follow them.
    struct Counted;
    impl Format for Counted {
        fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
            for source in &mut *sources {
                let count = source.peek(0..1)?[0];
                source.skip(1)?;
                source.truncate(count.into())?;
            }
            raw(1).open(sources)
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"\x02dbxx").unwrap();
    let sort = Sorter::new().format(Counted);
    let mut output = Vec::new();
    sort.sort([Input::file(&file), Input::reader("pipe", &b"\x02cayyy"[..])])
        .write_to(&mut output)
        .unwrap();
    assert_eq!(output, b"abcd");
    let error = sort.sort([Input::reader("pipe", &b"\x03ca"[..])]).write_to(output).unwrap_err();
    assert_says(&error, &["pipe: it is cut off", "3 bytes", "2 follow"]);
}

#[test]
fn a_header_is_no_way_past_a_signature() {
    let zip = b"PK\x03\x04dcba";
    assert_refused(&raw(1).header(4), &[zip], &["zip archive"]);
    assert_eq!(sorted(&raw(1).header(4).kind(FormatKind::Raw), &[zip]), b"PK\x03\x04abcd");
    for (file, name) in [("science/old.las", "LAS"), ("science/plain.fits", "FITS")] {
        assert_refused(&raw(1).header(227), &[&fixture(file)], &[name, "--format raw"]);
    }
}
