//! A backend whose inputs are larger than any disk that a test may fill.

use std::io::{self};
use std::path::Path;

use extsort::backend::{IoBackend, IoFile, Opened, OpenedInput, OpenedOutput};

/// Every input holds the `u64`s from 0 to 2^33, computed as they are read.
pub struct Counting;

impl IoBackend for Counting {
    fn name(&self) -> &str {
        "counting"
    }
    fn open(&self, _: &Path) -> io::Result<OpenedInput> {
        Ok(Opened::File(Box::new(Self)))
    }
    fn create_scratch(&self, _: &Path) -> io::Result<Box<dyn IoFile>> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }
    fn create(&self, _: &Path) -> io::Result<OpenedOutput> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }
}

impl IoFile for Counting {
    fn size(&self) -> io::Result<u64> {
        Ok(8 << 33)
    }
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        for (byte, at) in buffer.iter_mut().zip(offset..) {
            *byte = (at / 8).to_ne_bytes()[at as usize % 8];
        }
        Ok(buffer.len())
    }
    fn write_at(&self, _: &[u8], _: u64) -> io::Result<usize> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }
    fn commit(&self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }
}
