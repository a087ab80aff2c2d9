//! Files that have no lines, and what only looks like them.

use std::sync::Arc;

use extsort::Sorter;
use extsort::backend::Memory;
use extsort_formats::{FileFormat, FormatKind};

use crate::{assert_refused, assert_says, sorted};

fn formats() -> [FileFormat; 2] {
    [FormatKind::Lines, FormatKind::Text].map(|kind| FileFormat::new().kind(kind))
}

#[test]
fn ebcdic_and_descriptor_words_are_refused() {
    for format in formats() {
        for input in [b"\x82\xF2\x15\x81\xF1\x15", b"\x82\xF2\x25\x81\xF1\x25"] {
            assert_refused(&format, &[input], &["EBCDIC's newline"]);
        }
        assert_refused(&format, &[b"\0\x06\0\0zz\0\x0A\0\0aaaaaa"], &["record descriptor word"]);
    }
}

#[test]
fn text_that_starts_like_another_file_is_sorted() {
    let [lines, _] = formats();
    assert_eq!(sorted(&lines, &[b"%PDF-1.7,12\n#\n"]), b"#\n%PDF-1.7,12\n");
    assert_eq!(sorted(&lines, &[b"\xE9t\xE9%\n\xE0\n"]), b"\xE0\n\xE9t\xE9%\n");
    assert_refused(&lines, &[b"%PDF-1.7\n%\xE2\xE3\n"], &["a PDF file"]);
}

#[test]
fn a_binary_file_of_any_kind_is_not_replaced_by_its_lines() {
    const BINARY: &[u8] = b"z\0\xFFz\na\x01\x02a\n";
    for format in formats() {
        let disk = Arc::new(Memory::new());
        disk.insert("in", BINARY);
        let sort = Sorter::new().backend(disk.clone()).memory(64 << 20).format(format);
        assert_says(&sort.sort_file("in", "in").unwrap_err(), &["in: it looks like a binary file"]);
        assert_eq!(disk.get("in").unwrap(), BINARY);
        sort.sort_file("in", "out").unwrap();
        assert_eq!(disk.get("out").unwrap(), b"a\x01\x02a\nz\0\xFFz\n");
    }
}
