//! Sequences: records in order, pulled a batch at a time: what every sink and every run writer consumes.

mod combine;
mod combine_early;
mod fold;
mod groups;
mod limit;
mod observed;
mod partial;

use self::combine::Combining;
use self::combine_early::CombiningEarly;
use self::fold::Folding;
use self::limit::Limited;
pub(super) use self::observed::Observed;
use self::partial::PartialFolding;
use super::runtime::Runtime;
use super::spec::Spec;
use crate::Result;
use crate::amount::Amount;
use crate::pairs::Form;

/// A gather, a merge, or a fold or a limit of either.
pub(super) trait Sequence {
    /// Puts the next records at the start of `out`, but no more than `most`. There must be room for
    /// one. It may leave room, and gives none only at the end.
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount>;

    /// The next records: where they lie if they are in order in memory, or else in `buffer`.
    fn lend_or_fill<'a>(&'a mut self, buffer: &'a mut [u8]) -> Result<(Amount, &'a [u8])> {
        let amount = self.fill(buffer, u64::MAX)?;
        Ok((amount, &buffer[..amount.size()]))
    }

    /// Takes all records as `count` even slices, if they can be had in any order, and if none has more
    /// than `largest` bytes. Each slice works on the thread that pulls it, which must be of the pool.
    fn divide(&mut self, count: usize, largest: usize) -> Result<Option<Vec<Slice<'_>>>> {
        let _ = (count, largest);
        Ok(None)
    }

    /// Does a little of the work for later records, while their writer waits for the disk. Returns
    /// whether there was any.
    fn work_ahead(&mut self) -> bool {
        false
    }

    /// Asks for pairs in this form from now on, which spares a sink a pass over them. Returns whether
    /// they will come so.
    fn take_form(&mut self, form: Form) -> bool {
        let _ = form;
        false
    }

    /// The most that is to come. If the result [has a known length](Spec::has_known_length), exactly so
    /// much does.
    fn most(&self) -> Amount;

    /// What an output has of a slice that was [divided](Self::divide) off a chunk.
    fn in_output(&self) -> Amount {
        self.most()
    }

    /// The records that are likely to come.
    fn estimate(&mut self) -> Result<u64> {
        Ok(self.most().records)
    }

    /// Called when the limit is reached, after which no record is asked for. It checks whatever
    /// could still make the result wrong.
    fn skip_rest(&mut self) -> Result<()> {
        Ok(())
    }
}

pub(super) type BoxedSequence<'a> = Box<dyn Sequence + Send + 'a>;

/// Some consecutive records of a sequence, for another thread to pull.
pub(super) type Slice<'a> = BoxedSequence<'a>;

/// Applies a sort's fold and its limit to sequences.
#[derive(Clone)]
pub(super) struct Reducer {
    pub spec: Spec,
    /// The bytes that are folded at once.
    pub batch_size: usize,
    /// Whether a fold that is not associative may fold some records early.
    pub folds_partly: bool,
}

impl Reducer {
    /// Reduces all the records of a sort to its result.
    pub fn reduce<'a>(
        &self,
        mut records: BoxedSequence<'a>,
        runtime: &Runtime,
    ) -> Result<BoxedSequence<'a>> {
        if let Some(fold) = &self.spec.fold {
            records = Box::new(Folding::new(self, fold.clone(), records, runtime));
        }
        if let Some(combine) = self.spec.pairs.as_ref().and_then(|pairs| pairs.combine.clone()) {
            records =
                Box::new(Combining::new(&self.spec, combine, records, self.batch_size, runtime)?);
        }
        Ok(match self.spec.limit {
            Some(limit) => Box::new(Limited::new(records, limit, &self.spec)),
            None => records,
        })
    }

    /// Reduces some of the records ahead of the rest, as far as that cannot change the result.
    pub fn reduce_early<'a>(
        &self,
        inner: BoxedSequence<'a>,
        runtime: &Runtime,
    ) -> Result<BoxedSequence<'a>> {
        let spec = self.spec.clone();
        let runtime = runtime.clone();
        if let Some(combine) = spec.pairs.as_ref().and_then(|pairs| pairs.combine.clone()) {
            return Ok(Box::new(CombiningEarly { inner, spec, combine, runtime }));
        }
        match spec.fold.clone().filter(|fold| !fold.is_associative()) {
            None => self.reduce(inner, &runtime),
            Some(fold) if self.folds_partly => {
                Ok(Box::new(PartialFolding { inner, spec, fold, runtime }))
            }
            Some(_) => Ok(inner),
        }
    }
}
