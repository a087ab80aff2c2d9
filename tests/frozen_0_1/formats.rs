//! Layouts and formats that are described at run time.

use extsort::formats::{ByteOrder, Field, FieldLayout, FieldType, FileFormat, FormatKind, Typed};
use extsort::{Result, limits};

use crate::support::{Stage, bytes, text};

// A limit may rise, and never falls.
const _: () = {
    assert!(limits::MAX_RECORD_SIZE >= 64usize << 20);
    assert!(limits::MAX_KEY_SIZE >= 64usize << 20);
    assert!(limits::MAX_HEADER_SIZE >= 1u64 << 20);
    assert!(limits::MAX_LINE_WIDTH >= 1usize << 20);
    assert!(limits::MAX_LAYOUT_FILE_SIZE >= 512usize << 10);
    assert!(limits::MAX_FIELDS >= 4096usize);
    assert!(limits::MAX_DIGITS >= 38usize);
    assert!(limits::MAX_NESTING >= 64usize);
};

#[test]
fn fields_are_built_parsed_and_printed() -> Result<()> {
    let stage = Stage::new();
    let field = Field::new(0, FieldType::Unsigned(2, ByteOrder::Big)).descending();
    assert!(field == field.to_string().parse()?);
    assert!(field == "0:u16be:desc".parse()?);
    assert_eq!("dec3".parse::<FieldType>()?.size(), 3);
    // There are only these two, so a match on them needs no other arm.
    let (ByteOrder::Big | ByteOrder::Little) = ByteOrder::Big;
    let sort = stage.sorter().layout(FieldLayout::new(2, [field])?);
    assert_eq!(bytes(sort.sort(text(b"abcaba"))), b"cabaab");
    assert_eq!(bytes(stage.sorter().layout(Typed::<u8>::default()).sort(text(b"cab"))), b"abc");
    Ok(())
}

#[test]
fn a_file_format_has_the_options_of_the_program() -> Result<()> {
    let stage = Stage::new();
    let sorted = |format, input| bytes(stage.sorter().format(format).sort(text(input)));
    let sums = FileFormat::new()
        .kind(FormatKind::Text)
        .header(1)
        .field("name", "0:bytes1".parse()?)
        .field("count", "1:dec3".parse()?)
        .key("name")
        .sum("count");
    assert_eq!(sorted(sums, b"head\nb  1\na  2\nb 10\n"), b"head\na  2\nb 11\n");
    let two_keys = FileFormat::new().record_size(2).keys(["1:u8", "0:u8:desc"]);
    assert_eq!(sorted(two_keys, b"a2a1b1"), b"b1a1a2");
    assert_eq!(sorted(FileFormat::new().dtype(">u2"), b"baab"), b"abba");
    Ok(())
}

#[test]
fn kinds_keep_their_names() -> Result<()> {
    for (kind, name) in [
        (FormatKind::Gensort, "gensort"),
        (FormatKind::Raw, "raw"),
        (FormatKind::Text, "text"),
        (FormatKind::Npy, "npy"),
    ] {
        assert!(FormatKind::ALL.contains(&kind));
        assert_eq!(kind.name(), name);
        assert_eq!(name.parse::<FormatKind>()?, kind);
    }
    Ok(())
}
