//! Opens inputs, and tells files from streams.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use extsort_core::io::Opened;

use super::stream::BlockingStream;
use super::target::{Target, resolve};
use super::{DiskFile, Role};
use crate::{OpenedInput, sys};

pub fn open(path: &Path) -> io::Result<OpenedInput<DiskFile>> {
    let target = resolve(path)?;
    let file = match target {
        Target::Descriptor(number) => sys::duplicate(number)?,
        _ => File::open(path)?,
    };
    // An inherited descriptor is read from where it stands, whatever it leads to.
    let is_inherited = matches!(target, Target::Descriptor(_));
    let found = file.metadata()?;
    if found.is_dir() {
        let reason = "it is a directory; name the files in it";
        Err(io::Error::new(io::ErrorKind::IsADirectory, reason))
    } else if !is_inherited && found.is_file() && size_is_true(&file, &found) {
        Ok(Opened::File(DiskFile { file, role: Role::Input }))
    } else {
        Ok(Opened::Stream(Box::new(BlockingStream(file))))
    }
}

/// Files in `/proc` claim a size of 0 and those in `/sys` of one page, whatever they hold.
fn size_is_true(file: &File, found: &Metadata) -> bool {
    const LARGEST_PAGE: u64 = 64 << 10;
    let size = found.len();
    let ends_there = || {
        let count = file.read_at(&mut [0; 2], size.saturating_sub(1));
        count.is_ok_and(|count| count as u64 == size.min(1))
    };
    found.blocks() > 0 || size > LARGEST_PAGE || ends_there()
}
