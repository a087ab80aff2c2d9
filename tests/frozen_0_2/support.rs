//! The sorter and the directory that most tests start from.

use std::sync::Arc;

use extsort::backend::Memory;
use extsort::formats::FileFormat;
use extsort::{Input, Sorter, Tuning};
use tempfile::TempDir;

/// A sorter on `disk`, with chunks so small that a few thousand records spill.
pub fn sorter_on(disk: &Memory) -> Sorter {
    let mut tuning = Tuning::default();
    tuning.chunk_size = Some(8000);
    Sorter::new().memory(32 << 20).threads(2).backend(Arc::new(disk.clone())).tuning(tuning)
}

pub fn sorter() -> Sorter {
    sorter_on(&Memory::new())
}

pub fn new_dir() -> TempDir {
    TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// `input`, sorted as a stream of that format.
pub fn sorted(format: FileFormat, input: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    sorter().format(format).sort([Input::reader("in", input)]).write_to(&mut out).unwrap();
    out
}

/// The numbers below 5000, in no order.
pub fn shuffled() -> impl Iterator<Item = u32> {
    (0..5000).map(|n| n * 7919 % 5000)
}
