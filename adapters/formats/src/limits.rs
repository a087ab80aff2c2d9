//! The limits of layouts and formats. Whatever exceeds one is refused before the sort starts.

pub use extsort_core::{MAX_HEADER_SIZE, MAX_KEY_SIZE, MAX_RECORD_SIZE};

/// The most fields in a key, a layout file or a NumPy dtype. An array of numbers counts as one.
pub const MAX_FIELDS: usize = 4096;

/// The most digits in a decimal field.
pub const MAX_DIGITS: usize = 38;

/// The widest line of the text format, without its end: 1 MiB.
pub const MAX_LINE_WIDTH: usize = 1 << 20;

/// The largest layout file: 512 KiB.
pub const MAX_LAYOUT_FILE_SIZE: usize = 512 << 10;

/// The deepest nesting in a layout file or an npy header. Each axis of an array is a level.
pub const MAX_NESTING: usize = 64;
