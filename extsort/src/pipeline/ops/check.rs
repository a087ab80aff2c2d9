//! Checks the order of whole inputs.

use super::open::Operation;
use crate::io::Block;
use crate::pipeline::Settings;
use crate::pipeline::input::{InputReader, OrderCounter, validate};
use crate::{CheckReport, Input, Phase, Result};

/// The batches that are read at once: enough to keep several requests in flight.
const BATCHES: usize = 4;

/// Reads `inputs` as one sequence, and reports on its order.
pub fn check(settings: Settings, inputs: Vec<Input<'_>>) -> Result<CheckReport> {
    scan(settings, inputs, Until::End)
}

/// Reads `inputs` as one sequence, up to the first record that is out of order.
pub fn is_sorted(settings: Settings, inputs: Vec<Input<'_>>) -> Result<bool> {
    Ok(scan(settings, inputs, Until::Disorder)?.is_sorted())
}

#[derive(Clone, Copy, PartialEq)]
enum Until {
    End,
    Disorder,
}

fn scan(settings: Settings, inputs: Vec<Input<'_>>, until: Until) -> Result<CheckReport> {
    let (operation, sources) = Operation::open(settings, Some(inputs))?;
    let Operation { spec, plan, runtime, meter, .. } = &operation;
    meter.begin(Phase::Check, operation.input_size);
    let capacity = plan.split.whole_size.min(BATCHES * plan.write.batch_size);
    let capacity =
        plan.split.input_size.map_or(capacity, |size| size.min(capacity as u64) as usize);
    let mut block = Block::new(capacity + plan.split.chunk_slack)?;
    // Reads that start small find early disorder at once, even in a slow pipe.
    let mut size = if until == Until::Disorder { spec.record_size } else { capacity };
    let sums = until == Until::End;
    let mut counter = OrderCounter::default();
    for source in sources {
        let name = source.name().to_owned();
        let mut reader = InputReader::open(source, spec, &runtime.io)?;
        if spec.pairs.is_some() {
            let mut reader = reader.into_pairs(operation.decoding())?;
            while sums || counter.report.is_sorted() {
                let position = reader.position();
                let portions = std::mem::take(reader.ready()?);
                meter.count_input((reader.position() - position) as usize)?;
                let pieces: Vec<_> = portions.iter().map(|portion| portion.bytes()).collect();
                if pieces.is_empty() {
                    break;
                }
                runtime.in_pool(|| {
                    counter.add_pieces(spec, &pieces, sums);
                    Ok(())
                })?;
            }
            continue;
        }
        while (sums || counter.report.is_sorted()) && reader.has_more()? {
            let first = reader.next_record();
            let arrived = |size| meter.count_input(size);
            let place = reader.read(&mut block, 0, size, plan.split.read_size, arrived)?;
            runtime.in_pool(|| {
                validate(spec, &name, &block[place.clone()], first)?;
                counter.add(spec, &block[place], sums);
                Ok(())
            })?;
            size = capacity.min(2 * size);
        }
    }
    Ok(CheckReport { warnings: operation.report().warnings, ..counter.report })
}
