//! Inputs whose headers or trailers differ.

use std::sync::Arc;

use extsort::backend::Memory;
use extsort::{Input, Sorter};
use extsort_formats::{FileFormat, FormatKind, Keep, Metadata};

use crate::{assert_refused, assert_says, sorted, warnings};

/// Each format whose records are a letter and a newline, with the size of one such line in it.
fn formats() -> [(FileFormat, u64); 3] {
    let kind = |kind| FileFormat::new().kind(kind);
    [
        (kind(FormatKind::Lines), 1),
        (kind(FormatKind::Text), 1),
        (FileFormat::new().record_size(2), 2),
    ]
}

#[test]
fn a_header_that_differs_is_refused_unless_the_first_is_asked_for() {
    let inputs: &[&[u8]] = &[b"", b"H\nb\n", b"H\nd\n", b"c\na\n"];
    for (format, line) in formats() {
        let format = format.header(line);
        assert_eq!(sorted(&format, &inputs[..3]), b"H\nb\nd\n");
        assert_refused(&format, inputs, &["in4: its header differs", "in2", "--metadata first"]);

        let first = format.metadata(Metadata::First);
        assert_eq!(sorted(&first, inputs), b"H\na\nb\nd\n");
        assert_eq!(warnings(&first, inputs), "");
    }
}

#[test]
fn a_trailer_that_differs_is_refused_unless_the_first_is_asked_for() {
    let inputs: &[&[u8]] = &[b"", b"d\nT\n", b"a\nT\n", b"b\nc\n"];
    for (format, line) in formats() {
        let format = format.trailer(line);
        assert_eq!(sorted(&format, &inputs[..3]), b"a\nd\nT\n");
        assert_refused(&format, inputs, &["in4", "its trailer differs", "--metadata first"]);

        let first = format.metadata(Metadata::First);
        assert_eq!(sorted(&first, inputs), b"a\nb\nd\nT\n");
        assert_eq!(warnings(&first, inputs), "");
    }
}

#[test]
fn no_output_appears_if_a_long_pipe_ends_in_another_trailer() {
    let long = [&b"a\n".repeat(200_000)[..], b"z\n"].concat();
    for (format, line) in formats() {
        for (merges, is_pipe_first) in [(false, false), (false, true), (true, false), (true, true)]
        {
            let disk = Arc::new(Memory::new());
            disk.insert("file", b"b\nT\n");
            let sorter = Sorter::new().backend(disk.clone()).memory(64 << 20).temp_dir("tmp");
            let sort = sorter.format(format.clone().trailer(line)).limit(1);
            let mut inputs = [Input::file("file"), Input::reader("pipe", &long[..])];
            inputs.rotate_left(is_pipe_first.into());
            let sorted = if merges { sort.merge(inputs) } else { sort.sort(inputs) };
            let error = sorted.write_file("file").unwrap_err();
            assert_says(&error, &["pipe: its trailer differs from that of file"]);
            assert_eq!(disk.get("file").unwrap(), b"b\nT\n");
        }
    }
}

#[test]
fn marks_line_ends_and_blank_inputs_are_no_difference() {
    let lines = FileFormat::new().kind(FormatKind::Lines).header(1).trailer(1);
    let inputs: &[&[u8]] = &[b"\n", b"H\nb\nT", b"\xEF\xBB\xBFH\r\na\r\nT\r\n\r\n\x1A", b"\r\n"];
    assert_eq!(sorted(&lines, inputs), b"H\na\r\nb\nT\n");
}

#[test]
fn an_empty_line_is_another_header() {
    let text = FileFormat::new().kind(FormatKind::Text).header(1);
    assert_refused(&text, &[b"H\nb\n", b"\nH\na\n"], &["in2: its header differs"]);
}

#[test]
fn a_typed_sort_has_the_same_rule() {
    let inputs = || [Input::reader("one", &b"Hdb"[..]), Input::reader("two", &b"ca"[..])];
    let sort = Sorter::new().records::<u8>().header(1);
    let mut output = Vec::new();
    let error = sort.sort(inputs()).write_to(&mut output).unwrap_err();
    assert_says(&error, &["two: its header differs from that of one", "--metadata first"]);

    let report = sort.metadata(Metadata::First).sort(inputs()).write_to(&mut output).unwrap();
    assert_eq!((&*output, report.warnings), (&b"Habd"[..], Vec::new()));

    let of_format =
        Sorter::new().format(FileFormat::new().record_size(1)).metadata(Metadata::First);
    assert_says(&of_format.check(inputs()).unwrap_err(), &["to the format"]);
}

#[test]
fn a_count_that_would_go_false_is_refused() {
    let raw = FileFormat::new().record_size(1).keep(Keep::First);
    for count in [&b"\x03\0\0\0"[..], b"\0\0\0\x03", b"n=03", b"\x40\xF0\xF0\xF3"] {
        let phrases = ["states its 3 records, and the output has 2", "--metadata first"];
        assert_refused(&raw.clone().header(4), &[&[count, b"bab"].concat()], &phrases);
        assert_refused(&raw.clone().trailer(4), &[&[b"bab", count].concat()], &phrases);

        let first = raw.clone().header(4).metadata(Metadata::First);
        assert_eq!(sorted(&first, &[&[count, b"bab"].concat()]), [count, b"ab"].concat());
        // The count is still true of a join that has lost its duplicates.
        let (one, two) = ([count, b"cab"].concat(), [count, b"bca"].concat());
        assert_eq!(sorted(&raw.clone().header(4), &[&one, &two]), [count, b"abc"].concat());
    }
    assert!(warnings(&raw.header(4), &[b"v13.bab"]).contains("out of date"));
}

#[test]
fn a_trailer_of_text_with_a_number_needs_its_own_records() {
    for kind in [FormatKind::Lines, FormatKind::Text] {
        let format = FileFormat::new().kind(kind).trailer(1).keep(Keep::First);
        assert_eq!(sorted(&format, &[b"b\na\nSUM 9\n"]), b"a\nb\nSUM 9\n");
        assert_refused(&format, &[b"b\nb\nSUM 9\n"], &["in1: its trailer", "--metadata first"]);
        assert_eq!(warnings(&format, &[b"b\nb\nEND\n"]), "");
    }
}
