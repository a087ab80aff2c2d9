//! All that differs between operating systems in this crate. Each has a folder that gives the names below, and the
//! rest of the crate uses nothing else of it. Only glommio, which is Linux's alone, reaches further.

#[cfg(unix)]
pub mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use self::unix as system;
#[cfg(windows)]
use self::windows as system;

// Regular files.
#[cfg(feature = "bypass")]
pub use system::{HAS_UNBUFFERED, page_size, unbuffered};
pub use system::{Handle, buffered, create_scratch, open_input};

// Outputs, which are made under another name and then take the place of what was there.
pub use system::{Inheritance, check_replaceable, create_dir, create_output, create_unnamed};
pub use system::{check_name, link, open_dir, rename, sync_dir, version_at};

// Streams, and the paths that lead to them.
pub use system::{Special, path_from_bytes, standard_input, standard_output};
pub use system::{standard_input_version, stream};

// The machine and the process.
#[cfg(feature = "signals")]
pub use system::signals;
pub use system::{DISK_FULL, IO_FAILURE, NOT_FOUND, PROGRAM_BACKEND};
pub use system::{fit_heap_to_address_limit, free_descriptors, memory, temp_dir, volume};

/// Whether a file goes through the system's cache. Windows must be told when the file is opened.
#[derive(Clone, Copy, PartialEq)]
pub enum Caching {
    Buffered,
    #[cfg_attr(not(feature = "bypass"), expect(dead_code, reason = "only that backend asks"))]
    Unbuffered,
}
