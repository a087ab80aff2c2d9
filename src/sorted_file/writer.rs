//! Writes a sorted file from front to back. It holds one block of each level.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::SortedFile;
use super::format::*;
use crate::{Error, OutputFile, Result, Sorter};

/// Writes pairs that are in order already. [`Sorter::create_sorted_file`] makes one.
///
/// If it is dropped without a [`commit`](Self::commit), what is at its path stays as it was.
#[must_use = "the file appears only at `commit`"]
pub struct SortedFileWriter {
    sorter: Sorter,
    path: PathBuf,
    file: OutputFile,
    header: Header,
    /// The open block of each level, from 0.
    levels: Vec<Vec<u8>>,
    /// Where the last key is in the open block of pairs. If that is empty, the key is in `spare`.
    last_key: std::ops::Range<usize>,
    /// The block of pairs that was written last.
    spare: Vec<u8>,
    offset: u64,
    pairs: u64,
    bytes: u64,
    largest_pair: usize,
    largest_block: usize,
}

impl SortedFileWriter {
    pub(crate) fn create(sorter: &Sorter, path: &Path, order: FileOrder) -> Result<Self> {
        let header =
            Header { magic: MAGIC, version: U32::new(VERSION), order: U32::new(order.bits()) };
        let file = sorter.create_output(path)?;
        if !file.is_regular() {
            return Err(Error::invalid_input(path, "a sorted file must be a regular file"));
        }
        let mut writer = Self {
            sorter: sorter.clone(),
            path: path.into(),
            file,
            header,
            levels: vec![Vec::new(); 2],
            last_key: 0..0,
            spare: Vec::new(),
            offset: 0,
            pairs: 0,
            bytes: 0,
            largest_pair: 0,
            largest_block: 0,
        };
        writer.write(bytemuck::bytes_of(&header))?;
        Ok(writer)
    }

    /// Adds a pair. One whose key is below the last is refused with [`Error::Unsorted`].
    #[inline]
    pub fn push(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        let block = if self.levels[0].is_empty() { &self.spare } else { &self.levels[0] };
        if key.as_ref() < &block[self.last_key.clone()] {
            return Err(Error::unsorted(&self.path, self.pairs));
        }
        self.push_in_order(key.as_ref(), value.as_ref())
    }

    #[inline]
    pub(crate) fn push_in_order(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let block = &mut self.levels[0];
        append_pair(key, value, block);
        let size = key.len() + value.len();
        self.last_key = block.len() - size..block.len() - value.len();
        self.pairs += 1;
        self.bytes += size as u64;
        self.largest_pair = self.largest_pair.max(size);
        if block.len() >= BLOCK_SIZE { self.close(0) } else { Ok(()) }
    }

    /// Writes the open block of this `level`, and enters it in the level above.
    fn close(&mut self, level: usize) -> Result<()> {
        let block = std::mem::take(&mut self.levels[level]);
        let offset = self.write_block(level, &block)?;
        let [key, value, end] = first_pair(&block).expect("the block has a pair");
        let has_key = match level {
            0 => value - key <= LONGEST_INDEXED_KEY,
            _ => bytemuck::from_bytes::<Child>(&block[value..end]).has_key == 1,
        };
        let child = Child { offset: U64::new(offset), has_key: has_key.into() };
        self.levels.resize(self.levels.len().max(level + 2), Vec::new());
        let first_key = if has_key { &block[key..value] } else { &[] };
        append_pair(first_key, bytemuck::bytes_of(&child), &mut self.levels[level + 1]);
        if level == 0 {
            self.levels[0] = std::mem::replace(&mut self.spare, block);
            self.levels[0].clear();
            self.levels[0].shrink_to(2 * BLOCK_SIZE);
        }
        if self.levels[level + 1].len() >= BLOCK_SIZE { self.close(level + 1) } else { Ok(()) }
    }

    /// Returns its offset.
    fn write_block(&mut self, level: usize, pairs: &[u8]) -> Result<u64> {
        let offset = self.offset;
        self.largest_block = self.largest_block.max(pairs.len());
        self.write(bytemuck::bytes_of(&BlockHeader::new(offset, level as u32, pairs)))?;
        self.write(pairs).map(|()| offset)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.offset += bytes.len() as u64;
        self.file.write_all(bytes).map_err(|error| Error::io(&self.path, "write", error))
    }

    /// Syncs the file, gives it its name, and opens it.
    pub fn commit(mut self) -> Result<SortedFile> {
        let mut level = 0;
        while level + 1 < self.levels.len() {
            if !self.levels[level].is_empty() {
                self.close(level)?;
            }
            level += 1;
        }
        let root = std::mem::take(&mut self.levels[level]);
        let summary = Summary {
            root: U64::new(self.write_block(level, &root)?),
            pairs: U64::new(self.pairs),
            bytes: U64::new(self.bytes),
            largest_pair: U64::new(self.largest_pair as u64),
            largest_block: U64::new(self.largest_block as u64),
        };
        self.write(bytemuck::bytes_of(&Footer::new(self.header, summary)))?;
        self.file.commit()?;
        self.sorter.open_sorted_file(&self.path)
    }
}
