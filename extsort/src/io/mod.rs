//! The floor that touches storage: the traits that a backend implements, and the engine's side
//! of them.

mod backend;
mod block;
mod extent;
mod file;
mod request;
mod threads;

pub use backend::{IoBackend, IoDir, IoFile, Opened, OpenedInput, OpenedOutput, Volume};
pub use block::Block;
pub(crate) use extent::{Extent, Reading, slack};
pub(crate) use file::retry;
#[doc(hidden)]
pub use file::{File, Io, Pending};
pub use request::Request;
