//! The fastest way to rank a number: for one that ends where its field does, as in most tables.
//!
//! The 16 characters up to that end are one vector, and each digit has its weight where it lies. So
//! only the point has to be moved out of the way.

use super::characters::Characters;
use super::{HEAD_DIGITS, ZERO, head, with_sign};
use crate::field::digits::{POWERS_OF_TEN, join_eight, repeated};

const WINDOW: usize = size_of::<u128>();

/// Masks of the first bytes, by their number. A table is faster than shifting 128 bits.
const FIRST_BYTES: [u128; WINDOW + 1] = {
    let mut masks = [0; WINDOW + 1];
    let mut count = 1;
    while count <= WINDOW {
        masks[count] = masks[count - 1] << 8 | 0xFF;
        count += 1;
    }
    masks
};

/// The first limb of the rank of `text` times ten to the `exponent`. `None` leaves it to a slower way.
#[inline(always)]
pub fn first_limb(text: &[u8], exponent: i32) -> Option<u64> {
    let missing = WINDOW.checked_sub(text.len())?;
    // Blanks fill the front of the window.
    let first = u64::from_le_bytes(*text.first_chunk()?) ^ repeated(b' ');
    let first = first.unbounded_shl(8 * missing as u32) ^ repeated(b' ');
    let window = bytemuck::cast([first.to_le_bytes(), *text.last_chunk()?]);
    let Characters { blanks, point, minus, plus, digits, values } = Characters::of(window);
    let after_blanks = blanks + 1;
    let sign = (minus | plus) & after_blanks;
    let misplaced = blanks & after_blanks | point & point.wrapping_sub(1);
    if misplaced != 0 || digits == 0 || blanks | sign | point | digits != (1 << WINDOW) - 1 {
        return None;
    }

    let after_point = (u32::BITS - point.leading_zeros()) as usize;
    let whole = FIRST_BYTES[after_point];
    let values = values & !whole | values << 8 & whole;
    if values == 0 {
        return Some(ZERO);
    }
    let count = WINDOW - values.trailing_zeros() as usize / 8;
    let fraction = (WINDOW - after_point) % WINDOW;
    let high = join_eight(values as u64) * POWERS_OF_TEN[8] as u64;
    let value = high + join_eight((values >> 64) as u64);
    let scaled = value * POWERS_OF_TEN[HEAD_DIGITS.checked_sub(count)?] as u64;
    Some(with_sign(minus != 0, head(exponent + count as i32 - fraction as i32, scaled)))
}
