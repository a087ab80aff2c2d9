//! Writes a sorted chunk as regions: each thread gathers, compresses and writes a slice of its own,
//! a segment at a time, so that the records stay in its cache and no thread waits for another.

use std::ops::Range;

use super::codec::{Codec, Encoder};
use super::index::Entry;
use crate::Result;
use crate::io::Block;
use crate::pipeline::runtime::{Batches, PageWriter};
use crate::pipeline::spec::Spec;
use crate::pipeline::stream::Stream;
use crate::plan::WritePlan;

/// After a segment that did not shrink, this many are stored without a try.
const SEGMENTS_BETWEEN_TRIES: u32 = 15;

pub struct Region {
    /// Where it was written.
    pub bytes: Range<u64>,
    pub entries: Vec<Entry>,
    /// Its last writes, which may still be in flight.
    pub batches: Batches,
}

/// Writes all of `records` to `pages`.
pub fn write(
    spec: &Spec,
    plan: &WritePlan,
    records: &mut dyn Stream,
    mut pages: PageWriter,
) -> Result<Region> {
    let start = pages.end();
    let segment_size = plan.segment_size;
    let mut packer = SegmentPacker {
        encoder: Encoder::new(spec),
        compresses: plan.compresses,
        gathered: Block::new(segment_size)?,
        segments_to_skip: 0,
    };
    let mut entries = Vec::new();
    while !records.most().is_empty() {
        pages.append(plan.batch_size, |batch| {
            let mut filled = 0;
            while let Some(slot) = batch.get_mut(filled..filled + segment_size)
                && !records.most().is_empty()
            {
                let entry = packer.next_segment(records, slot)?;
                filled += entry.stored_size as usize;
                entries.push(entry);
            }
            Ok(filled)
        })?;
    }
    Ok(Region { bytes: start..pages.end(), entries, batches: pages.finish()? })
}

struct SegmentPacker<'a> {
    encoder: Encoder<'a>,
    compresses: bool,
    gathered: Block,
    segments_to_skip: u32,
}

impl SegmentPacker<'_> {
    /// Stores the next segment of `records` at the start of `slot`.
    fn next_segment(&mut self, records: &mut dyn Stream, slot: &mut [u8]) -> Result<Entry> {
        if !self.compresses || self.segments_to_skip > 0 {
            self.segments_to_skip = self.segments_to_skip.saturating_sub(1);
            let amount = records.fill(slot, u64::MAX)?;
            return Ok(Entry::new(amount, Codec::Raw, &slot[..amount.size()]));
        }
        let (amount, segment) = records.lend_or_fill(&mut self.gathered)?;
        let (codec, size) = self.encoder.encode(segment, slot).unwrap_or_else(|| {
            self.segments_to_skip = SEGMENTS_BETWEEN_TRIES;
            slot[..segment.len()].copy_from_slice(segment);
            (Codec::Raw, segment.len())
        });
        Ok(Entry::new(amount, codec, &slot[..size]))
    }
}
