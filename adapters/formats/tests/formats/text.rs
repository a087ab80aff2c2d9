//! Fixed-width text, as people and Windows save it.

use extsort_formats::limits::MAX_LINE_WIDTH;
use extsort_formats::{FileFormat, FormatKind};

use crate::{assert_refused, sorted, warnings};

fn text() -> FileFormat {
    FileFormat::new().kind(FormatKind::Text)
}

#[test]
fn every_way_to_save_a_file_gives_the_clean_order() {
    let long_trailer = "\n".repeat(70_000);
    for (mark, end) in [("", "\n"), ("", "\r\n"), ("\u{FEFF}", "\n"), ("\u{FEFF}", "\r\n")] {
        for trailer in ["", "\n", "\n\n\n", "\x1A", "\n\x1A", "\n \n   \x1A\x1A", &long_trailer] {
            for (count, heading) in [(0, ""), (2, "a long heading\n\n")] {
                let save = |lines: &str| format!("{mark}{heading}{lines}").replace('\n', end);
                let input = save(&format!("b  9\nc 10\na -3{trailer}"));
                let output = sorted(&text().header(count).key("1:dec3:desc"), &[input.as_bytes()]);
                assert_eq!(output, save("c 10\nb  9\na -3\n").as_bytes());
            }
        }
    }
}

