//! Lines of any length: their mark, their blank last lines, and files that are something else.

use extsort_formats::{FileFormat, FormatKind, Keep};

use crate::{assert_refused, sorted, warnings};

fn lines() -> FileFormat {
    FileFormat::new().kind(FormatKind::Lines)
}

fn both_kinds() -> [FileFormat; 2] {
    [lines(), FileFormat::new().kind(FormatKind::Text)]
}

#[track_caller]
fn assert_sorts(format: &FileFormat, input: &str, expected: &str) {
    assert_eq!(String::from_utf8(sorted(format, &[input.as_bytes()])).unwrap(), expected);
    assert_eq!(warnings(format, &[input.as_bytes()]), "");
}

#[test]
fn a_byte_order_mark_is_no_part_of_a_line() {
    assert_sorts(&lines().keep(Keep::First), "\u{FEFF}a\nb\na\n", "\u{FEFF}a\nb\n");
    assert_sorts(&lines(), "\u{FEFF}b\na\n", "\u{FEFF}a\nb\n");
    assert_eq!(sorted(&lines(), &[b"b\n", b"\xEF\xBB\xBFa\n"]), b"a\nb\n");
}

#[test]
fn blank_lines_after_a_trailer_are_dropped() {
    for blanks in ["", "\n", "\n\n", "\n  \n\n", "\n\x1A"] {
        assert_sorts(&lines().trailer(1), &format!("b\n\na\nTOTAL{blanks}"), "\na\nb\nTOTAL\n");
    }
}

#[test]
fn blank_last_lines_are_dropped_where_the_key_refuses_them() {
    let by_number = lines().key("0:num3");
    for blanks in ["", "\n", "\n\n", "\n \n\r\n   ", "\n\x1A", &"\n".repeat(200_000)] {
        assert_sorts(&by_number, &format!("2\n1 {blanks}"), "1 \n2\n");
    }
    assert_sorts(&by_number, "2\n1\r\n\n", "1\r\n2\n");
    assert_sorts(&by_number, "2\r\n1\x1A", "1\r\n2\r\n");
    assert_sorts(&by_number, "\n\n", "");
    assert_sorts(&by_number.clone().trailer(1), "2\n1\n\nsum\n\n", "1\n2\nsum\n");
    assert_eq!(sorted(&by_number, &[b"2\n\n", b"1\n\n"]), b"1\n2\n");
    assert_refused(&by_number, &[b"2\n\n1\n"], &["line 2", "blank"]);
}

#[test]
fn blank_last_lines_are_records_under_any_other_key() {
    for format in [lines(), lines().key("0:bytes1"), lines().key("0:num3:nulls-first")] {
        assert_sorts(&format, "2\n1\n\n", "\n1\n2\n");
    }
}

#[test]
fn utf16_and_utf32_are_refused_in_any_script() {
    let long = format!("{}\n一\n", "上下左右前后东西南北中天地日月山水火".repeat(60));
    let texts = [
        "b\na\n",
        "b\r\na",
        "bb",
        "яблоко\nгруша\n",
        "さくら\nりんご\n",
        "કેરી\nકેળા\n",
        "😀 b\n😀 a\n",
        &long,
    ];
    for text in texts.iter().flat_map(|text| [text.to_string(), format!("\u{FEFF}{text}")]) {
        let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        let utf32 =
            |bytes: fn(u32) -> [u8; 4]| text.chars().map(u32::from).flat_map(bytes).collect();
        let saved: [(Vec<u8>, _); 4] = [
            (utf16(u16::to_le_bytes), "UTF-16"),
            (utf16(u16::to_be_bytes), "UTF-16"),
            (utf32(u32::to_le_bytes), "UTF-32"),
            (utf32(u32::to_be_bytes), "UTF-32"),
        ];
        for (input, name) in saved {
            for format in both_kinds() {
                assert_refused(&format, &[&input], &["in1: it is", name, "UTF-8"]);
            }
        }
    }
}

#[test]
fn zeros_in_a_line_are_no_sign_of_utf16() {
    assert_sorts(&lines(), "two words\0\none word \0\n", "one word \0\ntwo words\0\n");
    assert_sorts(&lines(), "b\0\0\0\0\na\0\0\0\0\n", "a\0\0\0\0\nb\0\0\0\0\n");
}

#[test]
fn lines_that_end_in_cr_alone_are_refused() {
    for format in both_kinds() {
        for input in ["b\ra\r", "b\ra", "b\ra\r\n", "b\ra\n\n", &"b\ra\r".repeat(400_000)] {
            assert_refused(&format, &[input.as_bytes()], &["line 1 ends in CR alone"]);
        }
        assert_refused(&format.clone().header(1), &[b"H\nb\ra\r"], &["line 2 ends in CR alone"]);
        assert_sorts(&format, "b\rb\na\ra\n", "a\ra\nb\rb\n");
    }
}

#[test]
fn a_signature_of_letters_counts_only_in_a_binary_file() {
    let starts: [(&[u8], &str); _] =
        [(b"ORC\n\x06\x12", "ORC"), (b"FEA1\0\0\0\0", "Feather"), (b"checksumDUCK@\0", "DuckDB")];
    for (start, name) in starts {
        for format in both_kinds() {
            assert_refused(&format, &[start], &["in1: it is", name]);
        }
        assert_eq!(sorted(&FileFormat::new().record_size(start.len()), &[start]), start);
    }
    assert_sorts(&lines(), "PAR1\nORC\n", "ORC\nPAR1\n");
    assert_sorts(&lines(), "ORCHID\nFEA1\n", "FEA1\nORCHID\n");
}
