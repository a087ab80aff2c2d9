//! The keys of lines of any length.

use std::cmp::Reverse;

use extsort_formats::LineKey;
use quickcheck::Gen;

use crate::{assert_says, below};

fn key(specs: &[&str], counts_chars: bool) -> extsort_core::Result<LineKey> {
    let fields: Vec<_> = specs.iter().map(|spec| spec.parse().unwrap()).collect();
    LineKey::new(&fields, counts_chars)
}

fn encode(key: &LineKey, line: impl AsRef<[u8]>) -> Vec<u8> {
    let mut out = Vec::new();
    key.append(line.as_ref(), &mut out).unwrap();
    out
}

#[test]
fn text_fields_order_as_the_characters_that_are_there() {
    let random = &mut Gen::from_size_and_seed(10, 1);
    let specs = ["3:bytes2:desc", "1:bytes3", "0:bytes6"];
    for (counts_chars, letters) in [(false, ['\0', '\x01', 'a']), (true, ['\0', 'é', '\u{10FFFF}'])]
    {
        let key = key(&specs, counts_chars).unwrap();
        let line = |_| -> String {
            (0..below(random, 8)).map(|_| *random.choose(&letters).unwrap()).collect()
        };
        let lines: Vec<_> = (0..100).map(line).collect();
        let model = |line: &str| {
            let part = |start, len| line.chars().skip(start).take(len).collect::<String>();
            (Reverse(part(3, 2)), part(1, 3), part(0, 6))
        };
        for (a, b) in lines.iter().flat_map(|a| lines.iter().map(move |b| (a, b))) {
            assert_eq!(
                encode(&key, a).cmp(&encode(&key, b)),
                model(a).cmp(&model(b)),
                "{a:?} {b:?}"
            );
        }
    }
    assert_eq!(encode(&key(&[], false).unwrap(), b"a\0\xFF"), b"a\0\xFF");
}

#[test]
fn a_number_has_blanks_past_the_end_of_its_line() {
    let key = key(&["4:num20:desc:nulls-last", "0:bytes3"], true).unwrap();
    let mut lines = ["Eve", "Zoë 2", "Bob -1e3", "", "Ann  2.0  ", "Ida 2.000000000000000001"];
    lines.sort_by_key(|line| encode(&key, line));
    assert_eq!(lines, ["Ida 2.000000000000000001", "Ann  2.0  ", "Zoë 2", "Bob -1e3", "", "Eve"]);
    let key = key.for_reverse();
    lines.sort_by_key(|line| Reverse(encode(&key, line)));
    assert_eq!(lines, ["Bob -1e3", "Zoë 2", "Ann  2.0  ", "Ida 2.000000000000000001", "Eve", ""]);
}

#[test]
fn an_error_names_the_field_and_appends_nothing() {
    let lines = key(&["0:bytes1", "2:dec3"], true).unwrap();
    let cases: [(&[u8], &str); _] =
        [(b"a", ":nulls-last"), ("a 12é".as_bytes(), "not an integer"), (b"a\xE912", "byte 2")];
    for (line, phrase) in cases {
        let mut out = vec![7];
        assert_says(&lines.append(line, &mut out).unwrap_err(), &["2:dec3", phrase]);
        assert_eq!(out, [7]);
    }
    assert_eq!(encode(&lines, b"a 123\xE9"), encode(&lines, "a 123"));
    assert_says(&key(&["0:f64"], false).unwrap_err(), &["0:f64le", "num8"]);
}
