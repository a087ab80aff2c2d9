//! Combines the equal keys of a sequence of pairs, on the way out.
//!
//! The threads combine the pieces of a batch, and copy out the groups that lie within one. One thread
//! takes the rest in order: groups that may go on in the next piece, and those that grow.
//!
//! A group's value may grow beyond any batch. Such a pair is handed on in parts, and counts as a
//! record with its last.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::groups::{Combined, combine_pieces};
use super::{BoxedSequence, Sequence};
use crate::amount::Amount;
use crate::io::Block;
use crate::pairs::{Combine, Combiner, Form, HEADER_SIZE, Pair};
use crate::parallel;
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::{PairSpec, Spec, TASK_SIZE};
use crate::{Error, Result};

/// The pieces of a batch for each thread, so that all end at about the same time.
const PIECES_PER_THREAD: usize = 2;

pub struct Combining<'a> {
    inner: BoxedSequence<'a>,
    runtime: Runtime,
    has_ended: bool,
    groups: Groups,
}

/// The part of a [`Combining`] that works in the pool.
struct Groups {
    spec: Spec,
    pairs: PairSpec,
    combine: Arc<dyn Combine>,
    combiner: Box<dyn Combiner>,
    form: Form,
    batch: Block,
    /// The pairs in `batch` that have not been taken, in order.
    untaken: VecDeque<Span>,
    /// The first pair of the group that may go on. Empty if there is none.
    open: Vec<u8>,
    /// Whether that group has more pairs, which the combiner then has.
    has_several: bool,
    /// A finished pair that had no room, and how much of it has been handed on or left out.
    waiting: Vec<u8>,
    handed_on: usize,
    pairs_in: u64,
    pairs_out: u64,
}

/// Consecutive pairs of the batch.
struct Span {
    bytes: Range<usize>,
    records: u64,
    /// If each is a whole group, their size as they are handed on.
    finished_size: Option<usize>,
}

impl<'a> Combining<'a> {
    pub fn new(
        spec: &Spec,
        combine: Arc<dyn Combine>,
        inner: BoxedSequence<'a>,
        batch_size: usize,
        runtime: &Runtime,
    ) -> Result<Self> {
        let groups = Groups {
            spec: spec.clone(),
            pairs: spec.pairs.clone().expect("only pairs are combined"),
            combiner: combine.combiner(),
            combine,
            form: Form::Whole,
            batch: Block::new(inner.most().bytes.min(batch_size as u64) as usize)?,
            untaken: VecDeque::new(),
            open: Vec::new(),
            has_several: false,
            waiting: Vec::new(),
            handed_on: 0,
            pairs_in: 0,
            pairs_out: 0,
        };
        Ok(Self { inner, runtime: runtime.clone(), has_ended: false, groups })
    }
}

impl Groups {
    /// Takes in a new batch of this `amount`, and combines what the threads can on their own.
    fn begin_batch(&mut self, amount: Amount) -> Result<()> {
        self.pairs_in += amount.records;
        // A group beyond a limit is not combined, or its error would depend on the size of a batch.
        if self.spec.limit.is_some() {
            let (bytes, records) = (0..amount.size(), amount.records);
            self.untaken.push_back(Span { bytes, records, finished_size: None });
            return Ok(());
        }
        let even = amount.size().div_ceil(PIECES_PER_THREAD * parallel::threads());
        let piece_size = even.min(TASK_SIZE).min(self.spec.largest_record());
        let batch = &mut self.batch[..amount.size()];
        let pieces = self.spec.pieces(batch, piece_size);
        let order = &self.pairs.order;
        let combined = combine_pieces(order, &*self.combine, batch, &pieces)?;

        let mut spans = Vec::new();
        let mut start = 0;
        for (piece, Combined { kept, finished }) in pieces.iter().zip(combined) {
            let span = |pairs: Range<Amount>, finished_size| Span {
                bytes: start + pairs.start.size()..start + pairs.end.size(),
                records: (pairs.end - pairs.start).records,
                finished_size,
            };
            spans.push(span(Amount::default()..finished.start, None));
            spans.push(span(finished.clone(), Some(0)));
            spans.push(span(finished.end..kept, None));
            start += piece.size();
        }
        spans.retain(|span| span.records > 0);
        let measure = |Span { bytes, records, finished_size }: &mut Span| {
            if let Some(size) = finished_size {
                *size =
                    bytes.len() - self.form.skipped_in(&batch[bytes.clone()], *records) as usize;
            }
        };
        parallel::for_each(&mut spans, measure);
        self.untaken = spans.into();
        Ok(())
    }

    /// Takes pairs from the batch, and puts the groups that they end into `out`, which has `filled`.
    /// Returns whether it has room for more.
    fn take(&mut self, out: &mut [u8], most: u64, filled: &mut Amount) -> Result<bool> {
        // Where each finished span is in the batch, and where it goes.
        let mut copies = Vec::new();
        let mut has_room = true;
        while self.waiting.is_empty()
            && filled.records < most
            && let Some(span) = self.untaken.front_mut()
        {
            match span.finished_size {
                None => self.take_one_by_one(out, most, filled)?,
                Some(_) if !self.open.is_empty() => self.close(out, filled)?,
                Some(size) if size > out.len() || span.records > most - filled.records => {
                    span.finished_size = None;
                }
                Some(size) if size > out.len() - filled.size() => {
                    has_room = false;
                    break;
                }
                Some(size) => {
                    copies.push((span.bytes.clone(), filled.size()..filled.size() + size));
                    *filled += Amount { records: span.records, bytes: size as u64 };
                    self.pairs_out += span.records;
                    self.untaken.pop_front();
                }
            }
        }
        let (mut rest, mut passed) = (out, 0);
        let place = |(from, to): (Range<usize>, Range<usize>)| {
            let up_to_end = rest.split_off_mut(..to.end - passed).expect("the places are in order");
            passed = to.end;
            let start = up_to_end.len() - to.len();
            (&self.batch[from], &mut up_to_end[start..])
        };
        parallel::for_each(copies.into_iter().map(place), |(from, to)| self.form.copy(from, to));
        Ok(has_room)
    }

