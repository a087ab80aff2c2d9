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
    if let Some(output) = sort(&FileFormat::new(), bytes) {
        assert_eq!(sort(&FileFormat::new(), &output), Some(output));
    }
}

/// A LAS or FITS file. An output is a valid input, and is sorted already.
pub fn science(bytes: &[u8]) {
    let format = FileFormat::new().key("0:bytes2");
    checked(extsort::show(&format, extsort::Input::reader("in", bytes), 3));
    if let Some(output) = sort(&format, bytes) {
        assert_eq!(sort(&format, &output), Some(output));
    }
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
    let is_padding = |line: &mut Vec<u8>| line.len() < width && line.iter().all(|&b| b == b' ');
    while expected.pop_if(is_padding).is_some() {}
    if let Some(records) = expected.get_mut(header..) {
        assert!(records.iter().all(|record| record.len() == records[0].len()));
        records.sort();
    }
    assert_eq!(lines(&output), expected);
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
