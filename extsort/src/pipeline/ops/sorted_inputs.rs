//! The inputs of a merge, as runs.

use super::open::Operation;
use crate::pipeline::input::{Feed, InputReader, OrderCheck};
use crate::pipeline::merge::{Feeds, RunTable};
use crate::pipeline::run::Run;
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::Stream;
use crate::source::Body;
use crate::{Result, Source};

/// How the streams among the inputs are merged. A file of text counts as one.
#[derive(Clone, Copy, PartialEq)]
pub enum Streams {
    /// Read on the caller's thread, as the merge goes.
    AsTheyCome,
    /// Copied to scratch first, for a sink that needs the count of records or outlives the streams.
    Counted,
}

/// A table with a run for each of `sources`. The streams that it has not read go to `feeds`.
pub fn table<'a>(
    operation: &Operation,
    sources: Vec<Source<'a>>,
    streams: Streams,
    feeds: &mut Feeds<'a>,
) -> Result<RunTable> {
    let mut table = operation.run_table();
    operation.meter.report().runs = sources.len() as u64;
    for (number, source) in sources.into_iter().enumerate() {
        let spec = &operation.spec;
        if let (Body::File(file), None) = (&source.body, &spec.pairs) {
            let run = Run::input(file.clone(), spec);
            operation.meter.report().records += run.amount.records;
            table.runs.push(run);
        } else if streams == Streams::AsTheyCome {
            table.runs.push(Run::stream(number, &source, spec));
            feeds.insert(number, source);
        } else {
            let check = OrderCheck::new(source.name(), 0);
            let input = InputReader::open(source, spec, &operation.runtime.io)?;
            let feed = Feed::new(input, spec, operation.plan.split.text_read_size)?;
            table.copy(&mut Checked { operation, feed, check })?;
        }
    }
    Ok(table)
}

/// The records of a stream, which must be in order. Only a run writer pulls it, which takes all.
struct Checked<'a, 'b> {
    operation: &'a Operation,
    feed: Feed<'b>,
    check: OrderCheck,
}

impl Stream for Checked<'_, '_> {
    fn fill(&mut self, out: &mut [u8], _: u64) -> Result<Amount> {
        let Operation { spec, runtime, meter, .. } = self.operation;
        let filled = self.feed.read(spec, out)?;
        runtime.in_pool(|| self.check.verify(spec, &out[..filled.size()]))?;
        meter.report().records += filled.records;
        meter.count_input(filled.size())?;
        Ok(filled)
    }

    fn most(&self) -> Amount {
        Amount::UNKNOWN
    }
}
