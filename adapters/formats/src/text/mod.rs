//! The formats of text. They share one reader of byte-order marks, headers and trailers.

pub mod encoding;
mod envelope;
pub mod fixed;
pub mod line;
pub mod lines;
