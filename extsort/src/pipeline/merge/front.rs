//! Takes the smallest records out of runs that are held, for an input that is nearly in order.

use std::sync::Arc;

use super::round::Merge;
use super::{Merger, Streams};
use crate::Result;
use crate::amount::Amount;
use crate::cut::Splitter;
use crate::pipeline::run::{Run, RunProbe};
use crate::pipeline::sequence::BoxedSequence;

impl Merger {
    /// Gives `consume` all records of `runs` whose keys are no larger than `bound`'s, in order, and
    /// removes them. The runs are held.
    pub fn take_up_to(
        &self,
        runs: &mut Vec<Run>,
        bound: &[u8],
        consume: impl FnOnce(BoxedSequence<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { spec, runtime, .. } = self;
        // A splitter from beyond the last run comes after all of its equals.
        let splitter = Splitter {
            compare: &|a, b| spec.compare(a, b),
            record: bound,
            run: runs.len(),
            position: 0,
        };
        let front = |(number, run): (usize, &Run)| {
            let mut probe = RunProbe::new(run, spec);
            let count = splitter.search(&mut probe, number, 0..run.amount.records, 0)?;
            Ok(probe.measure_before(count)?.amount)
        };
        // All of the first is taken. Under an inconsistent key a search might find nothing, and no room
        // would be made.
        let later = || runs.iter().enumerate().skip(1).map(front).collect();
        let mut fronts: Vec<Amount> = runtime.in_pool(later)?;
        fronts.insert(0, runs[0].amount);

        let shared: Vec<_> = runs.drain(..).map(Arc::new).collect();
        let taken = shared.iter().cloned().zip(fronts.iter().map(|&end| Amount::default()..end));
        let taken = taken.filter(|(_, records)| !records.end.is_empty()).collect();
        consume(Box::new(Merge::open(self.clone(), taken, 0, &mut Streams::default())?))?;

        for (run, front) in shared.into_iter().zip(fronts) {
            let mut run = Arc::into_inner(run).expect("the merge has ended");
            run.drop_front(front);
            if !run.amount.is_empty() {
                runs.push(run);
            }
        }
        Ok(())
    }
}
