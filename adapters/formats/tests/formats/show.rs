//! What `show` prints.

use extsort::Input;
use extsort_formats::{FileFormat, FormatKind};

use crate::fixture;

/// The lines, with single blanks between their cells.
fn shown(format: &FileFormat, input: &[u8], records: usize) -> Vec<String> {
    let text = extsort::show(format, Input::reader("in", input), records).unwrap();
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
fn assert_has(lines: &[String], expected: &[&str]) {
    for line in expected {
        assert!(lines.iter().any(|found| found == line), "no {line:?} in {lines:#?}");
    }
}

#[test]
fn bytes_that_are_no_text_are_escaped() {
    let format = FileFormat::new().record_size(11).field("a\x07", "0:u8".parse().unwrap());
    let text = shown(&format, "\x1B[2J\u{202E}é\"\\".as_bytes(), 1);
    assert_has(&text, &[r"a\u{7} 0 u8", r#"27 "\x1b[2J\u{202e}é\"\\""#]);
    let binary = shown(&format, b"\xFF\xC3\xA912345678", 1);
    assert_has(&binary, &[r#"255 "\xff\xc3\xa912345678""#]);
}

#[test]
fn a_field_that_holds_no_number_is_shown_rather_than_refused() {
    let format = FileFormat::new().kind(FormatKind::Text).key("1:num3:desc");
    let lines = shown(&format, b"a1.5\nb   \ncx12\nd  4\n", 3);
    assert_has(&lines, &["key 1:num3:desc", "1:num3 record", "1.5 \"a1.5\"", "null \"b \""]);
    assert_eq!(lines.last().unwrap(), "invalid \"x12\" \"cx12\"");
}

#[test]
fn files_that_describe_themselves_show_their_fields_and_values() {
    let points = shown(&FileFormat::new(), &fixture("science/new.las"), 1);
    assert_has(&points, &["format las, version 1.4, point format 6", "records 3"]);
    assert_has(
        &points,
        &["x 0 i32le, times 0.5 plus 100", "overlap 15 bits3-3", "height 30 i16le"],
    );
    assert!(points.last().unwrap().starts_with("101.5 0.0 0.0 "), "{points:#?}");

    let rows = shown(&FileFormat::new(), &fixture("science/heap.fits"), 10);
    assert_has(&rows, &["n 0 i16be, null if -1", "list 5 bytes8, variable-length array"]);
    assert!(rows[rows.len() - 2].starts_with("null \"a\" "), "{rows:#?}");

    let dtype = FileFormat::new().dtype("[('at', '<M8[m]'), ('ok', '|b1'), ('s', '<U2')]");
    let record = [&1501i64.to_le_bytes()[..], b"\x01\xE9\0\0\0\0\0\0\0"].concat();
    assert_has(&shown(&dtype, &record, 1), &["1970-01-02T01:01 true \"é\""]);
}

#[test]
fn a_stream_may_state_any_count() {
    /// Where LAS 1.4 has its count of points, and the count of older versions.
    const COUNT: std::ops::Range<usize> = 247..255;
    const LEGACY_COUNT: std::ops::Range<usize> = 107..111;
    let mut las = fixture("science/new.las");
    las[COUNT].fill(0xFF);
    las[LEGACY_COUNT].fill(0);
    assert_has(&shown(&FileFormat::new(), &las, 1), &[&format!("records {}", u64::MAX)]);
}