    /// The same for the first span, on this thread.
    fn take_one_by_one(&mut self, out: &mut [u8], most: u64, filled: &mut Amount) -> Result<()> {
        let mut span = self.untaken.pop_front().expect("there is a span");
        while span.records > 0 && self.waiting.is_empty() && filled.records < most {
            let next = Pair::first_in(&self.batch[span.bytes.clone()]);
            if self.open.is_empty() {
                next.append_to(&mut self.open);
            } else if self.pairs.order.is_same_key(Pair::first_in(&self.open).key, next.key) {
                if !std::mem::replace(&mut self.has_several, true) {
                    self.combiner.start(Pair::first_in(&self.open))?;
                }
                self.combiner.add(next)?;
            } else {
                self.close(out, filled)?;
                continue;
            }
            span.bytes.start += next.size();
            span.records -= 1;
        }
        if span.records > 0 {
            self.untaken.push_front(span);
        }
        Ok(())
    }

    /// Ends the open group. Its pair goes to `out`, or else waits.
    fn close(&mut self, out: &mut [u8], filled: &mut Amount) -> Result<()> {
        let first = Pair::first_in(&self.open);
        let pair = match std::mem::take(&mut self.has_several) {
            true => self.pairs.order.finish_group(first.key, &mut *self.combiner)?,
            false => first,
        };
        if u32::try_from(pair.size() - HEADER_SIZE).is_err() {
            return Err(Error::overflow("the combined value of one key has more than 4 GiB"));
        } else if self.pairs.decoder.is_some() && pair.size() > self.pairs.cap.pair_size() {
            // A record of a file must fit a batch, whatever it has been through.
            let refusal = self.pairs.cap.refuse_pair(self.pairs_out, pair.size());
            return Err(Error::overflow(format!("once it is combined, {refusal}")));
        }
        match out.get_mut(filled.size()..filled.size() + pair.size()) {
            Some(place) => {
                pair.write_to(place);
                *filled += Amount::one(self.form.apply(place));
            }
            None => {
                pair.append_to(&mut self.waiting);
                let (kept, _) = self.form.kept_of_first(&self.waiting);
                self.waiting.truncate(kept.end);
                self.handed_on = kept.start;
            }
        }
        self.open.clear();
        self.pairs_out += 1;
        Ok(())
    }

    /// Hands on as much of the waiting pair as `out` has room for.
    fn hand_on(&mut self, out: &mut [u8]) -> Amount {
        let rest = &self.waiting[self.handed_on..];
        let size = rest.len().min(out.len());
        out[..size].copy_from_slice(&rest[..size]);
        self.handed_on += size;
        let is_done = self.handed_on == self.waiting.len();
        if is_done {
            self.waiting = Vec::new();
        }
        Amount { records: is_done.into(), bytes: size as u64 }
    }
}

impl Sequence for Combining<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let groups = &mut self.groups;
        let mut filled = Amount::default();
        while filled.records < most {
            if !groups.waiting.is_empty() {
                // It starts a batch, so that it is cut only if it is larger than one.
                if !filled.is_empty() {
                    break;
                }
                filled += groups.hand_on(out);
            } else if !groups.untaken.is_empty() {
                if !self.runtime.in_pool(|| groups.take(out, most, &mut filled))? {
                    break;
                }
            } else if !self.has_ended {
                let amount = self.inner.fill(&mut groups.batch, u64::MAX)?;
                self.has_ended = amount.is_empty();
                if !self.has_ended {
                    self.runtime.in_pool(|| groups.begin_batch(amount))?;
                }
            } else if !groups.open.is_empty() {
                groups.close(out, &mut filled)?;
            } else {
                break;
            }
        }
        Ok(filled)
    }

    fn take_form(&mut self, form: Form) -> bool {
        self.groups.form = form;
        true
    }

    /// Its bytes bound the size of a pair only if combining does not make it grow.
    fn most(&self) -> Amount {
        let groups = &self.groups;
        let bytes = (groups.batch.len() + groups.open.len() + groups.waiting.len()) as u64;
        let mut most = self.inner.most();
        most += Amount { records: bytes / HEADER_SIZE as u64, bytes };
        most
    }

    /// Expects the pairs to come to combine as those so far did.
    fn estimate(&mut self) -> Result<u64> {
        let groups = &self.groups;
        let untaken: u64 = groups.untaken.iter().map(|span| span.records).sum();
        let share = (groups.pairs_out + untaken + 1) as f64 / (groups.pairs_in + 1) as f64;
        let unseen = (self.inner.estimate()? as f64 * share) as u64;
        let begun = u64::from(!groups.open.is_empty()) + u64::from(!groups.waiting.is_empty());
        Ok(unseen + untaken + begun)
    }

    fn skip_rest(&mut self) -> Result<()> {
        self.inner.skip_rest()
    }
}
