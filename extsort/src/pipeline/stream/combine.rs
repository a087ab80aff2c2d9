//! Combines the equal keys of a stream of pairs, on the way out.
//!
//! A group's value may grow beyond any batch. Such a pair is handed on in pieces, and counts as a
//! record with its last.

use super::{BoxedStream, Stream};
use crate::io::Block;
use crate::pairs::{Combiner, HEADER_SIZE, Pair};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::{Amount, PairSpec};
use crate::{Error, Result};

pub struct Combining<'a> {
    inner: BoxedStream<'a>,
    runtime: Runtime,
    has_ended: bool,
    groups: Groups,
}

/// The part of a [`Combining`] that works in the pool.
struct Groups {
    spec: PairSpec,
    combiner: Box<dyn Combiner>,
    batch: Block,
    /// The pairs in `batch` that have not been taken.
    untaken: std::ops::Range<usize>,
    /// The first pair of the group that may go on. Empty if there is none.
    open: Vec<u8>,
    /// Whether that group has more pairs, which the combiner then has.
    has_several: bool,
    /// A finished pair that had no room, and how much of it has been handed on.
    waiting: Vec<u8>,
    handed_on: usize,
    pairs_in: u64,
    pairs_out: u64,
}

impl<'a> Combining<'a> {
    pub fn new(
        spec: &PairSpec,
        combiner: Box<dyn Combiner>,
        inner: BoxedStream<'a>,
        batch_size: usize,
        runtime: &Runtime,
    ) -> Result<Self> {
        let groups = Groups {
            spec: spec.clone(),
            combiner,
            batch: Block::new(inner.most().bytes.min(batch_size as u64) as usize)?,
            untaken: 0..0,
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
    /// Takes pairs from the batch, and puts the groups that they end into `out`, which has `filled`.
    fn combine(&mut self, out: &mut [u8], most: u64, filled: &mut Amount) -> Result<()> {
        while !self.untaken.is_empty() && self.waiting.is_empty() && filled.records < most {
            let next = Pair::first_in(&self.batch[self.untaken.clone()]);
            if self.open.is_empty() {
                next.append_to(&mut self.open);
            } else if self.spec.is_same_key(Pair::first_in(&self.open).key, next.key) {
                if !std::mem::replace(&mut self.has_several, true) {
                    self.combiner.start(Pair::first_in(&self.open))?;
                }
                self.combiner.add(next)?;
            } else {
                self.close(out, filled)?;
                continue;
            }
            self.untaken.start += next.size();
            self.pairs_in += 1;
        }
        Ok(())
    }

    /// Ends the open group. Its pair goes to `out`, or else waits.
    fn close(&mut self, out: &mut [u8], filled: &mut Amount) -> Result<()> {
        let pair = match std::mem::take(&mut self.has_several) {
            true => self.combiner.finish()?,
            false => Pair::first_in(&self.open),
        };
        if u32::try_from(pair.size() - HEADER_SIZE).is_err() {
            return Err(Error::overflow("the combined value of one key has more than 4 GiB"));
        }
        match out.get_mut(filled.size()..filled.size() + pair.size()) {
            Some(place) => *filled += Amount { records: 1, bytes: pair.write_to(place) as u64 },
            None => pair.append_to(&mut self.waiting),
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
            self.handed_on = 0;
        }
        Amount { records: is_done.into(), bytes: size as u64 }
    }
}

impl Stream for Combining<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let groups = &mut self.groups;
        let mut filled = Amount::default();
        while filled.records < most {
            if !groups.waiting.is_empty() {
                // It starts a batch, so that it is cut only if it is larger than one.
                if !filled.is_empty() {
                    break;
                }
                filled = groups.hand_on(out);
            } else if !groups.untaken.is_empty() {
                self.runtime.in_pool(|| groups.combine(out, most, &mut filled))?;
            } else if !self.has_ended {
                groups.untaken = 0..self.inner.fill(&mut groups.batch, u64::MAX)?.size();
                self.has_ended = groups.untaken.is_empty();
            } else if !groups.open.is_empty() {
                groups.close(out, &mut filled)?;
            } else {
                break;
            }
        }
        Ok(filled)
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
        let untaken = crate::pairs::pairs(&groups.batch[groups.untaken.clone()]).count() as u64;
        let share = (groups.pairs_out + 1) as f64 / (groups.pairs_in + 1) as f64;
        let unseen = ((untaken + self.inner.estimate()?) as f64 * share) as u64;
        Ok(unseen + u64::from(!groups.open.is_empty()) + u64::from(!groups.waiting.is_empty()))
    }

    fn skip_rest(&mut self) -> Result<()> {
        self.inner.skip_rest()
    }
}
