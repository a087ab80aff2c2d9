//! Records in order, pulled a batch at a time: what every sink and every run writer consumes.

mod fold;
mod limit;
mod partial;

use self::fold::Folding;
use self::limit::Limited;
use self::partial::PartialFolding;
use super::runtime::Runtime;
use super::spec::{Amount, Spec};
use crate::Result;

/// A gather, a merge, or a fold or a limit of either.
pub(super) trait Stream {
    /// Puts the next records at the start of `out`, but no more than `most`. There must be room for
    /// one. It may leave room, and gives none only at the end.
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount>;

    /// The most that is to come. Without a fold, exactly so much does.
    fn most(&self) -> Amount;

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

pub(super) type BoxedStream<'a> = Box<dyn Stream + 'a>;

/// Applies a sort's fold and its limit to streams.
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
    pub fn reduce<'a>(&self, mut records: BoxedStream<'a>, runtime: &Runtime) -> BoxedStream<'a> {
        if let Some(fold) = &self.spec.fold {
            records = Box::new(Folding::new(self, fold.clone(), records, runtime));
        }
        match self.spec.limit {
            Some(limit) => Box::new(Limited::new(records, self.spec.amount(limit))),
            None => records,
        }
    }

    /// Reduces some of the records ahead of the rest, as far as that cannot change the result.
    pub fn reduce_early<'a>(&self, records: BoxedStream<'a>, runtime: &Runtime) -> BoxedStream<'a> {
        match self.spec.fold.clone().filter(|fold| !fold.is_associative()) {
            None => self.reduce(records, runtime),
            Some(fold) if self.folds_partly => Box::new(PartialFolding {
                inner: records,
                spec: self.spec.clone(),
                fold,
                runtime: runtime.clone(),
            }),
            Some(_) => records,
        }
    }
}
