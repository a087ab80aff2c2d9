//! The index of a run: the size, the codec and the checksum of each segment.
//!
//! Its entries form pages. The first pages of a sort stay in memory, since a merge would have to wait
//! for each. Once those have taken their share, a run keeps only its last page, and the others go to a
//! scratch file. Each page there has a checksum of its own.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::codec::Codec;
use crate::amount::Amount;
use crate::io::{Block, File};
use crate::pairs::Measure;
use crate::{Error, Result};

/// As many entries as fit in 4 KiB beside the page's start and its checksum.
const PAGE_LEN: usize = 144;

/// What a page takes in memory.
pub const PAGE_MEMORY: usize = size_of::<StoredPage>() + 2 * size_of::<Page>();

/// One segment.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    /// The bytes that it takes in the file.
    pub stored_size: u32,
    pub records: u32,
    /// The bytes of its records.
    pub size: u32,
    /// Those of them that an output leaves out.
    skipped: u32,
    /// Its place in [`Codec::ALL`].
    codec: u32,
    /// The CRC-32 of the stored bytes.
    checksum: u32,
    /// That of the pairs, if a format's decoder has to make them again.
    pairs_checksum: u32,
}

impl Entry {
    /// The entry of records that `codec` has turned into `stored`.
    pub(super) fn new(Measure { amount, skipped }: Measure, codec: Codec, stored: &[u8]) -> Self {
        Self {
            stored_size: stored.len() as u32,
            records: amount.records as u32,
            size: amount.bytes as u32,
            skipped: skipped as u32,
            codec: codec as u32,
            checksum: crc32fast::hash(stored),
            pairs_checksum: 0,
        }
    }

    /// The entry of `pairs` that an output has as `stored`.
    pub(super) fn in_output(measure: Measure, pairs: &[u8], stored: &[u8]) -> Self {
        Self { pairs_checksum: crc32fast::hash(pairs), ..Self::new(measure, Codec::Output, stored) }
    }

    /// Whether `pairs` are those that went to the output.
    pub(super) fn matches_pairs(&self, pairs: &[u8]) -> bool {
        crc32fast::hash(pairs) == self.pairs_checksum
    }

    pub(super) fn codec(&self) -> Codec {
        Codec::ALL[self.codec as usize]
    }

    /// Whether `stored` are the bytes that were written.
    pub fn matches(&self, stored: &[u8]) -> bool {
        crc32fast::hash(stored) == self.checksum
    }
}

/// The start of a segment.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Position {
    pub segment: u64,
    pub record: u64,
    /// The bytes of the records before it.
    pub bytes: u64,
    /// Those of them that an output leaves out.
    skipped: u64,
    /// Counted in stored bytes.
    pub offset: u64,
}

impl Position {
    /// The records before it.
    pub fn measure(self) -> Measure {
        Measure {
            amount: Amount { records: self.record, bytes: self.bytes },
            skipped: self.skipped,
        }
    }

    fn pass(&mut self, entry: &Entry) {
        self.segment += 1;
        self.record += u64::from(entry.records);
        self.bytes += u64::from(entry.size);
        self.skipped += u64::from(entry.skipped);
        self.offset += u64::from(entry.stored_size);
    }
}

#[derive(Clone)]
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

pub struct Index {
    /// Where the first segment is.
    start: u64,
    /// The first full pages.
    kept_pages: Vec<Page>,
    /// The file with the other full pages, and where the first is.
    stored_pages: Option<(File, u64)>,
    last_page: Page,
    end: Position,
    largest_segment: u32,
}

impl Index {
    pub fn new(start: u64) -> Self {
        let end = Position { offset: start, ..Position::default() };
        Self {
            start,
            kept_pages: Vec::new(),
            stored_pages: None,
            last_page: Page { start: end, entries: Vec::new() },
            end,
            largest_segment: 0,
        }
    }

    pub fn end(&self) -> Position {
        self.end
    }

    pub fn stored_size(&self) -> u64 {
        self.end.offset - self.start
    }

    /// The bytes of records in its largest segment.
    pub fn largest_segment(&self) -> u64 {
        self.largest_segment.into()
    }

    pub fn memory(&self) -> usize {
        self.kept_pages.len() * PAGE_MEMORY + self.last_page.entries.capacity() * size_of::<Entry>()
    }

