//! The checksums that find damage to scratch before a record of it is used.
//!
//! Each segment of a run has a CRC-32, seeded with its place, so that data that landed in the wrong
//! place fails too. The CRCs form pages. A run keeps its last page in memory; any others are in
//! scratch ahead of its records, so that memory does not grow with the run. Damage to those pages
//! shows as a mismatch as well.

use crc32fast::Hasher;
use rayon::prelude::*;

use super::context::Context;
use super::writer::page_size;
use crate::io::{Block, Extent, File};
use crate::{Error, Result};

pub(super) struct Checksums {
    /// Where the full pages start in the file.
    table: u64,
    full_pages: u64,
    last_page: Vec<u32>,
    /// While writing: the segment that the last batch left unfinished, and its size so far.
    unfinished: (u32, usize),
    /// While reading: the full page that was loaded last, and its number.
    loaded: Option<(u64, Vec<u32>)>,
}

fn segment_size(context: &Context) -> usize {
    context.plan.segment_len * context.record_size
}

/// The room that a page of checksums has in the file.
fn stride(context: &Context) -> u64 {
    (4 * context.plan.checksums_per_page).next_multiple_of(page_size(context)) as u64
}

fn crc(seed: u32, bytes: &[u8]) -> u32 {
    let mut hasher = Hasher::new_with_initial(seed);
    hasher.update(bytes);
    hasher.finalize()
}

impl Checksums {
    pub fn new(table: u64) -> Self {
        Self { table, full_pages: 0, last_page: Vec::new(), unfinished: (0, 0), loaded: None }
    }

    /// The room that a run of up to `records` needs for its table.
    pub fn table_size(context: &Context, records: u64) -> u64 {
        let segments = records.div_ceil(context.plan.segment_len as u64);
        segments.saturating_sub(1) / context.plan.checksums_per_page as u64 * stride(context)
    }

    fn seed(&self, segment: u64) -> u32 {
        crc32fast::hash(bytemuck::bytes_of(&[self.table, segment]))
    }

    /// Takes in the next records of the run. Runs in the pool.
    pub fn append(&mut self, context: &Context, file: &File, records: &[u8]) -> Result<()> {
        let size = segment_size(context);
        let (so_far, filled) = self.unfinished;
        let (completion, rest) = records.split_at(records.len().min((size - filled) % size));
        if !completion.is_empty() {
            self.unfinished = (crc(so_far, completion), filled + completion.len());
            if self.unfinished.1 == size {
                self.finish_segment(context, file)?;
            }
        }
        let first =
            self.full_pages * context.plan.checksums_per_page as u64 + self.last_page.len() as u64;
        let segments = rest.par_chunks(size).enumerate();
        let sums: Vec<_> = segments
            .map(|(i, bytes)| (crc(self.seed(first + i as u64), bytes), bytes.len()))
            .collect();
        for sum in sums {
            self.unfinished = sum;
            if sum.1 == size {
                self.finish_segment(context, file)?;
            }
        }
        Ok(())
    }

    /// Ends the current segment, however short it is.
    pub fn finish_segment(&mut self, context: &Context, file: &File) -> Result<()> {
        let (sum, 1..) = std::mem::take(&mut self.unfinished) else { return Ok(()) };
        if self.last_page.len() == context.plan.checksums_per_page {
            let mut page = Block::new(stride(context) as usize)?;
            page[..4 * self.last_page.len()].copy_from_slice(bytemuck::cast_slice(&self.last_page));
            file.write(page, self.table + self.full_pages * stride(context))?.wait()?;
            self.full_pages += 1;
            self.last_page.clear();
        }
        self.last_page.push(sum);
        Ok(())
    }

    /// Checks `records`, which start at record `first`, the first of a segment. Runs in the pool.
    pub fn verify(
        &mut self,
        context: &Context,
        file: &File,
        first: u64,
        records: &[u8],
    ) -> Result<()> {
        let first = first / context.plan.segment_len as u64;
        let segments = records.par_chunks(segment_size(context)).enumerate();
        let sums: Vec<_> =
            segments.map(|(i, bytes)| crc(self.seed(first + i as u64), bytes)).collect();
        for (segment, sum) in (first..).zip(sums) {
            if sum != self.expected(context, file, segment)? {
                return Err(Error::DamagedScratch { path: file.path().into() });
            }
        }
        Ok(())
    }

    fn expected(&mut self, context: &Context, file: &File, segment: u64) -> Result<u32> {
        let per_page = context.plan.checksums_per_page as u64;
        let (page, at) = (segment / per_page, (segment % per_page) as usize);
        if page == self.full_pages {
            return Ok(self.last_page[at]);
        }
        let loaded = match self.loaded.take() {
            Some(loaded) if loaded.0 == page => loaded,
            _ => {
                let start = self.table + page * stride(context);
                let extent = Extent {
                    file: file.clone(),
                    stored: start..start + 4 * per_page,
                    tail: vec![],
                };
                let bytes = extent.read_to_vec(0..4 * per_page)?;
                (page, bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect())
            }
        };
        Ok(self.loaded.insert(loaded).1[at])
    }
}
