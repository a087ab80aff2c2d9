//! Holds a result until all of it is known: in memory while it is small, and else in scratch.

use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;

use crc32fast::Hasher;
use extsort::backend::{IoBackend, Pread};
use extsort::options::Options;
use extsort::{Error, Result};
use tempfile::SpooledTempFile;

/// A spool may keep this much in memory outside the budget, within what a sort may add to that.
pub const SPOOL_ALLOWANCE: usize = 2 << 20;

/// Bytes that are written once, and then read once.
pub struct Spool {
    file: SpooledTempFile,
    dir: PathBuf,
    size: u64,
    checksum: Hasher,
}

impl Spool {
    /// Beyond `memory` bytes it moves to a file without a name, in the temp directory that has the
    /// most room.
    pub fn new(options: &Options, memory: usize) -> Self {
        let free = |dir: &PathBuf| Pread::default().volume(dir).map(|volume| volume.free);
        let dir = options.temp_dirs().into_iter().max_by_key(free).expect("there is a default");
        let file = SpooledTempFile::new_in(memory, &dir);
        Self { file, dir, size: 0, checksum: Hasher::new() }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        self.checksum.update(bytes);
        self.file.write_all(bytes).map_err(|error| Error::io(&self.dir, "write scratch", error))
    }

    /// Gives `consume` all the bytes, `piece_size` at a time. Damage shows only after the last piece.
    pub fn drain(
        mut self,
        piece_size: usize,
        mut consume: impl FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let failed = |error| Error::io(&self.dir, "read scratch", error);
        self.file.rewind().map_err(failed)?;
        let mut checksum = Hasher::new();
        let mut unread = self.size;
        while unread > 0 {
            let mut piece = vec![0; unread.min(piece_size as u64) as usize];
            self.file.read_exact(&mut piece).map_err(failed)?;
            checksum.update(&piece);
            unread -= piece.len() as u64;
            consume(piece)?;
        }
        if checksum.finalize() != self.checksum.finalize() {
            return Err(failed(io::Error::other("it changed on disk; check the device")));
        }
        Ok(())
    }
}
