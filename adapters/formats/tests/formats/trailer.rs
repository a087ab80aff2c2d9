//! Trailers, and the warnings about headers and trailers that are copied without being understood.

use extsort_formats::limits::MAX_HEADER_SIZE;
use extsort_formats::{FileFormat, FormatKind, Keep, Metadata};

use crate::{assert_refused, sorted, warnings};

fn raw() -> FileFormat {
    FileFormat::new().record_size(2)
}

fn text() -> FileFormat {
    FileFormat::new().kind(FormatKind::Text)
}

#[test]
fn the_first_raw_trailer_ends_the_output() {
    let format = raw().header(1).trailer(3);
    assert_eq!(sorted(&format, &[b"", b"Hb1a1ONE", b"Ha2ONE", b"HONE"]), b"Ha1a2b1ONE");
    assert_eq!(sorted(&format, &[b""]), b"");
    assert_refused(&format, &[b"HONE", b"HEN"], &["in2", "too short", "3-byte trailer"]);

    let largest = vec![b'T'; MAX_HEADER_SIZE as usize];
    let input = [&b"ba".repeat(100_000)[..], b"ab", &largest].concat();
    let output = [b"ab", &b"ba".repeat(100_000)[..], &largest].concat();
    assert!(sorted(&raw().trailer(MAX_HEADER_SIZE), &[&input]) == output);
    assert_refused(&raw().trailer(MAX_HEADER_SIZE + 1), &[&input], &["trailer", "limit"]);
    assert_refused(&FileFormat::new().kind(FormatKind::Gensort).trailer(1), &[], &["no trailer"]);
}

#[test]
fn a_text_trailer_stays_last_however_the_file_was_saved() {
    for (mark, end) in [("", "\n"), ("\u{FEFF}", "\r\n")] {
        for tail in ["", "\n", "\n\n \n", "\n\x1A"] {
            for (count, trailer) in [(1, "TRL"), (3, "-----\n\n2 records")] {
                let save = |lines: String| format!("{mark}HDR\n{lines}").replace('\n', end);
                let input = save(format!("zed\nabe\n{trailer}{tail}"));
                let output = sorted(&text().header(1).trailer(count), &[input.as_bytes()]);
                assert_eq!(output, save(format!("abe\nzed\n{trailer}\n")).as_bytes());
            }
        }
    }
}

#[test]
fn a_text_trailer_is_never_taken_for_the_first_record() {
    let format = text().trailer(1).metadata(Metadata::First);
    assert_eq!(sorted(&format, &[b"\n", b"none\n", b"b\na\ntwo"]), b"a\nb\nnone\n");
    assert_eq!(sorted(&format, &[b"none\r\n"]), b"none\r\n");
    assert_refused(&format.clone().header(1), &[b"HDR\n"], &["too short", "1-line trailer"]);
    assert_refused(&format, &[b"b\none\n", b"bb\ntwo\n"], &["in2: line 1 has width 2"]);

    let long = format!("b\na\n{}\n", "T".repeat(5000));
    assert_eq!(sorted(&format, &[long.as_bytes()])[..5], *b"a\nb\nT");
    let too_long = format!("b\na\n{}\n", "T".repeat(MAX_HEADER_SIZE as usize));
    assert_refused(&format, &[too_long.as_bytes()], &["trailer is larger than"]);
}

#[test]
fn a_raw_header_or_trailer_that_may_be_out_of_date_gets_a_warning() {
    let lines = FileFormat::new().kind(FormatKind::Lines);
    let cases = [(raw().header(2), "header"), (raw().trailer(2), "trailer")];
    let input: &[u8] = b"X\na\na\nX\n";
    for (format, what) in cases {
        let expected = format!("in1: its {what} came with other records");
        assert_eq!(warnings(&format, &[input, b""]), "");
        assert!(warnings(&format, &[input, input]).starts_with(&expected));
        assert!(warnings(&format.keep(Keep::First), &[input]).starts_with(&expected));
    }
    assert_eq!(warnings(&lines.header(1), &[input, input]), "");
}

#[cfg(feature = "serde")]
#[test]
fn a_layout_file_may_state_the_trailer() {
    let format = crate::probes::load(b"record_size = 1\ntrailer = 2").unwrap();
    assert_eq!(sorted(&format, &[b"dcba"]), b"cdba");
    assert_refused(&format.trailer(1), &[b"dcba"], &["trailer is given as 1", "says 2"]);
}

#[test]
fn last_lines_of_tabs_or_a_form_feed_are_blank() {
    for kind in [FormatKind::Lines, FormatKind::Text] {
        let format = FileFormat::new().kind(kind).trailer(1);
        assert_eq!(sorted(&format, &[b"b\na\nTOTAL\n\t\t\n\x0C"]), b"a\nb\nTOTAL\n");
    }
}
