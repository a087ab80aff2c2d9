//! Files that NumPy wrote, against the order that `np.lexsort` gave them. See `../npy/make.py`.

use extsort_formats::FileFormat;
use extsort_formats::limits::{MAX_FIELDS, MAX_NESTING};

use crate::{assert_refused, fixture, sorted};

fn split(file: &[u8]) -> (&[u8], &[u8]) {
    let text_end = 12 + file[12..].iter().position(|&byte| byte == b'\n').unwrap();
    file.split_at(text_end + 1)
}

/// A version 2 file with this header.
fn file_with(header: &str, data: &[u8]) -> Vec<u8> {
    let size = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY\x02\0", &size[..], header.as_bytes(), data].concat()
}

fn header(descr: &str, shape: &str) -> String {
    format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}")
}

#[test]
fn the_output_is_what_numpy_would_save() {
    let cases = String::from_utf8(fixture("npy/cases.tsv")).unwrap();
    assert!(cases.lines().count() > 20);
    for case in cases.lines().skip(1) {
        let [name, keys, order] = case.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let input = fixture(&format!("npy/{name}"));
        let (header, data) = split(&input);
        let order: Vec<usize> = order.split(' ').map(|row| row.parse().unwrap()).collect();
        let rows: Vec<_> = data.chunks(data.len() / order.len()).collect();
        let expected = order.iter().fold(header.to_vec(), |file, &row| [&file, rows[row]].concat());
        let format = FileFormat::new().keys(keys.split_terminator(','));
        assert!(sorted(&format, &[&input]) == expected, "{case}");
    }
}

#[test]
fn the_header_counts_the_rows_of_all_inputs() {
    let [sales, two, none] =
        ["sales", "sales-summed", "empty"].map(|n| fixture(&format!("npy/{n}.npy")));
    assert_eq!(sorted(&FileFormat::new(), &[&none]), none);
    let output = sorted(&FileFormat::new(), &[&none, &two, &two, &two, &two, &two, &two]);
    assert_eq!((split(&output).0, output.len()), (split(&sales).0, sales.len()));
    let plain = fixture("npy/plain.npy");
    assert_refused(&FileFormat::new(), &[&sales, &plain], &["in2: its dtype", "in1"]);
    let [seconds, days] =
        ["'<M8[s]'", "'<M8[D]'"].map(|descr| file_with(&header(descr, "(0,)"), b""));
    assert_refused(&FileFormat::new(), &[&seconds, &days], &["must agree"]);
}

#[test]
fn other_writers_may_spell_the_header_otherwise() {
    let input =
        file_with("{\"shape\":(2L,),u'fortran_order':True,\n'descr':[(u'a','<u1'),],}", b"21");
    let output = sorted(&FileFormat::new().key("a"), &[&input]);
    assert_eq!((split(&output).0.len() % 64, split(&output).1), (0, &b"12"[..]));
    assert_eq!(sorted(&FileFormat::new(), &[&output]), output);
}

#[test]
fn what_cannot_be_sorted_is_refused_by_name() {
    let plain = fixture("npy/plain.npy");
    let deep = "[".repeat(100_000);
    let wide = format!("[{}]", "('a', 'u1'),".repeat(MAX_FIELDS + 1));
    let axes = format!("({})", "1,".repeat(MAX_NESTING + 2));
    let pairs = "[('a', '<u2'), ('b', 'u1')]";
    for (input, phrase) in [
        (fixture("npy/object.npy"), "object dtype"),
        (fixture("npy/scalar.npy"), "0-dimensional"),
        (fixture("npy/archive.npz"), ".npz"),
        (fixture("npy/padded.npy"), "complex"),
        ([&plain[..], &plain].concat(), "more data follows the 24 rows"),
        (b"\x93NUMPY\x04\0\0\0\0\0".into(), "version 4.0"),
        (b"\x93NUMPY\x02\0\xFF\xFF\xFF\xFF".into(), "the limit is"),
        (file_with(&deep, b""), "nested more than 64"),
        (file_with(&header("'u1'", &axes), b"1"), "nested more than 64"),
        (file_with(&header(&wide, "(0,)"), b""), "more than 4096 fields"),
        (file_with(&header(pairs, "(0, 9999)"), b""), "more than 4096 fields"),
        (file_with(&header("'<f8'", "(0, 4294967296, 4294967296)"), b""), "larger than the limit"),
        (file_with(&header("'<f8'", "(18446744073709551615,)"), b""), "cut off"),
        (file_with(&header("'<f8'", "(3, 0)"), b""), "no bytes"),
        (file_with("{'descr': '<f8'}", b""), "must hold"),
    ] {
        assert_refused(&FileFormat::new(), &[&input], &[phrase]);
    }
    for size in 6..plain.len() {
        assert_refused(&FileFormat::new(), &[&plain[..size]], &["in1: it is cut off"]);
    }
}

