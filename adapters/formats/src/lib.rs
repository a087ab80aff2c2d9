//! The record formats of typed-extsort.
//!
//! Depend on `typed-extsort`, which re-exports what is stable here.

pub mod gensort;
mod size;

pub use size::parse_size;
