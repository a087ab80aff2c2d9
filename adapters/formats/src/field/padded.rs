//! Padded strings, as FITS stores them: one ends at its first NUL, and its last blanks do not count.
//!
//! In a key, such a string is its text followed by zeros.

use super::binary::{first_unequal_byte, load_short};

const LOW_BITS: u64 = u64::from_le_bytes([0x01; 8]);
const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);
const BLANKS: u64 = u64::from_le_bytes([b' '; 8]);

/// The string without its padding.
pub fn text(string: &[u8]) -> &[u8] {
    let ended = &string[..memchr::memchr(0, string).unwrap_or(string.len())];
    let size = ended.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
    &ended[..size]
}

/// The eight bytes of the string's key from `start` on, as a big-endian number.
#[inline(always)]
pub fn key_word(string: &[u8], start: usize) -> u64 {
    let (before, rest) = string.split_at(start);
    if start > 0 && memchr::memchr(0, before).is_some() {
        return 0;
    }
    // The first byte is the least significant one, until the end of this function.
    let (word, after) = match rest.split_first_chunk() {
        Some((word, after)) => (u64::from_le_bytes(*word), after),
        None => (load_short(rest), &[][..]),
    };
    // The lowest bit that is set here is the high bit of the first NUL.
    let nuls = word.wrapping_sub(LOW_BITS) & !word & HIGH_BITS;
    let text_goes_on = || after.iter().find(|&&byte| byte != b' ').is_some_and(|&byte| byte != 0);
    if nuls == 0 && (word >> 56 != u64::from(b' ') || text_goes_on()) {
        return word.swap_bytes();
    }
    let before_nul = ((nuls & nuls.wrapping_neg()) >> 7).wrapping_sub(1);
    let padding_bits = ((word ^ BLANKS) & before_nul).leading_zeros() / 8 * 8;
    (word & u64::MAX.unbounded_shr(padding_bits)).swap_bytes()
}

/// The first place, from `start` on, in which the keys of two strings differ.
pub fn first_difference(a: &[u8], b: &[u8], start: usize) -> Option<usize> {
    let a = text(a).get(start..).unwrap_or_default();
    let b = text(b).get(start..).unwrap_or_default();
    let shared = a.len().min(b.len());
    let end_of_shorter = (a.len() != b.len()).then_some(shared);
    let place = first_unequal_byte(&a[..shared], &b[..shared]).or(end_of_shorter)?;
    Some(start + place)
}

#[cfg(test)]
mod tests {
    use extsort_core::Layout;
    use quickcheck::Gen;

    use crate::field::{Field, FieldLayout, FieldType};

    /// The string as plain bytes that order alike.
    fn normalised(string: &[u8]) -> Vec<u8> {
        let mut bytes: Vec<_> = string.iter().copied().take_while(|&byte| byte != 0).collect();
        while bytes.pop_if(|byte| *byte == b' ').is_some() {}
        bytes.resize(string.len(), 0);
        bytes
    }

    #[test]
    fn a_padded_string_has_the_key_of_its_text_and_zeros() {
        let random = &mut Gen::from_size_and_seed(100, 1);
        for (lead, size) in [(1, 1), (1, 3), (8, 8), (3, 9), (5, 20), (2, 40), (3, 700)] {
            // Other fields share the string's first and last word.
            let string = lead..lead + size;
            let record_size = string.end + 1;
            let plain = Field::new(lead, FieldType::Bytes(size));
            let mut padded = plain;
            padded.coding.is_padded = true;
            let layout = |field: Field| {
                let first = Field::new(0, FieldType::Bytes(lead));
                let last = Field::new(string.end, FieldType::Bytes(1));
                FieldLayout::new(record_size, [first, field.descending(), last]).unwrap()
            };
            let (actual, model) = (layout(padded), layout(plain));
            let modelled = |record: &[u8]| {
                [&record[..lead], &normalised(&record[string.clone()]), &record[string.end..]]
                    .concat()
            };
            let places: Vec<_> = (0..record_size).collect();
            let mut record = || {
                let mut record = vec![b' '; record_size];
                for _ in 0..3 {
                    let byte = *random.choose(b"\0\x01 a\x80").unwrap();
                    record[*random.choose(&places).unwrap()] = byte;
                }
                record
            };
            for _ in 0..200 {
                let (a, b) = (record(), record());
                let (x, y) = (modelled(&a), modelled(&b));
                assert_eq!(actual.compare(&a, &b), model.compare(&x, &y));
                for word in 0..record_size.div_ceil(8) {
                    let mut in_bulk = [0];
                    actual.key_words(&a, word, &mut in_bulk);
                    let expected = model.key_word(&x, word);
                    assert_eq!([actual.key_word(&a, word), in_bulk[0]], [expected; 2]);
                    let difference = actual.first_difference(&a, &b, word);
                    assert_eq!(difference, model.first_difference(&x, &y, word));
                }
            }
        }
    }
}
