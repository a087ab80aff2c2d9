//! The record formats of typed-extsort.
//!
//! Depend on `typed-extsort`, which re-exports what is stable here.

/// Returns an `Error::InvalidOption` with this message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err(extsort_core::Error::invalid_option(format!($($message)*)))
    };
}

mod field;
mod format;
pub mod gensort;
pub mod limits;
#[cfg(feature = "serde")]
mod round_trip;
#[cfg(feature = "serde")]
mod serde_encoding;
mod size;
#[cfg(feature = "serde")]
mod slot;

pub use field::{ByteOrder, Field, FieldLayout, FieldType, LineKey};
pub use format::{FileFormat, FormatKind, Keep, Metadata};
#[cfg(feature = "serde")]
pub use round_trip::RoundTrip;
#[cfg(feature = "serde")]
pub use serde_encoding::{decode_value, encode_value};
pub use size::parse_size;
#[cfg(feature = "serde")]
pub use slot::Slot;
