//! The new formats, fields and options of files.

use extsort::formats::{ByteOrder, Field, FieldLayout, FieldType, FileFormat, FormatKind, Keep};
use extsort::{Input, Result};

use crate::support::{new_dir, sorted, sorter};

#[test]
fn the_new_names_parse() -> Result<()> {
    assert_eq!("lines".parse::<FormatKind>()?, FormatKind::Lines);
    assert_eq!("las".parse::<FormatKind>()?, FormatKind::Las);
    assert_eq!("fits".parse::<FormatKind>()?, FormatKind::Fits);
    assert_eq!("first".parse::<Keep>()?, Keep::First);
    assert_eq!("bits1-3".parse::<FieldType>()?, FieldType::Bits(1, 3));
    assert_eq!("morton64le".parse::<FieldType>()?, FieldType::Morton(ByteOrder::Little));
    assert_eq!("u24be".parse::<FieldType>()?, FieldType::Unsigned(3, ByteOrder::Big));
    let number = Field::new(2, FieldType::Number(5));
    assert_eq!("2:num5:nulls-first".parse::<Field>()?, number.nulls_first());
    assert_eq!("2:num5:desc:nulls-last".parse::<Field>()?, number.descending().nulls_last());
    Ok(())
}

#[test]
fn nulls_keep_their_end_of_a_reversed_sort() -> Result<()> {
    let layout = FieldLayout::new(3, [Field::new(0, FieldType::Number(3)).nulls_last()])?;
    let input = Input::reader("in", &b"-.5   1e1 2."[..]);
    let mut out = Vec::new();
    sorter().layout(layout).reverse().sort([input]).write_to(&mut out)?;
    assert_eq!(out, b"1e1 2.-.5   ");
    Ok(())
}

#[test]
fn lines_have_keys_in_characters_a_trailer_and_a_last_record() {
    let lines = FileFormat::new().kind(FormatKind::Lines);
    assert_eq!(sorted(lines.clone(), b"bb\n\nb\na"), b"\na\nb\nbb\n");
    assert_eq!(sorted(lines.clone().header(1).trailer(1), b"z\nc\nbb\na\n"), b"z\nbb\nc\na\n");
    let by_digit = lines.chars().key("1:dec1").keep(Keep::Last);
    assert_eq!(sorted(by_digit, "é2\na1\nb2\n".as_bytes()), b"a1\nb2\n");
}

#[test]
fn a_list_names_inputs_and_a_file_is_shown() -> Result<()> {
    let dir = new_dir();
    let list = dir.path().join("list");
    std::fs::write(&list, "one\r\n\ntwo").unwrap();
    assert_eq!(extsort::files_from(&list)?, ["one", "two"].map(std::path::PathBuf::from));

    let format = FileFormat::new().record_size(2).key("0:u16be");
    let shown: String = extsort::show(&format, Input::reader("in", &[0x30, 0x39][..]), 10)?;
    assert!(shown.contains("12345"), "{shown}");
    Ok(())
}
