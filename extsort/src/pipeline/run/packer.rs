//! Turns records into stored segments, and writes them.
//!
//! It goes in steps. The writer of one region of a run takes a segment at a time, so that the records
//! stay in its thread's cache. The writer of a whole run takes a batch, whose segments all threads share.

use super::codec::{Codec, Compressor, Effort};
use super::index::Entry;
use crate::Result;
use crate::amount::Amount;
use crate::io::Block;
use crate::parallel;
use crate::pipeline::runtime::{PageWriter, Runtime};
use crate::pipeline::sequence::Sequence;
use crate::pipeline::spec::{Spec, cut, cut_mut};
use crate::plan::WritePlan;

/// After a step in which nothing shrank, this many are stored without a try.
const STEPS_BETWEEN_TRIES: u32 = 15;

pub struct Packer {
    spec: Spec,
    plan: WritePlan,
    /// The threads that share each step. Without them, a step is one segment.
    runtime: Option<Runtime>,
    compressor: Compressor,
    /// The records of a step. If threads share it, there is as much again for their encoded segments.
    buffers: Block,
    steps_to_skip: u32,
    effort: Effort,
}

impl Packer {
    /// A packer for one thread of the pool.
    pub fn new(spec: &Spec, plan: WritePlan) -> Self {
        Self {
            spec: spec.clone(),
            plan,
            runtime: None,
            compressor: Compressor::new(spec),
            buffers: Block::default(),
            steps_to_skip: 0,
            effort: Effort::default(),
        }
    }

    /// Has the threads of `runtime` share each step from now on.
    pub fn share_with(&mut self, runtime: &Runtime) {
        self.runtime = Some(runtime.clone());
    }

    pub fn free_memory(&mut self) {
        self.buffers = Block::default();
    }

    /// Writes all of `records` to `pages`, and gives `index` the entry of each segment.
    pub fn write(
        &mut self,
        records: &mut dyn Sequence,
        pages: &mut PageWriter,
        is_space_short: bool,
        index: &mut dyn FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        let (room, step_size, least_room) = match self.runtime {
            None => (self.plan.batch_size, self.plan.segment_size, self.plan.segment_size),
            // A batch is written once it is half full, so writes stay large however well they shrink.
            Some(_) => {
                let room = self.plan.batch_for(records.most().bytes);
                (room, room, self.spec.largest_record().max(room.div_ceil(2)))
            }
        };
        let mut has_ended = false;
        while !has_ended {
            while pages.would_wait() && records.work_ahead() {}
            let effort = match is_space_short || pages.is_disk_the_limit() {
                true => Effort::Smallest,
                false => Effort::Fastest,
            };
            if std::mem::replace(&mut self.effort, effort) != effort {
                self.steps_to_skip = 0;
            }
            pages.append(room, |batch| {
                let mut filled = 0;
                while !has_ended && (filled == 0 || room - filled >= least_room) {
                    let out = &mut batch[filled..room.min(filled + step_size)];
                    let entries = self.step(records, out, step_size)?;
                    has_ended = entries.is_empty() || records.most().is_empty();
                    filled += entries.iter().map(|entry| entry.stored_size as usize).sum::<usize>();
                    entries.into_iter().try_for_each(&mut *index)?;
                }
                Ok(filled)
            })?;
        }
        Ok(())
    }

