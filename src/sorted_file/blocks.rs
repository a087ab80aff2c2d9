//! Reads the blocks of a sorted file, and checks each.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::Pod;
use extsort_core::io::{Block, IoBackend, IoFile, Opened, retry};

use super::format::*;
use crate::{Error, Result};

/// Reads start at the size of a block, and double up to this for as long as one follows the other.
pub const LARGEST_READ: usize = 256 << 10;

/// A file whose header and footer are sound.
pub struct OpenFile {
    pub path: PathBuf,
    file: Box<dyn IoFile>,
    alignment: usize,
    pub order: FileOrder,
    pub summary: Summary,
    /// Where the last block ends.
    pub end: u64,
}

impl OpenFile {
    pub fn open(backend: &dyn IoBackend, path: &Path) -> Result<Self> {
        let invalid = |cause: &str| Error::invalid_input(path, cause);
        let Opened::File(file) =
            retry(|| backend.open(path)).map_err(|error| Error::io(path, "open", error))?
        else {
            return Err(invalid("a sorted file must be a regular file"));
        };
        let size = retry(|| file.size()).map_err(|error| Error::io(path, "read", error))?;
        let end = size.saturating_sub(size_of::<Footer>() as u64);
        let (order, summary) = Default::default();
        let mut file =
            Self { path: path.into(), file, alignment: backend.alignment(), order, summary, end };
        let mut buffer = Buffer::default();
        let header = (size >= size_of::<Header>() as u64)
            .then(|| buffer.read::<Header>(&file, 0))
            .transpose()?;
        let header = header
            .filter(|header| header.magic == MAGIC)
            .ok_or_else(|| invalid("it is no sorted file"))?;
        if header.version.get() != VERSION {
            let version = header.version.get();
            return Err(invalid(&format!(
                "it is a sorted file of version {version}, and this release reads version {VERSION}"
            )));
        } else if end < (size_of::<Header>() + size_of::<BlockHeader>()) as u64 {
            return Err(file.damaged());
        }
        let footer = buffer.read::<Footer>(&file, end)?;
        let Summary { pairs, bytes, largest_pair, .. } = footer.summary;
        let is_sound = bytemuck::bytes_of(&footer)
            == bytemuck::bytes_of(&Footer::new(header, footer.summary))
            && [pairs, bytes, largest_pair].iter().all(|count| count.get() < size);
        file.order = FileOrder::from_bits(header.order.get())
            .filter(|_| is_sound)
            .ok_or_else(|| file.damaged())?;
        file.summary = footer.summary;
        Ok(file)
    }

    #[cold]
    pub fn damaged(&self) -> Error {
        Error::invalid_input(&self.path, "the sorted file is damaged or cut off")
    }
}

/// Some bytes of a file.
#[derive(Default)]
struct Buffer {
    memory: Block,
    /// Where in the file they are.
    held: Range<u64>,
    /// The least size of the next read.
    read_size: usize,
}

impl Buffer {
    /// Returns where in its memory these `bytes` of `file` are.
    fn load(&mut self, file: &OpenFile, bytes: Range<u64>) -> Result<Range<usize>> {
        if bytes.start < self.held.start || bytes.end > self.held.end {
            let follows = (self.held.start..=self.held.end).contains(&bytes.start);
            self.read_size = if follows { (2 * self.read_size).min(LARGEST_READ) } else { 0 };
            self.read_size = self.read_size.max(BLOCK_SIZE + BLOCK_SIZE / 8);
            let start = bytes.start - bytes.start % file.alignment as u64;
            self.fill(
                file,
                start,
                usize::try_from(bytes.end - start).map_err(|_| file.damaged())?,
            )?;
        }
        Ok((bytes.start - self.held.start) as usize..(bytes.end - self.held.start) as usize)
    }

    fn fill(&mut self, file: &OpenFile, start: u64, needed: usize) -> Result<()> {
        let size = needed.max(self.read_size).next_multiple_of(file.alignment);
        if !(size..=size.max(2 * LARGEST_READ)).contains(&self.memory.len()) {
            self.memory = Block::default();
            self.memory = Block::new(size.max(LARGEST_READ))?;
        }
        self.held = start..start;
        let mut filled = 0;
        while filled < needed {
            // A read that was cut short is taken up again from an aligned place.
            let aligned = filled - filled % file.alignment;
            match file.file.read_at(&mut self.memory[aligned..size], start + aligned as u64) {
                Ok(count) if aligned + count <= filled => return Err(file.damaged()),
                Ok(count) => filled = aligned + count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(Error::io(&file.path, "read", error)),
            }
        }
        self.held.end += filled as u64;
        Ok(())
    }

    fn read<T: Pod>(&mut self, file: &OpenFile, offset: u64) -> Result<T> {
        let place = self.load(file, offset..offset + size_of::<T>() as u64)?;
        Ok(bytemuck::pod_read_unaligned(&self.memory[place]))
    }
}

/// One block of a file at a time.
pub struct Blocks {
    pub file: Arc<OpenFile>,
    buffer: Buffer,
}

/// A block that has passed its check.
pub struct Loaded {
    pub level: u32,
    /// Where its pairs are in [`Blocks::memory`].
    pub pairs: Range<usize>,
    /// The offset of the next block.
    pub end: u64,
}

impl Blocks {
    pub fn new(file: Arc<OpenFile>) -> Self {
        Self { file, buffer: Buffer::default() }
    }

    #[inline(always)]
    pub fn memory(&self) -> &[u8] {
        &self.buffer.memory
    }

    /// Nothing is allocated for a block that the footer or the size of the file rules out.
    pub fn load(&mut self, offset: u64) -> Result<Loaded> {
        let Self { file, buffer } = self;
        let start = offset.saturating_add(size_of::<BlockHeader>() as u64);
        let room = file.end.checked_sub(start).ok_or_else(|| file.damaged())?;
        let header = buffer.read::<BlockHeader>(file, offset)?;
        let (size, level) = (header.size.get(), header.level.get());
        if size > room.min(file.summary.largest_block.get()) || level > MOST_LEVELS {
            return Err(file.damaged());
        }
        let pairs = buffer.load(file, start..start + size)?;
        let expected = BlockHeader::new(offset, level, &buffer.memory[pairs.clone()]);
        match expected.checksum.get() == header.checksum.get() {
            true => Ok(Loaded { level, pairs, end: start + size }),
            false => Err(file.damaged()),
        }
    }
}
