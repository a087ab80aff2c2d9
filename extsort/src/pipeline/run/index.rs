//! The index of a run: the size and the checksum of each segment.
//!
//! Its entries form pages. A run keeps its last page in memory, and any others in a scratch file, so
//! that memory does not grow with the run. Each page there has a checksum of its own.

use bytemuck::{Pod, Zeroable};

use crate::io::{Block, File};
use crate::{Error, Result};

/// As many entries as fit in 4 KiB beside the page's start and its checksum.
const PAGE_LEN: usize = 254;

/// One segment.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    /// The bytes that it takes in the file.
    pub stored_size: u32,
    pub records: u32,
    /// The bytes of its records.
    pub size: u32,
    /// The CRC-32 of the stored bytes.
    pub checksum: u32,
}

/// The start of a segment.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Position {
    pub segment: u64,
    pub record: u64,
    /// Counted in stored bytes.
    pub offset: u64,
}

impl Position {
    fn pass(&mut self, entry: &Entry) {
        self.segment += 1;
        self.record += u64::from(entry.records);
        self.offset += u64::from(entry.stored_size);
    }
}

#[derive(Clone, Default)]
struct Page {
    start: Position,
    entries: Vec<Entry>,
}

/// A page as it is stored.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StoredPage {
    checksum: u64,
    start: Position,
    entries: [Entry; PAGE_LEN],
}

impl StoredPage {
    /// The offset counts too, so that a page that landed in the wrong place is refused.
    fn checksum(&self, offset: u64) -> u64 {
        u64::from(crc32fast::hash(&bytemuck::bytes_of(self)[size_of::<u64>()..])) ^ offset
    }
}

/// The scratch file for the full pages of all runs. Runs are written one at a time, so the pages
/// of each lie together.
pub struct IndexFile {
    file: File,
    end: u64,
}

impl IndexFile {
    pub fn new(file: File) -> Self {
        Self { file, end: 0 }
    }
}

/// The room that a page has in `file`.
fn stride(file: &File) -> usize {
    size_of::<StoredPage>().next_multiple_of(file.alignment())
}

#[derive(Default)]
pub struct Index {
    /// The file with the full pages, and where the first is.
    full_pages: Option<(File, u64)>,
    last_page: Page,
    end: Position,
}

impl Index {
    pub fn stored_size(&self) -> u64 {
        self.end.offset
    }

    pub fn memory(&self) -> usize {
        self.last_page.entries.capacity() * size_of::<Entry>()
    }

    /// Whether [`store_page`](Self::store_page) must come before the next entry.
    pub fn is_page_full(&self) -> bool {
        self.last_page.entries.len() == PAGE_LEN
    }

    pub fn push(&mut self, entry: Entry) {
        self.last_page.entries.push(entry);
        self.end.pass(&entry);
    }

    /// Moves the last page, which is full, to `target`.
    pub fn store_page(&mut self, target: &mut IndexFile) -> Result<()> {
        let mut page = StoredPage { start: self.last_page.start, ..StoredPage::zeroed() };
        page.entries.copy_from_slice(&self.last_page.entries);
        page.checksum = page.checksum(target.end);
        let mut block = Block::new(stride(&target.file))?;
        block[..size_of::<StoredPage>()].copy_from_slice(bytemuck::bytes_of(&page));
        target.file.write(block, target.end)?.wait()?;

        self.full_pages.get_or_insert_with(|| (target.file.clone(), target.end));
        target.end += stride(&target.file) as u64;
        self.last_page.start = self.end;
        self.last_page.entries.clear();
        Ok(())
    }

    /// Ends the index, and gives back the memory that it does not need.
    pub fn finish(&mut self) {
        self.last_page.entries.shrink_to_fit();
    }

    fn full_page_count(&self) -> u64 {
        self.last_page.start.segment / PAGE_LEN as u64
    }

    fn page(&self, number: u64) -> Result<Page> {
        let Some((file, first)) =
            self.full_pages.as_ref().filter(|_| number < self.full_page_count())
        else {
            return Ok(self.last_page.clone());
        };
        let offset = first + number * stride(file) as u64;
        let size = size_of::<StoredPage>();
        let block = file.read(Block::new(stride(file))?, offset, size)?.wait()?;
        let page: &StoredPage = bytemuck::from_bytes(&block[..size]);
        if page.checksum != page.checksum(offset) {
            return Err(Error::DamagedScratch { path: file.path().into() });
        }
        Ok(Page { start: page.start, entries: page.entries.to_vec() })
    }
}

/// A place in an index, with the page that it is on.
#[derive(Default)]
pub struct IndexCursor {
    page: Page,
    position: Position,
}

impl IndexCursor {
    /// The segment at this place, unless the run ends here.
    pub fn entry(&mut self, index: &Index) -> Result<Option<Entry>> {
        let segment = self.position.segment;
        if segment == index.end.segment {
            return Ok(None);
        }
        if segment == self.page.start.segment + self.page.entries.len() as u64 {
            self.page = index.page(segment / PAGE_LEN as u64)?;
        }
        Ok(Some(self.page.entries[segment as usize % PAGE_LEN]))
    }

    /// Moves past `entry`, the segment at this place.
    pub fn pass(&mut self, entry: &Entry) {
        self.position.pass(entry);
    }
}
