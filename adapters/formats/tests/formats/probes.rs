//! What must hold for any bytes at all. The fuzz targets run these too.

use extsort::Result;
use extsort_formats::{Field, FileFormat, FormatKind, parse_size};

use crate::engine;

/// The value, once it is sure that an error would be one line.
fn checked<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| assert!(!error.to_string().contains('\n'), "{error}")).ok()
}

/// Files and streams give the same answer.
fn sort(format: &FileFormat, input: &[u8]) -> Option<Vec<u8>> {
    let output = checked(engine::sort(format, &[input], false));
    assert_eq!(output, checked(engine::sort(format, &[input], true)));
    output
}

pub fn size(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let size = checked(parse_size(&text, u64::MAX));
    assert_eq!(size, parse_size(&text.to_ascii_uppercase(), u64::MAX).ok());
    if let Some(size) = size {
        assert_eq!(parse_size(&size.to_string(), 0).ok(), Some(size));
    }
}

/// Keys that are separated by commas, and perhaps a field to sum after a semicolon.
pub fn key(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Some(field) = checked(text.parse::<Field>()) {
        assert_eq!(field.to_string().parse().ok(), Some(field));
    }
    let format =
        FileFormat::new().dtype("[('a', '<U2'), ('b', [('c', '>f4'), ('d', 'i1')], (2, 3))]");
    let format = match text.split_once(';') {
        Some((keys, sum)) => format.keys(keys.split_terminator(',')).sum(sum),
        None => format.keys(text.split(',')),
    };
    let input: Vec<_> = (0..5 * 38).map(|index| b"0123456"[index % 7]).collect();
    if let Some(output) = sort(&format, &input) {
        assert_eq!(sort(&format, &output), Some(output));
    }
}

pub fn npy(bytes: &[u8]) {
    checked(extsort::show(&FileFormat::new(), extsort::Input::reader("in", bytes), 3));
    sorts_again(&FileFormat::new(), bytes);
}

/// An output is a valid input, and is sorted already. A file that is too damaged to be known is sorted
/// as lines. That may move its NULs to the front, so the next sort must be told that they are lines.
fn sorts_again(format: &FileFormat, bytes: &[u8]) {
    let Some(output) = sort(format, bytes) else { return };
    let as_lines = format.clone().kind(FormatKind::Lines);
    let is_lines = sort(&as_lines, bytes).as_ref() == Some(&output);
    let again = sort(if is_lines { &as_lines } else { format }, &output);
    // The line that has come to the front may start with the signature of another kind of file.
    let has_new_start = is_lines && output.get(..4) != bytes.get(..4);
    assert!(again.map_or(has_new_start, |again| again == output));
}

/// A LAS or FITS file.
pub fn science(bytes: &[u8]) {
    let format = FileFormat::new().key("0:bytes2");
    checked(extsort::show(&format, extsort::Input::reader("in", bytes), 3));
    sorts_again(&format, bytes);
}

/// The first byte gives the lines of the trailer. Files and streams find the same one.
pub fn trailer(bytes: &[u8]) {
    let Some((first, input)) = bytes.split_first() else { return };
    let format = FileFormat::new().kind(FormatKind::Text).trailer(u64::from(first % 3) + 1);
    let text = |bytes: &[u8]| bytes.iter().filter(|byte| byte.is_ascii_graphic()).count();
    if let Some(output) = sort(&format, input) {
        assert_eq!(text(&output), text(input));
    }
}

/// The first byte gives the header lines. An accepted input loses and gains no line.
pub fn text(bytes: &[u8]) {
    let Some((first, input)) = bytes.split_first() else { return };
    let header = usize::from(first % 3);
    let format = FileFormat::new().kind(FormatKind::Text).header(header as u64);
    let Some(output) = sort(&format, input) else { return };
    let lines = |text: &[u8]| {
        let text = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text);
        let trim = |line: &[u8]| {
            let end = line.iter().rposition(|byte| !b"\r\x1A".contains(byte));
            line[..end.map_or(0, |last| last + 1)].to_vec()
        };
        let mut lines: Vec<_> = text.split(|&byte| byte == b'\n').map(trim).collect();
        while lines.pop_if(|line| line.is_empty()).is_some() {}
        lines
    };
    let mut expected = lines(input);
    let width = expected.get(header).map_or(0, Vec::len);
    let is_padding =
        |line: &mut Vec<u8>| line.len() < width && line.iter().all(|b| b" \t\x0C".contains(b));
    while expected.pop_if(is_padding).is_some() {}
    if let Some(records) = expected.get_mut(header..) {
        assert!(records.iter().all(|record| record.len() == records[0].len()));
        records.sort();
    }
    assert_eq!(lines(&output), expected);
}