#[test]
fn a_mistyped_name_gets_the_choices() {
    let refused = |name: &str, key: &str, choices: &str| {
        assert_refused(&FileFormat::new().key(key), &[&fixture(name)], &[choices]);
    };
    refused("npy/nested.npy", "at.z", "at, at.x, at.y, grid, grid.0 to grid.1, pairs");
    refused("npy/matrix.npy", "3", "the fields are 0 to 2");
    refused("npy/plain.npy", "x", "OFFSET:TYPE");
}

#[test]
fn every_spelling_of_a_type_is_read() {
    let floats = |values: [f64; 2]| values.map(f64::to_le_bytes).concat();
    let usual = file_with(&header("'<f8'", "(0,)"), b"");
    for descr in ["'<d'", "'d'", "'float64'", "'double'", "'=f8'"] {
        let input = file_with(&header(descr, "(2,)"), &floats([2.0, -1.0]));
        assert_eq!(split(&sorted(&FileFormat::new(), &[&input, &usual])).1, floats([-1.0, 2.0]));
    }
    for (descr, output) in [
        ("'>h'", b"\xFF\x01\x01\x02"),
        ("'uint16'", b"\xFF\x01\x01\x02"),
        ("'>H'", b"\x01\x02\xFF\x01"),
        ("'a2'", b"\x01\x02\xFF\x01"),
    ] {
        let input = file_with(&header(descr, "(2,)"), b"\x01\x02\xFF\x01");
        assert_eq!(split(&sorted(&FileFormat::new(), &[&input])).1, output, "{descr}");
    }
    let [name, code] = ["'datetime64[s]'", "'<M8[s]'"].map(|d| file_with(&header(d, "(0,)"), b""));
    assert_eq!(split(&sorted(&FileFormat::new(), &[&name, &code])).1, b"");
}

#[test]
fn bfloat16_is_carried_but_is_no_key() {
    let input = file_with(&header("[('id', '|u1'), ('weight', '<V2')]", "(2,)"), b"2aa1bb");
    assert_refused(&FileFormat::new(), &[&input], &["bfloat16", "cannot be part of a key"]);
    assert_eq!(split(&sorted(&FileFormat::new().key("id"), &[&input])).1, b"1bb2aa");
}

#[test]
fn fortran_order_gives_sorted_rows_in_c_order() {
    let fortran = |shape: &str, data: &[u8]| {
        file_with(&header("'|S1'", shape).replace("False", "True"), data)
    };
    let in_c_order = |shape: &str, data: &[u8]| {
        sorted(&FileFormat::new(), &[&file_with(&header("'|S1'", shape), data)])
    };
    let output = sorted(&FileFormat::new(), &[&fortran("(3, 2)", b"cab312")]);
    assert_eq!(output, in_c_order("(3, 2)", b"a1b2c3"));
    let output = sorted(&FileFormat::new(), &[&fortran("(2, 2, 3)", b"aAdDbBeEcCfF")]);
    assert_eq!(output, in_c_order("(2, 2, 3)", b"ABCDEFabcdef"));

    assert_refused(&FileFormat::new(), &[&fortran("(3, 2)", b"cab31")], &["cut off"]);
    assert_refused(&FileFormat::new(), &[&fortran("(3, 2)", b"cab3120")], &["more data"]);
    let zeros = fixture("npy/fortran.npy");
    assert_refused(&FileFormat::new().header(128).record_size(3), &[&zeros], &["Fortran order"]);
}
