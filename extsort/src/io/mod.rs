//! The floor that touches storage: the traits that a backend implements, and the engine's side
//! of them.

mod backend;
mod block;
mod extent;
mod file;
mod read_ahead;
mod request;
mod session;
mod stripes;
mod threads;
mod version;

pub use backend::{IoBackend, IoDir, IoFile, Opened, OpenedInput, OpenedOutput, Volume};
pub use block::Block;
pub(crate) use extent::{Extent, slack};
#[doc(hidden)]
pub use file::{File, Pending};
pub(crate) use read_ahead::ReadAhead;
pub use request::Request;
#[doc(hidden)]
pub use session::Io;
pub(crate) use session::retry;
pub(crate) use stripes::Stripes;
pub(crate) use threads::IoThreads;
#[doc(hidden)]
pub use threads::spawn_thread;
pub use version::FileVersion;