/// The first byte gives the options. Whole lines come out in order, and no key loses a character.
pub fn lines(bytes: &[u8]) {
    let Some((first, input)) = bytes.split_first() else { return };
    let format = FileFormat::new().kind(FormatKind::Lines);
    let texts = |bytes: &[u8]| -> Vec<Vec<u8>> {
        let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let lines = lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line));
        lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line).to_vec()).collect()
    };
    if let Some(output) = sort(&format, input) {
        let mut expected = texts(input);
        expected.sort();
        assert_eq!(texts(&output), expected);
    }

    let format = format.header((first & 1).into()).trailer((first >> 1 & 1).into());
    let format = format.chars().keys(["4:num3:nulls-last", "1:bytes2:desc"]);
    let text = |bytes: &[u8]| bytes.iter().filter(|byte| byte.is_ascii_graphic()).count();
    if let Some(output) = sort(&format, input) {
        assert_eq!(text(&output), text(input));
    }
}

/// The first byte gives a type of number in digits, and the rest are two fields of that type.
/// Text orders as the floats that it spells, and a total is a number of the same type.
pub fn numbers(bytes: &[u8]) {
    let Some((first, rest)) = bytes.split_first() else { return };
    let kind = ["num", "dec", "zoned", "packed"][usize::from(first % 4)];
    let size = rest.len() / 2;
    // Each record is a key that ties, and the field.
    let input = [b"k", &rest[..size], b"k", &rest[size..2 * size]].concat();
    let format = FileFormat::new().kind(FormatKind::Raw).record_size(1 + size);
    let field = format!("1:{kind}{size}");
    let by_value = format.clone().key(&field);

    let Some(output) = sort(&by_value, &input) else { return };
    let float = |record: &[u8]| str::from_utf8(&record[1..]).ok()?.trim().parse::<f64>().ok();
    let (low, high) = output.split_at(1 + size);
    if let (Some(low), Some(high), "num" | "dec") = (float(low), float(high), kind) {
        assert!(low <= high, "{low} came before {high}");
    }
    if let Some(total) = sort(&format.sum(field), &input) {
        assert_eq!(sort(&by_value, &total), Some(total));
    }
}

#[cfg(feature = "serde")]
pub fn load(layout: &[u8]) -> Result<FileFormat> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    std::io::Write::write_all(&mut file, layout).unwrap();
    FileFormat::new().layout_file(&file)
}

#[cfg(feature = "serde")]
pub fn layout_file(bytes: &[u8]) {
    if let Some(format) = checked(load(bytes)) {
        sort(&format, b"0123456789 \n 9876543210\n");
    }
}

/// The characters of `bytes` that are no blanks, in order.
fn characters(bytes: &[u8]) -> Vec<u8> {
    let mut characters: Vec<_> = bytes.iter().copied().filter(u8::is_ascii_graphic).collect();
    characters.sort_unstable();
    characters
}

/// The first line has the keys, with semicolons between them. No character of the rest is lost.
fn by_keys(format: FileFormat, bytes: &[u8]) -> Option<(FileFormat, &[u8])> {
    let (keys, input) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
    let format = format.keys(String::from_utf8_lossy(keys).trim_end().split(';'));
    checked(extsort::show(&format, extsort::Input::reader("in", input), 3));
    let output = checked(engine::sort(&format, &[input], true))?;
    // A compressed input has other characters than its contents.
    if !input.starts_with(b"BZh")
        && !input.contains(&0)
        && !input.contains(&0x8B)
        && !input.contains(&0xFD)
    {
        assert_eq!(characters(&output), characters(input));
    }
    Some((format, input))
}

pub fn gnu_keys(bytes: &[u8]) {
    by_keys(FileFormat::new().kind(FormatKind::Lines), bytes);
    by_keys(FileFormat::new().kind(FormatKind::Lines).field_separator(":").comment("#"), bytes);
}

pub fn csv(bytes: &[u8]) {
    if let Some((format, input)) = by_keys(FileFormat::new().kind(FormatKind::Csv), bytes) {
        checked(engine::sort(&format.clone().comment("#").count(), &[input, input], false));
        checked(engine::sort(&format.header(1).sum("#1"), &[input, input], false));
    }
}

pub fn jsonl(bytes: &[u8]) {
    if let Some((format, input)) = by_keys(FileFormat::new().kind(FormatKind::Jsonl), bytes) {
        checked(engine::sort(&format.count(), &[input, input], false));
    }
}

/// The first byte chooses the magic that the rest gets.
pub fn compressed(bytes: &[u8]) {
    const MAGICS: [&[u8]; 4] = [b"\x1F\x8B\x08", b"\x28\xB5\x2F\xFD", b"\xFD7zXZ\0", b"BZh1"];
    let Some((first, rest)) = bytes.split_first() else { return };
    let input = [MAGICS[usize::from(*first) % MAGICS.len()], rest].concat();
    checked(engine::sort(&FileFormat::new().kind(FormatKind::Lines), &[&input], first & 4 == 0));
}
