//! Takes the smallest records out of runs that are held, for an input that is nearly in order.

use std::sync::Arc;

use super::cut::{InMemory, Splitter};
use super::round::Merge;
use super::{Feeds, Merger};
use crate::Result;
use crate::pipeline::run::Run;
use crate::pipeline::stream::BoxedStream;

impl Merger {
    /// Gives `consume` all records of `runs` whose keys are no larger than `bound`'s, in order, and
    /// removes them. The runs are held.
    pub fn take_up_to(
        &self,
        runs: &mut Vec<Run>,
        bound: &[u8],
        consume: impl FnOnce(BoxedStream<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { spec, runtime, .. } = self;
        // A splitter from beyond the last run comes after all of its equals.
        let splitter = Splitter {
            compare: &|a, b| spec.compare(a, b),
            record: bound,
            run: runs.len(),
            position: 0,
        };
        let count = |(number, run): (usize, &Run)| {
            let records = run.held_records().expect("the runs are held");
            let mut slice = InMemory { records, record_size: spec.record_size };
            splitter.search(&mut slice, number, 0..run.amount.records, 0)
        };
        let mut counts: Vec<u64> =
            runtime.in_pool(|| runs.iter().enumerate().map(count).collect())?;
        // Under an inconsistent key the search may find nothing, and no room would be made.
        counts[0] = runs[0].amount.records;

        let shared: Vec<_> = runs.drain(..).map(Arc::new).collect();
        let taken = shared
            .iter()
            .cloned()
            .zip(counts.iter().map(|&count| spec.amount(0)..spec.amount(count)));
        let taken = taken.filter(|(_, records)| !records.end.is_empty()).collect();
        consume(Box::new(Merge::open(self.clone(), taken, &mut Feeds::default())?))?;

        for (run, count) in shared.into_iter().zip(counts) {
            let mut run = Arc::into_inner(run).expect("the merge has ended");
            run.drop_front(spec.amount(count));
            if !run.amount.is_empty() {
                runs.push(run);
            }
        }
        Ok(())
    }
}