    /// Whether the last page must be kept or stored before the next entry.
    pub fn is_page_full(&self) -> bool {
        self.last_page.entries.len() == PAGE_LEN
    }

    pub fn push(&mut self, entry: Entry) {
        self.last_page.entries.push(entry);
        self.end.pass(&entry);
        self.largest_segment = self.largest_segment.max(entry.size);
    }

    /// Keeps the last page, which is full, in memory. No earlier one may have been stored.
    pub fn keep_page(&mut self) {
        self.kept_pages.push(self.last_page.clone());
        self.begin_page();
    }

    fn begin_page(&mut self) {
        self.last_page.start = self.end;
        self.last_page.entries.clear();
    }

    /// Moves the last page, which is full, to `target`.
    pub fn store_page(&mut self, target: &mut IndexFile) -> Result<()> {
        let mut page = StoredPage { start: self.last_page.start, ..StoredPage::zeroed() };
        page.entries.copy_from_slice(&self.last_page.entries);
        page.checksum = page.checksum(target.end);
        let mut block = Block::new(stride(&target.file))?;
        block[..size_of::<StoredPage>()].copy_from_slice(bytemuck::bytes_of(&page));
        target.file.write(block, target.end)?.wait()?;

        self.stored_pages.get_or_insert_with(|| (target.file.clone(), target.end));
        target.end += stride(&target.file) as u64;
        self.begin_page();
        Ok(())
    }

    /// Ends the index, and gives back the memory that it does not need.
    pub fn finish(&mut self) {
        self.last_page.entries.shrink_to_fit();
    }

    fn full_page_count(&self) -> u64 {
        self.last_page.start.segment / PAGE_LEN as u64
    }

    /// The page with the segment that has `record`, or the last page.
    fn page_with(&self, record: u64) -> Result<Page> {
        if record >= self.last_page.start.record {
            return Ok(self.last_page.clone());
        }
        let mut candidates = 0..self.full_page_count();
        loop {
            // Segments are mostly equally long, so the first guess is mostly right.
            let is_first_guess = candidates == (0..self.full_page_count());
            let share = if is_first_guess {
                record as f64 / self.last_page.start.record as f64
            } else {
                0.5
            };
            let guess = ((candidates.end - candidates.start) as f64 * share) as u64;
            let number = (candidates.start + guess).min(candidates.end - 1);
            let page = self.page(number)?;
            let len: u64 = page.entries.iter().map(|entry| u64::from(entry.records)).sum();
            match record.checked_sub(page.start.record) {
                None => candidates.end = number,
                Some(within) if within >= len => candidates.start = number + 1,
                Some(_) => return Ok(page),
            }
        }
    }

    fn page(&self, number: u64) -> Result<Page> {
        if let Some(page) = self.kept_pages.get(number as usize) {
            return Ok(page.clone());
        }
        let Some((file, first)) =
            self.stored_pages.as_ref().filter(|_| number < self.full_page_count())
        else {
            return Ok(self.last_page.clone());
        };
        let offset = first + (number - self.kept_pages.len() as u64) * stride(file) as u64;
        let size = size_of::<StoredPage>();
        let block = file.read_now(Block::new(stride(file))?, offset, size)?;
        let page: &StoredPage = bytemuck::from_bytes(&block[..size]);
        if page.checksum != page.checksum(offset) {
            return Err(Error::DamagedScratch { path: file.path().into() });
        }
        Ok(Page { start: page.start, entries: page.entries.to_vec() })
    }
}

/// A place in an index, with the page that it is on.
pub struct IndexCursor {
    page: Page,
    position: Position,
}

impl IndexCursor {
    /// The start of the segment that has `record`, or the end of the run.
    pub fn at(index: &Index, record: u64) -> Result<Self> {
        let page = index.page_with(record)?;
        let mut cursor = Self { position: page.start, page };
        while let Some(entry) = cursor.entry(index)?
            && cursor.position.record + u64::from(entry.records) <= record
        {
            cursor.pass(&entry);
        }
        Ok(cursor)
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// The stored bytes of the segment at this place if a cut before `record` divides it. If not,
    /// the range is empty.
    pub fn segment_around(&mut self, index: &Index, record: u64) -> Result<Range<u64>> {
        let divided = self.entry(index)?.filter(|_| self.position.record < record);
        let start = self.position.offset;
        Ok(start..start + divided.map_or(0, |entry| entry.stored_size.into()))
    }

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
