//! What the topics share.

mod child;
mod data;
pub mod lines;
#[cfg(feature = "arrow")]
pub mod parquet;
mod rigged;
mod stage;
mod writers;

use extsort::Tuning;

pub use self::child::in_children;
pub use self::data::{Data, Keys, Payload, layout, oracle};
pub use self::rigged::Rigged;
#[cfg(target_os = "linux")]
pub use self::stage::backends;
pub use self::stage::{Stage, on_backend, on_each_backend};
pub use self::writers::Writers;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;

/// Runs of `chunk_size` bytes, merged two at a time and moved a page at a time.
pub fn many_passes(chunk_size: u64) -> Tuning {
    let mut tuning = Tuning::default();
    tuning.chunk_size = Some(chunk_size);
    tuning.read_size = Some(4 * KIB);
    tuning.write_size = Some(4 * KIB);
    tuning.fan_in = Some(2);
    tuning
}

/// The system's numbers for the errors that are injected.
pub const DISK_FULL: i32 = if cfg!(windows) { 112 } else { 28 };
pub const IO_FAILURE: i32 = if cfg!(windows) { 1117 } else { 5 };
