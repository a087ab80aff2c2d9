//! Reads and writes a file in large blocks, on several streams.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, thread};

use anyhow::{Context, Result};
use memmap2::{Advice, MmapMut};

/// What direct I/O asks of offsets, lengths and addresses.
pub const ALIGNMENT: usize = 4096;
/// The size of a request, and of a huge page.
pub const REQUEST_SIZE: usize = 2 << 20;
const STREAMS: usize = 4;

/// Opens a file to read, with `O_DIRECT` if asked.
pub fn open(path: &Path, direct: bool) -> Result<File> {
    open_with(OpenOptions::new().read(true), path, direct)
}

/// Creates a file to write and read, with `size` bytes allocated.
pub fn create(path: &Path, size: u64, direct: bool) -> Result<File> {
    let mut options = OpenOptions::new();
    let file = open_with(options.read(true).write(true).create(true).truncate(true), path, direct)?;
    let padded = size.next_multiple_of(ALIGNMENT as u64).max(1);
    match rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, padded) {
        Ok(()) | Err(rustix::io::Errno::OPNOTSUPP) => Ok(file),
        Err(error) => Err(error).with_context(|| path.display().to_string()),
    }
}

fn open_with(options: &mut OpenOptions, path: &Path, direct: bool) -> Result<File> {
    let flags = if direct { libc::O_DIRECT } else { 0 };
    options.custom_flags(flags).open(path).with_context(|| path.display().to_string())
}

/// The largest aligned block of whole records that fits a request.
pub fn block_size(record_size: usize) -> usize {
    let unit = record_size * ALIGNMENT;
    unit * (REQUEST_SIZE / unit).max(1)
}

/// Memory that starts on a huge page, where the kernel offers them.
pub fn huge_pages(size: usize) -> io::Result<MmapMut> {
    let memory = MmapMut::map_anon(size.next_multiple_of(REQUEST_SIZE))?;
    // Small pages work too.
    memory.advise(Advice::HugePage).ok();
    Ok(memory)
}

/// One block of a file, and a buffer for it.
pub struct Block<'a> {
    /// Where it starts in the file.
    pub offset: u64,
    len: usize,
    padded: &'a mut [u8],
}

impl Block<'_> {
    /// The block's bytes, without padding.
    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.padded[..self.len]
    }

    /// Fills the block from its place in `file`.
    pub fn read(&mut self, file: &File) -> io::Result<()> {
        let mut done = 0;
        while done < self.len {
            match file.read_at(&mut self.padded[done..], self.offset + done as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => done += count,
            }
        }
        Ok(())
    }

    /// Writes the block to its place in `file`. The last one is padded: cut the file afterwards.
    pub fn write(&self, file: &File) -> io::Result<()> {
        file.write_all_at(self.padded, self.offset)
    }
}

/// Calls `work` for each block of `size` bytes, on four threads. The results are in file order.
pub fn map_blocks<T: Send>(
    size: u64,
    block_size: usize,
    work: impl Fn(&mut Block) -> io::Result<T> + Sync,
) -> io::Result<Vec<T>> {
    let next = AtomicU64::new(0);
    let stream = || -> io::Result<Vec<(u64, T)>> {
        let mut buffer = huge_pages(block_size)?;
        let mut results = Vec::new();
        loop {
            let offset = next.fetch_add(block_size as u64, Ordering::Relaxed);
            if offset >= size {
                return Ok(results);
            }
            let len = (size - offset).min(block_size as u64) as usize;
            let padded = &mut buffer[..len.next_multiple_of(ALIGNMENT)];
            results.push((offset, work(&mut Block { offset, len, padded })?));
        }
    };
    let mut results = Vec::new();
    thread::scope(|scope| {
        for stream in [(); STREAMS].map(|()| scope.spawn(stream)) {
            results.extend(stream.join().expect("a stream panicked")?);
        }
        io::Result::Ok(())
    })?;
    results.sort_by_key(|&(offset, _)| offset);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
