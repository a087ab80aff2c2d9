//! The inputs of a merge, as runs.

use super::open::Operation;
use crate::pipeline::input::{InputReader, OrderCheck};
use crate::pipeline::merge::{Feeds, RunTable};
use crate::pipeline::run::Run;
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::Stream;
use crate::source::Body;
use crate::{Result, Source};

/// How the streams among the inputs are merged.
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
        if let Body::File(file) = source.body {
            let run = Run::input(file, &operation.spec);
            operation.meter.report().records += run.amount.records;
            table.runs.push(run);
            continue;
        }
        let reader = InputReader::open(source, &operation.spec, &operation.runtime.io)?;
        if streams == Streams::AsTheyCome {
            table.runs.push(Run::stream(number, reader.name()));
            feeds.insert(number, reader);
        } else {
            let check = OrderCheck::new(reader.name(), 0);
            table.copy(&mut Checked { operation, reader, check })?;
        }
    }
    Ok(table)
}

/// The records of a stream, which must be in order.
struct Checked<'a, 'b> {
    operation: &'a Operation,
    reader: InputReader<'b>,
    check: OrderCheck,
}

impl Stream for Checked<'_, '_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let Operation { spec, runtime, meter, .. } = self.operation;
        let room = spec.amount(spec.amount_in(out.len()).records.min(most)).size();
        let filled = spec.amount_in(self.reader.read_stream(&mut out[..room])?);
        runtime.in_pool(|| self.check.verify(spec, &out[..filled.size()]))?;
        meter.report().records += filled.records;
        meter.count_input(filled.size())?;
        Ok(filled)
    }

    fn most(&self) -> Amount {
        Amount::UNKNOWN
    }
}
