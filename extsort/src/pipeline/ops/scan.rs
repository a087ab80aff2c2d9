//! Reads inputs from first record to last, for a caller that wants their keys.

use std::sync::Arc;

use super::open::Operation;
use crate::io::Block;
use crate::pipeline::Settings;
use crate::pipeline::input::{InputReader, validate};
use crate::{Input, Layout, Report, Result, Source};

/// The bytes of records in a block. It is small, so that a sort of the keys can have the budget.
const BLOCK_SIZE: usize = 2 << 20;

/// The requests that a block is read in, so that several are in flight.
const REQUESTS: usize = 4;

/// Inputs that are open, and have yet to be read.
pub struct Scan<'a> {
    operation: Operation,
    sources: Vec<Source<'a>>,
}

impl<'a> Scan<'a> {
    /// Opens `inputs` as one sequence. Their records must have one size.
    pub fn open(settings: Settings, inputs: Vec<Input<'a>>) -> Result<Self> {
        let (operation, sources) = Operation::open(settings, Some(inputs))?;
        Ok(Self { operation, sources })
    }

    /// The layout of the records. It is reversed already if the sort is.
    pub fn layout(&self) -> Arc<dyn Layout> {
        self.operation.spec.layout.clone()
    }

    /// Gives `consume` the records, in blocks that the layout has accepted.
    pub fn for_each_block(self, mut consume: impl FnMut(&[u8]) -> Result<()>) -> Result<Report> {
        let Operation { spec, plan, runtime, meter, .. } = &self.operation;
        let size = (BLOCK_SIZE / spec.record_size).max(1) * spec.record_size;
        let request_size = plan.split.read_size.min(BLOCK_SIZE / REQUESTS);
        let mut block = Block::new(size + plan.split.chunk_slack)?;
        for source in self.sources {
            let name = source.name().to_owned();
            let mut reader = InputReader::open(source, spec, &runtime.io)?;
            while reader.has_more()? {
                let first = reader.next_record();
                let arrived = |size| meter.count_input(size);
                let place = reader.read(&mut block, 0, size, request_size, arrived)?;
                let records = &block[place];
                runtime.in_pool(|| validate(spec, &name, records, first))?;
                consume(records)?;
            }
        }
        Ok(self.operation.report())
    }
}
