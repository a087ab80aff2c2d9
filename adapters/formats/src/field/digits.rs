//! Reads and writes runs of decimal digits and of blanks, eight bytes at a time.
//!
//! Eight bytes are handled as one little-endian word, so the first of them is its low byte.

use super::binary::load_short;
use crate::limits::MAX_DIGITS;

pub const POWERS_OF_TEN: [u128; MAX_DIGITS + 1] = {
    let mut powers = [1; MAX_DIGITS + 1];
    let mut digits = 1;
    while digits <= MAX_DIGITS {
        powers[digits] = 10 * powers[digits - 1];
        digits += 1;
    }
    powers
};

const EBCDIC_BLANK: u8 = 0x40;

/// A word with this byte in every place.
pub const fn repeated(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// The largest magnitude of this many digits.
pub fn largest(digits: usize) -> u128 {
    POWERS_OF_TEN[digits] - 1
}

/// Whether a field holds nothing but blanks, in ASCII or in EBCDIC.
pub fn is_blank(bytes: &[u8]) -> bool {
    [b' ', EBCDIC_BLANK].iter().any(|blank| bytes.iter().all(|byte| byte == blank))
}

/// The text without the ASCII blanks around it.
#[inline(always)]
pub fn trim(text: &[u8]) -> &[u8] {
    let mut text = skip(text, b' ');
    while let Some((rest, last)) = text.split_last_chunk() {
        match u64::from_le_bytes(*last) ^ repeated(b' ') {
            0 => text = rest,
            others => return &text[..text.len() - others.leading_zeros() as usize / 8],
        }
    }
    while let [rest @ .., b' '] = text {
        text = rest;
    }
    text
}

/// The text without any `byte` at its start.
#[inline(always)]
pub fn skip(mut text: &[u8], byte: u8) -> &[u8] {
    while let Some((first, rest)) = text.split_first_chunk() {
        match u64::from_le_bytes(*first) ^ repeated(byte) {
            0 => text = rest,
            others => return &text[others.trailing_zeros() as usize / 8..],
        }
    }
    // The zeros that pad the word differ from `byte`, so the count stops at the end.
    &text[(load_short(text) ^ repeated(byte)).trailing_zeros() as usize / 8..]
}

/// Splits the text after the ASCII digits that it starts with.
#[inline(always)]
pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    let mut count = 0;
    loop {
        let rest = &text[count..];
        let word = rest.first_chunk().map_or_else(|| load_short(rest), |b| u64::from_le_bytes(*b));
        match above_nine(word ^ repeated(b'0')) {
            0 => count += 8,
            marks => return text.split_at(count + marks.trailing_zeros() as usize / 8),
        }
    }
}

/// The top bit of each byte that exceeds 9. Bytes after the first such may be marked wrongly.
#[inline(always)]
pub fn above_nine(word: u64) -> u64 {
    (word.wrapping_add(repeated(0x7F - 9)) | word) & repeated(0x80)
}

/// The number whose eight digits, each from 0 to 9, are the bytes of `word`.
#[inline(always)]
pub fn join_eight(word: u64) -> u64 {
    // Each step joins neighbours: digits into pairs, pairs into fours, and the two fours.
    let pairs = word.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The number that `digits` spell in the character set that has this `zero`, if they are all
/// digits and at most [`MAX_DIGITS`]. No digits spell 0.
#[inline(always)]
pub fn read(digits: &[u8], zero: u8) -> Option<u128> {
    let (head, words) = digits.as_rchunks::<8>();
    // The shift drops the padding, and puts zeros in front of the digits.
    let head = (load_short(head) ^ repeated(zero)).unbounded_shl(64 - 8 * head.len() as u32);
    let mut strays = above_nine(head);
    let mut value = u128::from(join_eight(head));
    for word in words {
        let word = u64::from_le_bytes(*word) ^ repeated(zero);
        strays |= above_nine(word);
        value = value.wrapping_mul(POWERS_OF_TEN[8]).wrapping_add(join_eight(word).into());
    }
    (strays == 0 && digits.len() <= MAX_DIGITS).then_some(value)
}

/// Fills `out` with the digits of `value`, after as many zeros as it takes. `None` means that
/// they do not fit.
pub fn write(value: u128, zero: u8, out: &mut [u8]) -> Option<()> {
    /// Dividing 128 bits is slow, so it is done once for this many digits.
    const GROUP: usize = 19;
    let mut rest = value;
    for group in out.rchunks_mut(GROUP) {
        let mut low = rest as u64;
        if rest < POWERS_OF_TEN[group.len()] {
            rest = 0;
        } else {
            low = (rest % POWERS_OF_TEN[group.len()]) as u64;
            rest /= POWERS_OF_TEN[group.len()];
        }
        for digit in group.iter_mut().rev() {
            *digit = zero + (low % 10) as u8;
            low /= 10;
        }
    }
    (rest == 0 && value <= largest(MAX_DIGITS)).then_some(())
}
