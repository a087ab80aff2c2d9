//! Versions and file names as parts of a key, in the order of GNU's `sort -V`.
//!
//! A name is stretches of other characters and of digits, in turn. The characters get their ranks and
//! then [`END`], and the digits their number. Names compare without their extensions first.

use super::{Decimal, digits};

/// It ranks above a tilde, and below all other characters.
const END: u8 = 1;

/// A tilde, the end, letters, and then all the rest. Digits have no rank.
const RANKS: [u8; 256] = {
    let mut ranks = [0; 256];
    let letters = 2 * 26;
    let (mut next_letter, mut next_other) = (END + 1, END + 1 + letters);
    let mut byte = 0;
    while byte < ranks.len() {
        let character = byte as u8;
        if character.is_ascii_alphabetic() {
            ranks[byte] = next_letter;
            next_letter += 1;
        } else if !character.is_ascii_digit() && character != b'~' {
            ranks[byte] = next_other;
            next_other += 1;
        }
        byte += 1;
    }
    ranks
};

/// The kinds of names, in their order.
#[repr(u8)]
enum Kind {
    Empty = 1,
    Dot,
    TwoDots,
    Hidden,
    Other,
}

/// Appends `name`. The first byte is neither 0 nor 255.
pub fn write_version(name: &[u8], key: &mut Vec<u8>) {
    key.push(match name {
        b"" => Kind::Empty,
        b"." => Kind::Dot,
        b".." => Kind::TwoDots,
        [b'.', ..] => Kind::Hidden,
        _ => Kind::Other,
    } as u8);
    let stem = without_extensions(name);
    write_stretches(stem, key);
    let has_extension = stem.len() < name.len();
    key.push(has_extension.into());
    if has_extension {
        write_stretches(name, key);
    }
}

fn write_stretches(mut name: &[u8], key: &mut Vec<u8>) {
    loop {
        let characters = name.iter().position(u8::is_ascii_digit).unwrap_or(name.len());
        key.extend(name[..characters].iter().map(|&byte| RANKS[usize::from(byte)]));
        key.push(END);
        let whole;
        (whole, name) = digits(&name[characters..]);
        Decimal { whole, ..Decimal::default() }.write(key);
        if name.is_empty() {
            return key.push(END);
        }
    }
}

/// An extension is a dot, a letter or a tilde, and any more of those or digits.
fn without_extensions(mut name: &[u8]) -> &[u8] {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'~';
    while let Some(dot) = name.iter().rposition(|byte| !is_in_word(byte))
        && name[dot] == b'.'
        && name.get(dot + 1).is_some_and(|first| !first.is_ascii_digit())
    {
        name = &name[..dot];
    }
    name
}
