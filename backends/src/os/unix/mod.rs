//! Linux, macOS and other Unix systems.

mod calls;
mod durable;
mod file_system;
mod handle;
mod inherit;
#[cfg(target_os = "linux")]
pub mod linux;
mod memory;
#[cfg(not(target_os = "linux"))]
mod other;
mod replace;
#[cfg(feature = "signals")]
pub mod signals;
mod space;
mod special;
mod stream;

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::io::Errno;

pub use self::durable::{open_dir, sync_dir};
pub use self::handle::{Handle, create_scratch, open_input, version_at};
pub use self::inherit::Inheritance;
#[cfg(target_os = "linux")]
use self::linux as kernel;
pub use self::memory::{fit_heap_to_address_limit, memory};
#[cfg(not(target_os = "linux"))]
use self::other as kernel;
pub use self::replace::{check_name, check_replaceable, create_dir, create_output, rename};
pub use self::space::{free_descriptors, temp_dir, volume};
pub use self::special::Special;
pub use self::stream::{standard_input, standard_input_version, standard_output, stream};
#[cfg(feature = "bypass")]
pub use kernel::unbuffered;
pub use kernel::{buffered, create_unnamed, link};
#[cfg(feature = "bypass")]
pub use rustix::param::page_size;

pub const PROGRAM_BACKEND: &str = "bypass";

pub const DISK_FULL: i32 = libc::ENOSPC;
pub const IO_FAILURE: i32 = libc::EIO;
pub const NOT_FOUND: i32 = libc::ENOENT;

#[cfg(feature = "bypass")]
pub const HAS_UNBUFFERED: bool = cfg!(any(target_os = "linux", target_os = "macos"));

pub fn path_from_bytes(bytes: Vec<u8>) -> Option<PathBuf> {
    Some(OsString::from_vec(bytes).into())
}

/// Whether the file system lacks a call. `ErrorKind::Unsupported` misses the `ENOTSUP` of macOS.
fn is_unsupported(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::Unsupported || Errno::from_io_error(error) == Some(Errno::NOTSUP)
}
