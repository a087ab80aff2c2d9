//! The I/O backends of typed-extsort.

mod choose;
mod disk;
pub mod machine;
mod memory;
mod pread;
mod sys;

pub use choose::{backend_named, default_backend};
pub use memory::Memory;
pub use pread::Pread;

use std::io::{Read, Write};

use extsort_core::io::{IoFile, Opened};

type OpenedInput<F = Box<dyn IoFile>> = Opened<F, Box<dyn Read + Send>>;
type OpenedOutput<F = Box<dyn IoFile>> = Opened<F, Box<dyn Write + Send>>;
