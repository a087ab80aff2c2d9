//! The inputs of a merge, as runs.

use super::open::Operation;
use crate::pipeline::input::{InputReader, OrderCheck};
use crate::pipeline::merge::RunTable;
use crate::pipeline::run::Run;
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::Stream;
use crate::source::Body;
use crate::{Result, Source};

/// A table with a run for each of `sources`. A stream is copied to scratch.
pub fn table(operation: &Operation, sources: Vec<Source<'_>>) -> Result<RunTable> {
    let mut table = operation.run_table();
    operation.meter.report().runs = sources.len() as u64;
    for source in sources {
        if let Body::File(file) = source.body {
            let run = Run::input(file, &operation.spec);
            operation.meter.report().records += run.amount.records;
            table.push(run);
        } else {
            let check = OrderCheck::new(source.name(), 0);
            let reader = InputReader::open(source, &operation.spec, &operation.runtime.io)?;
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
        self.operation.spec.amount(u64::MAX)
    }
}