    /// Stores the next records at the start of `out`, which has at most `step_size` bytes.
    fn step(
        &mut self,
        records: &mut dyn Sequence,
        out: &mut [u8],
        step_size: usize,
    ) -> Result<Vec<Entry>> {
        let Self { spec, plan, runtime, compressor, buffers, steps_to_skip, effort } = self;
        if !plan.compresses || *steps_to_skip > 0 {
            *steps_to_skip = steps_to_skip.saturating_sub(1);
            let amount = records.fill(out, u64::MAX)?;
            let bare = &out[..amount.size()];
            return match runtime {
                _ if amount.is_empty() => Ok(Vec::new()),
                None => Ok(vec![Entry::new(spec.measure(bare, amount), Codec::Raw, bare)]),
                Some(runtime) => describe(spec, plan.segment_size, bare, Codec::Raw, runtime),
            };
        }
        let size = if runtime.is_some() { 2 * step_size } else { step_size };
        if buffers.len() < size {
            *buffers = Block::default();
            *buffers = Block::new(size)?;
        }
        let (gathered, staging) = buffers.split_at_mut(step_size);
        let (amount, bare) = records.lend_or_fill(&mut gathered[..out.len()])?;
        let entries = match runtime {
            _ if amount.is_empty() => Vec::new(),
            None => vec![pack(spec, compressor, *effort, bare, amount, out)],
            Some(runtime) => {
                pack_all(spec, plan.segment_size, *effort, bare, staging, out, runtime)?
            }
        };
        // The few records that end a run say nothing of the next.
        let is_telling = bare.len() >= plan.segment_size / 2;
        if is_telling && entries.iter().all(|entry| entry.codec() == Codec::Raw) {
            *steps_to_skip = STEPS_BETWEEN_TRIES;
        }
        Ok(entries)
    }
}

/// Stores one `segment` at the start of `out`, which is at least as long.
fn pack(
    spec: &Spec,
    compressor: &mut Compressor,
    effort: Effort,
    segment: &[u8],
    amount: Amount,
    out: &mut [u8],
) -> Entry {
    let (codec, size) = compressor.encode(segment, effort, out).unwrap_or_else(|| {
        out[..segment.len()].copy_from_slice(segment);
        (Codec::Raw, segment.len())
    });
    Entry::new(spec.measure(segment, amount), codec, &out[..size])
}

/// Stores the segments of `records` one after another in `out`. It and `staging` are at least as long.
///
/// A segment's place depends on the sizes of all before it. So each is first packed into a slot of
/// `staging`, and then copied.
fn pack_all(
    spec: &Spec,
    segment_size: usize,
    effort: Effort,
    records: &[u8],
    staging: &mut [u8],
    out: &mut [u8],
    runtime: &Runtime,
) -> Result<Vec<Entry>> {
    let amounts = spec.pieces(records, segment_size);
    let sizes = || amounts.iter().map(|amount| amount.size());
    let segments = cut(records, sizes());
    let mut slots = cut_mut(staging, sizes());
    let task_len = Compressor::segments_per_task(spec);
    runtime.in_pool(|| {
        let pack_task = |(task, slots): (usize, &mut [&mut [u8]])| {
            let mut compressor = Compressor::new(spec);
            let pack_one = |(number, slot): (usize, &mut &mut [u8])| {
                pack(spec, &mut compressor, effort, segments[number], amounts[number], slot)
            };
            (task * task_len..).zip(slots).map(pack_one).collect::<Vec<_>>()
        };
        let tasks = slots.chunks_mut(task_len).enumerate();
        let entries: Vec<_> = parallel::map(tasks, pack_task).flatten().collect();
        let places = cut_mut(out, entries.iter().map(|entry| entry.stored_size as usize));
        let copy = |(number, place): (usize, &mut [u8])| {
            place.copy_from_slice(&slots[number][..place.len()]);
        };
        parallel::for_each(places.into_iter().enumerate(), copy);
        Ok(entries)
    })
}

/// The entries of `records`, which somebody else stores: as they are, or as an output has them.
pub fn describe(
    spec: &Spec,
    segment_size: usize,
    records: &[u8],
    codec: Codec,
    runtime: &Runtime,
) -> Result<Vec<Entry>> {
    let amounts = spec.pieces(records, segment_size);
    let segments = cut(records, amounts.iter().map(|amount| amount.size()));
    let entry = |(number, segment): (usize, &[u8])| {
        let measure = spec.measure(segment, amounts[number]);
        match (codec, measure.amount.records) {
            (Codec::Output, 1) => Entry::in_output(measure, segment, spec.as_in_file(segment)),
            (Codec::Output, _) => {
                Entry::in_output(measure, segment, &spec.copy_as_in_file(segment, measure))
            }
            _ => Entry::new(measure, codec, segment),
        }
    };
    runtime.in_pool(|| Ok(parallel::map(segments.into_iter().enumerate(), entry).collect()))
}
