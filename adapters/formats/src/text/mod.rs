//! The formats of text. They share one reader of byte-order marks, headers and trailers, one decoder
//! and one fold.

#[cfg(feature = "tables")]
pub mod column;
#[cfg(feature = "tables")]
pub mod csv;
mod decoder;
pub mod encoding;
mod envelope;
pub mod fixed;
mod fold;
pub mod gnu;
#[cfg(feature = "tables")]
pub mod jsonl;
mod key;
pub mod line;
pub mod lines;
mod places;
mod schema;
mod utf16;
