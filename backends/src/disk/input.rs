//! Opens inputs, and tells files from streams.

use std::io;
use std::path::Path;

use extsort_core::io::Opened;

use super::target::{Target, resolve};
use super::{DiskFile, Role};
use crate::OpenedInput;
use crate::os::{self, Caching};

pub fn open(path: &Path, caching: Caching) -> io::Result<OpenedInput<DiskFile>> {
    let opened = match resolve(path)? {
        Target::Special(special) => special.open(caching)?,
        Target::Path(_, Some(found)) if found.is_dir() => {
            let reason = "it is a directory; name the files in it";
            return Err(io::Error::new(io::ErrorKind::IsADirectory, reason));
        }
        Target::Path(..) => os::open_input(path, caching)?,
    };
    Ok(match opened {
        Opened::File(file) => Opened::File(DiskFile { file, role: Role::Input }),
        Opened::Stream(file) => Opened::Stream(Box::new(os::stream(file))),
    })
}

/// How many more inputs may be open, at `descriptors` each.
pub fn max_open_files(descriptors: usize) -> usize {
    /// For scratch, the output, and its directory during the commit.
    const RESERVED: usize = 6;
    let files = os::free_descriptors() / descriptors;
    // The rest of the program goes on opening files too.
    files.saturating_sub(RESERVED.max(files / 4)).max(2)
}
