//! The inputs of a merge, as runs.

use super::open::Operation;
use crate::amount::Amount;
use crate::pipeline::input::{InputReader, OrderCheck, StreamReader};
use crate::pipeline::merge::{RunTable, Streams};
use crate::pipeline::run::Run;
use crate::pipeline::sequence::Sequence;
use crate::source::{Body, SourceFile};
use crate::{Result, Source};

/// What a sink needs of the inputs of a merge before its first record.
#[derive(Clone, Copy, PartialEq)]
pub enum Readiness {
    /// Nothing. Streams are read on the caller's thread, as the merge goes.
    None,
    /// That no stream is left, since the sink outlives them. They are copied to scratch.
    Detached,
    /// That, and the count of their records.
    Counted,
}

/// A table with a run for each of `sources`. The streams that it has not read go to `streams`.
pub fn table<'a>(
    operation: &Operation,
    sources: Vec<Source<'a>>,
    readiness: Readiness,
    streams: &mut Streams<'a>,
) -> Result<RunTable> {
    let spec = &operation.spec;
    let mut table = operation.run_table();
    operation.meter.report().runs = sources.len() as u64;
    let mut unknown_files = Vec::new();
    for (number, mut source) in sources.into_iter().enumerate() {
        if let Body::File(file) = &source.body {
            let run = Run::input(file.clone(), spec);
            match run.amount.known() {
                Some(amount) => operation.meter.report().records += amount.records,
                None => unknown_files.push((number, file.clone())),
            }
            table.runs.push(run);
        } else if let Some(batches) = source.batches.take_if(|_| readiness != Readiness::Counted) {
            table.runs.push(Run::batches(number, source.name(), batches, spec));
        } else if readiness == Readiness::None {
            table.runs.push(Run::stream(number, &source, spec));
            streams.insert(number, source);
        } else {
            let check = OrderCheck::new(source.name(), 0);
            let reader = StreamReader::open(source, operation.decoding())?;
            table.copy(&mut Checked { operation, reader, check })?;
        }
    }

    // Until a file of pairs has been read, it needs buffers for the largest pair that there may be.
    // Where those do not fit, one more read of the file costs less than a pass through scratch.
    let most_unknown = table.fan_in();
    while let Some((number, file)) = unknown_files.pop() {
        if readiness != Readiness::Counted && unknown_files.len() < most_unknown && table.fits() {
            break;
        }
        table.runs[number] = survey(operation, file)?;
    }
    Ok(table)
}

/// Reads a file of pairs, to learn their amount and the size of the largest.
fn survey(operation: &Operation, file: SourceFile) -> Result<Run> {
    let mut reader = InputReader::pairs_of(&file, operation.decoding())?;
    let mut largest = 0;
    loop {
        let position = reader.position();
        let ready = reader.ready()?.drain(..).map(|portion| portion.largest_pair());
        let Some(size) = ready.max() else { break };
        largest = largest.max(size as u64);
        operation.meter.count_input((reader.position() - position) as usize)?;
    }
    Ok(Run::surveyed_input(file, reader.pairs(), largest))
}

/// The records of a stream, which must be in order. Only a run writer pulls it, which takes all.
struct Checked<'a, 'b> {
    operation: &'a Operation,
    reader: StreamReader<'b>,
    check: OrderCheck,
}

impl Sequence for Checked<'_, '_> {
    fn fill(&mut self, out: &mut [u8], _: u64) -> Result<Amount> {
        let Operation { spec, runtime, meter, .. } = self.operation;
        let filled = self.reader.read(spec, out)?;
        runtime.in_pool(|| self.check.verify(spec, &out[..filled.size()]))?;
        meter.report().records += filled.records;
        meter.count_input(filled.size())?;
        Ok(filled)
    }

    fn most(&self) -> Amount {
        Amount::UNKNOWN
    }
}
