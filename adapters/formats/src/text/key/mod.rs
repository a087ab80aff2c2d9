//! Parts of keys that are read from text. Each is written as bytes whose order is the part's, and none
//! is the start of another of its kind.

mod decimal;
mod version;

use extsort_core::KeyWriter;

pub use self::decimal::{Decimal, Number, digits, exponent};
pub use self::version::write_version;

/// Appends `text`, in the order of its bytes.
#[inline(always)]
pub fn write_text(text: &[u8], key: &mut Vec<u8>) {
    KeyWriter::append_to(key, |key| key.add(text)).expect("a string states no size");
}

/// Turns the order of some parts round.
#[inline(always)]
pub fn invert(parts: &mut [u8]) {
    parts.iter_mut().for_each(|byte| *byte = !*byte);
}
