//! Sinks: the places that sorted records go. Each has a file here, and a method of `ops::Job`.

mod blocks;
mod container;
mod encode;
mod envelope;
mod file;
mod parts;
mod regions;
mod stream;

pub use self::blocks::{Blocks, Consume, Content};
pub(super) use self::file::FileSink;
pub(super) use self::parts::Directory;
pub use self::parts::{PartFile, part_names};
use super::runtime::{Meter, Runtime};
use super::spec::Spec;
use crate::Schema;
use crate::plan::WritePlan;

/// What sinks work with.
#[derive(Clone)]
pub(super) struct Output {
    pub spec: Spec,
    pub schema: Schema,
    pub plan: WritePlan,
    pub runtime: Runtime,
    pub meter: Meter,
    /// A result outlives its operation, and holds memory as long as it lasts.
    pub _lease: Option<std::sync::Arc<dyn Send + Sync>>,
}
