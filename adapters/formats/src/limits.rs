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

/// The deepest nesting in a layout file, an npy header or the path of a key. Each axis of an array is a level.
pub const MAX_NESTING: usize = 64;

/// The most bytes at the start of CSV or JSON Lines that are read to tell the types of columns: 1 MiB.
pub const MAX_SAMPLE_SIZE: u64 = 1 << 20;

/// The most rows that are read for that.
pub const MAX_SAMPLE_ROWS: usize = 20_480;

/// The most fields in a key of JSON Lines.
pub const MAX_JSON_KEYS: usize = 64;
