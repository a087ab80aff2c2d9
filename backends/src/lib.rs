//! The I/O backends of typed-extsort.
//!
//! | Backend | Feature | Moves bytes with |
//! |---|---|---|
//! | [`Pread`] | | positioned reads and writes, through the page cache |
//! | `Bypass` | `bypass` | the same calls, around the page cache |
//! | `Glommio` | `glommio` | direct I/O through io_uring, on Linux |
//! | [`Memory`] | | `memcpy`, for tests and measurements |
//!
//! [`default_backend`] picks by feature flag and falls back; [`backend_named`] picks at run time
//! and does not. [`Faulty`] makes any backend fail, and [`conformance`] tests one of your own.

#[cfg(feature = "bypass")]
mod bypass;
mod choose;
pub mod conformance;
mod disk;
mod faulty;
#[cfg(all(feature = "glommio", target_os = "linux"))]
mod glommio;
pub mod machine;
mod memory;
mod os;
mod pread;
pub mod staged;
pub mod stdio;

#[cfg(feature = "bypass")]
pub use bypass::Bypass;
pub use choose::{backend_named, default_backend, preferred_backend};
pub use disk::is_same_place;
pub use faulty::{Call, Fault, Faulty};
#[cfg(all(feature = "glommio", target_os = "linux"))]
pub use glommio::Glommio;
pub use memory::Memory;
pub use pread::Pread;

use extsort_core::io::{OpenedInput, OpenedOutput};
