//! The floor that touches storage: the traits that a backend implements, and the engine's side
//! of them.

mod backend;
mod block;
mod extent;
mod file;
mod read_ahead;
mod request;
mod session;
mod spool;
mod stripes;
mod threads;
mod version;

pub use backend::{IoBackend, IoDir, IoFile, Opened, OpenedInput, OpenedOutput, Volume};
pub use block::Block;
pub(crate) use extent::{Extent, slack};
pub(crate) use read_ahead::ReadAhead;
pub use request::Request;
pub(crate) use session::Scope;
pub use spool::Spool;
pub(crate) use stripes::Stripes;
pub(crate) use threads::IoThreads;
pub use version::FileVersion;

// These serve our other crates.
#[doc(hidden)]
pub use self::{file::File, file::Pending, session::Io, session::retry, threads::spawn_thread};
