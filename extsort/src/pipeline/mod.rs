//! The one pipeline. `typed-extsort` is its typed front, and its only client.
//!
//! ```text
//! sources -> intake -> split -+-> gather ------------------+-> folding -> limit -> sink
//!                             +-> scratch -> cursors -> merge
//! ```
//!
//! From the gather or the merge onwards, records are pulled: a sink hands a batch of its own memory
//! to an `Ordered`, and the threads fill it.

mod blocks;
mod check;
mod checksums;
mod chunk;
mod context;
mod cursor;
mod cut;
mod folding;
mod gather;
mod intake;
mod job;
mod lookup;
mod merge;
mod ordered;
mod passes;
mod run;
mod sink;
mod space;
mod split;
mod workers;
mod writer;

pub use blocks::Blocks;
pub use check::check;
pub use context::{Means, Settings};
pub use intake::Intake;
pub use job::{Job, split};
pub use lookup::{Probe, lookup};
pub use sink::PartFile;
