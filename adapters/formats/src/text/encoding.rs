//! Tells text whose lines end in an LF from UTF-16, UTF-32, EBCDIC and binary files.

use std::fmt;

use super::line::CTRL_Z;
use crate::ByteOrder;

/// That of UTF-8.
pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

const ESCAPE: u8 = 0x1B;

/// Fewer characters outside ASCII are too often there by chance.
const FEWEST_OTHER_CHARACTERS: usize = 4;

/// Other bytes do not read as so many characters of UTF-32 in a row.
const UNMISTAKABLE_CHARACTERS: usize = 32;

/// At most one character in so many has the byte of an LF by chance.
const CHARACTERS_PER_LF: usize = 16;

/// Whether text has no use for this byte.
pub fn is_binary(byte: &u8) -> bool {
    byte.is_ascii_control() && !byte.is_ascii_whitespace() && ![CTRL_Z, ESCAPE].contains(byte)
}

/// Whether a file with this start has a NUL, and is no UTF-8 either.
pub fn looks_binary(start: &[u8]) -> bool {
    start.contains(&0) && !is_utf8(start)
}

/// Whether a file with this start is lines in EBCDIC. Its characters start at its blank, so it has
/// neither the blanks nor the digits of ASCII.
pub fn is_ebcdic(start: &[u8]) -> bool {
    const BLANK: u8 = 0x40;
    const TAB: u8 = 0x05;
    const LINE_ENDS: [u8; 2] = [0x15, 0x25];
    let is_known = |&byte: &u8| byte >= BLANK || [TAB, b'\r'].contains(&byte);
    let mut others = start.iter().filter(|byte| !is_known(byte)).peekable();
    others.peek().is_some() && others.all(|byte| LINE_ENDS.contains(byte)) && !is_utf8(start)
}

/// The bytes may end within a character.
fn is_utf8(start: &[u8]) -> bool {
    !str::from_utf8(start).is_err_and(|error| error.error_len().is_some())
}

/// An encoding whose units have several bytes.
#[derive(Clone, Copy)]
pub enum Wide {
    Utf16(ByteOrder),
    Utf32,
}

impl fmt::Display for Wide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Self::Utf32) { "UTF-32" } else { "UTF-16" })
    }
}

/// The encoding of a file with this start, with a mark or without, if it is a wide one.
pub fn wide_encoding(start: &[u8]) -> Option<Wide> {
    let utf32 = |unit: fn([u8; 4]) -> u32| {
        start.as_chunks().0.iter().map(|&bytes| char::from_u32(unit(bytes))).collect()
    };
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units = start.as_chunks().0.iter().map(|&bytes| unit(bytes));
        char::decode_utf16(units).map(Result::ok).collect()
    };
    let readings: [(_, Vec<_>); 4] = [
        (Wide::Utf32, utf32(u32::from_le_bytes)),
        (Wide::Utf32, utf32(u32::from_be_bytes)),
        (Wide::Utf16(ByteOrder::Little), utf16(u16::from_le_bytes)),
        (Wide::Utf16(ByteOrder::Big), utf16(u16::from_be_bytes)),
    ];
    readings.into_iter().find(|(_, reading)| is_text(reading, start)).map(|(name, _)| name)
}

/// Whether `reading` is what the `bytes` mean. It has `None` for a unit that is no character.
fn is_text(reading: &[Option<char>], bytes: &[u8]) -> bool {
    // The bytes may end within a surrogate pair.
    let reading = reading.strip_suffix(&[None]).unwrap_or(reading);
    let is_valid = |character: &char| !u8::try_from(*character).is_ok_and(|byte| is_binary(&byte));
    let text: String = reading.iter().flatten().copied().filter(is_valid).collect();
    let count = |is_counted: fn(&char) -> bool| text.chars().filter(is_counted).count();
    let is_flawless = count(|_| true) == reading.len();
    let is_mostly_ascii = 2 * count(char::is_ascii) > reading.len();
    if text.starts_with('\u{FEFF}') {
        return is_flawless || is_mostly_ascii;
    } else if is_mostly_ascii {
        return is_flawless && reading.len() > 1 && count(char::is_ascii_graphic) > 0;
    }
    is_flawless && is_other_script(&text, bytes)
}

/// Whether `text`, which is mostly outside ASCII, is what the `bytes` mean. Any two letters of ASCII
/// read as such a character in UTF-16, so it takes more evidence.
fn is_other_script(text: &str, bytes: &[u8]) -> bool {
    let is_narrow_text = bytes.iter().all(|byte| *byte == 0 || !is_binary(byte)) && is_utf8(bytes);
    let line_ends = text.matches('\n').count();
    let others = || text.chars().filter(|character| !character.is_ascii());
    let characters = others().count();
    // Lines of single bytes end in the middle of such characters. In true text few of them have the
    // byte of an LF, or else all do, as in Gujarati.
    let has_lf = |character: &char| u32::from(*character).to_le_bytes().contains(&b'\n');
    let with_lf = others().filter(has_lf).count();
    let has_likely_lfs =
        with_lf <= line_ends.max(characters / CHARACTERS_PER_LF) || with_lf == characters;
    // Only UTF-32 has a zero in every character.
    let zeros = bytes.iter().filter(|&&byte| byte == 0).count();
    let is_long_utf32 = characters >= UNMISTAKABLE_CHARACTERS && zeros >= text.chars().count();
    let has_lines = line_ends > 0 && has_likely_lfs && characters >= FEWEST_OTHER_CHARACTERS;
    is_long_utf32 || has_lines && !is_narrow_text
}
