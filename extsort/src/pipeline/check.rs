//! Checks of order: of whole inputs for the caller, and of a merge's inputs as they are read.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::chunk::{Chunk, Reader, validate};
use super::context::{Context, Settings};
use crate::{CheckReport, Error, Input, Phase, Result};

/// Reads `inputs` as one sequence, and reports on its order.
pub fn check(settings: Settings, inputs: Vec<Input<'_>>) -> Result<CheckReport> {
    let (context, sources) = Context::open(settings, Some(inputs))?;
    context.begin(Phase::Check, context.records);
    let len = context.plan.first_chunk_len.min(4 * context.plan.batch_len);
    let mut chunk = Chunk::new(&context, len)?;
    let mut tally = Tally::default();
    for source in sources {
        let mut reader = Reader::new(source)?;
        while reader.has_more()? {
            chunk.clear();
            chunk.read(&context, &mut reader)?;
            context.in_pool(context.plan.split_threads, || {
                chunk.validate(&context)?;
                tally.add(&context, chunk.records(), |record| crc32fast::hash(record).into());
                Ok(())
            })?;
        }
    }
    Ok(CheckReport { warnings: context.finish().warnings, ..tally.report })
}

#[derive(Default)]
struct Tally {
    report: CheckReport,
    /// Empty before the first record.
    previous: Vec<u8>,
}

impl Tally {
    /// Takes in the next records. Runs in the pool.
    fn add(&mut self, context: &Context, records: &[u8], checksum: impl Fn(&[u8]) -> u128 + Sync) {
        let size = context.record_size;
        let piece_size = context.piece_len() * size;
        let examine = |(i, piece): (usize, &[u8])| {
            let start = i * piece_size;
            let mut previous =
                if i == 0 { &self.previous[..] } else { &records[start - size..start] };
            let mut report = CheckReport::default();
            for record in piece.chunks_exact(size) {
                match (!previous.is_empty()).then(|| context.layout.compare(previous, record)) {
                    Some(Ordering::Equal) => report.duplicates += 1,
                    Some(Ordering::Greater) => {
                        report.unordered += 1;
                        report.first_unordered.get_or_insert(report.records);
                    }
                    _ => {}
                }
                report.records += 1;
                report.checksum += checksum(record);
                previous = record;
            }
            report
        };
        let pieces = records.par_chunks(piece_size).enumerate().map(examine);
        self.report = join(self.report.clone(), pieces.reduce(CheckReport::default, join));
        if let Some(last) = records.rchunks_exact(size).next() {
            last.clone_into(&mut self.previous);
        }
    }
}

fn join(a: CheckReport, b: CheckReport) -> CheckReport {
    CheckReport {
        records: a.records + b.records,
        duplicates: a.duplicates + b.duplicates,
        unordered: a.unordered + b.unordered,
        first_unordered: a.first_unordered.or(b.first_unordered.map(|n| a.records + n)),
        checksum: a.checksum.wrapping_add(b.checksum),
        ..a
    }
}

/// Refuses an input of a merge that is invalid or not sorted.
pub(super) struct InputCheck {
    path: PathBuf,
    first_record: u64,
    tally: Tally,
}

impl InputCheck {
    pub fn new(path: &Path, first_record: u64) -> Self {
        Self { path: path.into(), first_record, tally: Tally::default() }
    }

    /// Takes in the next records. Runs in the pool.
    pub fn verify(&mut self, context: &Context, records: &[u8]) -> Result<()> {
        validate(context, records, self.first_record + self.tally.report.records)
            .map_err(|reason| Error::invalid_input(&self.path, reason))?;
        self.tally.add(context, records, |_| 0);
        match self.tally.report.first_unordered {
            Some(n) => {
                Err(Error::Unsorted { path: self.path.clone(), record: self.first_record + n })
            }
            None => Ok(()),
        }
    }
}
