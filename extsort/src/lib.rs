//! The traits, the strategies, the plan and the pipeline of typed-extsort.
//!
//! Depend on `typed-extsort`, which re-exports what is stable here. This crate opens no file and
//! knows no format: it is handed a [`Layout`] and an [`IoBackend`](io::IoBackend).

mod amount;
mod compress;
mod cut;
mod error;
mod fold;
mod format;
pub mod io;
mod keep;
mod key;
mod key_writer;
mod layout;
#[doc(hidden)]
pub mod pairs;
mod parallel;
#[doc(hidden)]
pub mod pipeline;
mod plan;
pub mod printable;
mod progress;
mod report;
mod source;
pub mod strategy;
#[doc(hidden)]
pub mod thread_bound;

pub use compress::Compress;
pub use error::{Error, Result};
pub use fold::{Accumulator, Fold, PartialFold};
pub use format::{
    BatchSource, Container, ContainerWriter, CopiedEnvelope, Decoder, Destination, Encoder,
    Envelope, Format, HeaderBuilder, MAX_HEADER_SIZE, Metadata, NewContainer, Schema,
};
pub use io::Spool;
pub use keep::Keep;
pub use key::{FixedKey, Key, KeyEncoder};
pub use key_writer::{KeyPart, KeyWriter};
pub use layout::{ByKey, Layout, MAX_KEY_SIZE, MAX_RECORD_SIZE, Typed};
pub use pairs::{Combine, Combiner, Pair, PairBatch, Pairs};
#[doc(hidden)]
pub use pipeline::run::codec::{planes, prefixes};
pub use plan::{Tuning, input_memory};
pub use progress::{CancelToken, Phase, Progress};
pub use report::{CheckReport, Report};
pub use source::{AtEnd, Input, LazyBytes, Source};