#[test]
fn inputs_with_one_line_or_none_are_sorted() {
    type Inputs<'a> = &'a [&'a [u8]];
    let cases: [(u64, Inputs, &[u8]); _] = [
        (0, &[b""], b""),
        (0, &[b"\r\n\n\x1A"], b""),
        (0, &[b"ab"], b"ab\n"),
        (0, &[b"ab\r\n"], b"ab\r\n"),
        (0, &[b"cd", b"", b"\xEF\xBB\xBFab\r\n"], b"ab\r\ncd\r\n"),
        (1, &[b""], b""),
        (1, &[b"head\n"], b"head\n"),
        (1, &[b"head\r\nab"], b"head\r\nab\r\n"),
        (1, &[b"one", b"one\r\nab\r\n"], b"one\r\nab\r\n"),
        (1, &[b"", b"\xEF\xBB\xBF", b"one\ncd\n", b"one\nab"], b"one\nab\ncd\n"),
        (1, &[b"\xEF\xBB\xBFone\ncd\n", b"one\nab"], b"\xEF\xBB\xBFone\nab\ncd\n"),
    ];
    for (header, inputs, output) in cases {
        assert_eq!(sorted(&text().header(header), inputs), output, "{inputs:?}");
        assert_eq!(sorted(&text().header(header).key("1:u8"), inputs), output, "{inputs:?}");
    }
}

#[test]
fn a_line_of_another_width_is_named_with_its_cause() {
    for (input, line, cause) in [
        ("aaa\nbbb\ncc\nddd\n", "line 3 has width 2", "trailing blanks"),
        ("aaa\nbbb\ncc\ndddd\n", "line 3 has width 2", "trailing blanks"),
        ("aaa\nbbb\nc\nd\neee\n", "line 3 has width 1", "trailing blanks"),
        ("aaa\nbbb\ncc", "line 3 has width 2", "cut off"),
        ("aaa\nbbb\ncccc\nddd\n", "line 3 has width 4", "outgrown"),
        ("name\nbbb\nccc\n", "line 2 has width 3", "heading"),
        ("aaa\nbbb\ncéc\n", "line 3 has width 4", "UTF-8"),
        ("aaa\nbbb\nc\t\n", "line 3", "tab"),
        ("aaa\n\nccc\n", "line 2", "empty"),
        ("\nbbb\n", "line 1", "empty"),
        ("aaa\nbb\r\nccc\n", "line 2", "ends in CR LF"),
        ("aaa\r\nbbbb\nccc\r\n", "line 2", "ends in LF"),
        ("aaa\r\r\nbbb\r\r\n", "line 1", "converted twice"),
        ("bbb\raaa\r", "line 1", "CR alone"),
        ("aaa\n\u{FEFF}bbb\n", "line 2", "byte-order mark"),
        ("aaa\n\x1Abbb\n", "line 2", "Ctrl-Z"),
        ("k3 north\nk1\n", "line 2 has width 2", "--format lines"),
        ("Zoë 2\nAnn 1\n", "line 2 has width 5", "UTF-8 takes several"),
        ("Zoë 2\nAnn 1\n", "line 2 has width 5", "--format lines --chars"),
        ("aaa\n \nbbb\n", "line 2 has width 1", "--format lines"),
        ("aaa\n    \n", "line 2 has width 4", "--format lines"),
        ("BBB\x15AAA\x15", "line 1", "EBCDIC"),
        (&"x".repeat(8000), "line 1", "give a record size"),
        (&format!("{}\n", "x".repeat(MAX_LINE_WIDTH + 1)), "line 1", "limit"),
    ] {
        assert_refused(&text(), &[input.as_bytes()], &[&format!("in1: {line}"), cause]);
    }
}

#[test]
fn a_bad_line_is_found_far_into_the_input() {
    let good = "0123456789abcdefghijklmnopqrstuvwxyz\n".repeat(60_000);
    let input = format!("head\n{good}short\n{good}");
    assert_refused(&text().header(1), &[input.as_bytes()], &["line 60002 has width 5"]);
    let input = format!("{good}{}late\n", "\n".repeat(200_000));
    assert_refused(&text(), &[input.as_bytes()], &["line 60001 is empty"]);
}

#[test]
fn the_widest_line_is_sorted() {
    let [a, b] = ["a", "b"].map(|last| format!("{}{last}\r\n", " ".repeat(MAX_LINE_WIDTH - 1)));
    assert!(sorted(&text(), &[format!("{b}{a}").as_bytes()]) == format!("{a}{b}").as_bytes());
}

#[test]
fn gzip_is_named() {
    assert_refused(&text(), &[b"\x1F\x8B\x08\0abc"], &["in1", "gzip"]);
}

#[test]
fn a_short_input_without_a_line_end_is_one_record_with_a_warning() {
    assert_eq!(sorted(&text(), &[b"bbaa"]), b"bbaa\n");
    assert!(warnings(&text(), &[b"bbaa"]).contains("no line end"));
    assert_refused(&text().header(1), &[&[b'x'; 8000]], &["line 1", "give a record size"]);
}

#[test]
fn last_lines_of_blanks_are_dropped_if_they_are_short() {
    assert_eq!(sorted(&text(), &[b"bbb\naaa\n  "]), b"aaa\nbbb\n");
    assert_eq!(sorted(&text(), &[b"bbb\r\n   \r\n  \r\n\r\n \r\n"]), b"   \r\nbbb\r\n");
    let wide = format!("{}\n", "w".repeat(9000));
    let padding = format!("{}\n", " ".repeat(8999)).repeat(30);
    assert_eq!(sorted(&text(), &[format!("{wide}{padding}").as_bytes()]), wide.as_bytes());
}

#[test]
fn a_long_first_line_of_a_later_input_is_checked_in_its_turn() {
    let [first, later] = [1000, 999].map(|width| format!("{}\n", "a".repeat(width)));
    let phrases = ["in2: line 1 has width 999", "has 1000"];
    assert_refused(&text(), &[first.as_bytes(), later.as_bytes()], &phrases);
}

#[test]
fn inputs_and_fields_must_fit_the_lines() {
    assert_refused(&text(), &[b"a\n", b"b\r\n"], &["in2: its lines end in CR LF", "in1 end in LF"]);
    assert_refused(&text(), &[b"a\n", b"bb\n"], &["in2: its lines have 2 bytes", "in1 have 1"]);
    assert_refused(&text().key("1:bytes2"), &[b"ab\r\n"], &["1:bytes2 ends after the 2 bytes"]);
    assert_refused(&text().header(3), &[b"a\nb\n"], &["2 lines", "3-line header"]);
    let format = text().header(1).key("0:dec2");
    assert_refused(&format, &[b"n\n 1\n 2\n 3\nx4\n"], &["record 4 (line 5)", "\"x4\""]);
}

#[test]
fn a_binary_type_is_no_key_and_no_sum_in_text() {
    let input: &[u8] = b"  12.500\n  -3.250\n   7.000\n -10.750\n";
    for key in ["0:f64", "0:i8", "0:u32", "0:i64be", "0:time64", "0:bits0-2"] {
        assert_refused(&text().key(key), &[input], &["is binary", "numN"]);
    }
    for sum in ["4:u8", "4:u32be", "4:f32", "4:packed2"] {
        assert_refused(&text().key("0:u8").sum(sum), &[input], &["is binary", "numN"]);
    }
    assert_eq!(sorted(&text().key("0:u32be"), &[input]), sorted(&text().key("0:bytes4"), &[input]));
    assert_eq!(
        sorted(&text().key("0:num8"), &[input]),
        b" -10.750\n  -3.250\n   7.000\n  12.500\n"
    );
}
