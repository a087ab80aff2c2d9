//! Writes a run: cuts each batch of records into segments, and indexes them.

use rayon::prelude::*;

use super::index::{Entry, Index};
use super::{Place, Run, Scratch, Stored};
use crate::Result;
use crate::pipeline::runtime::{Batches, PageWriter, Runtime, Stripes};
use crate::pipeline::spec::{Amount, Spec};
use crate::pipeline::stream::Stream;
use crate::plan::WritePlan;

pub struct RunWriter {
    spec: Spec,
    plan: WritePlan,
    stripes: Stripes,
    pages: PageWriter,
    index: Index,
    amount: Amount,
}

impl RunWriter {
    /// A run that starts where `pages` does, in `stripes`.
    pub fn new(spec: &Spec, plan: WritePlan, stripes: Stripes, pages: PageWriter) -> Self {
        let spec = spec.clone();
        Self { spec, plan, stripes, pages, index: Index::default(), amount: Amount::default() }
    }

    /// Appends a batch of `records`, and returns whether there was one.
    pub fn append(
        &mut self,
        records: &mut dyn Stream,
        scratch: &mut Scratch,
        runtime: &Runtime,
    ) -> Result<bool> {
        let mut filled = Amount::default();
        let mut entries = Vec::new();
        self.pages.append(self.plan.batch_for(records.most().bytes), |batch| {
            filled = records.fill(batch, u64::MAX)?;
            let segments = batch[..filled.size()].par_chunks(self.plan.segment_size);
            let entry = |segment: &[u8]| Entry {
                stored_size: segment.len() as u32,
                records: (segment.len() / self.spec.record_size) as u32,
                size: segment.len() as u32,
                checksum: crc32fast::hash(segment),
            };
            entries = runtime.in_pool(|| Ok(segments.map(entry).collect()))?;
            Ok(filled.size())
        })?;
        for entry in entries {
            if self.index.is_page_full() {
                self.index.store_page(scratch.index_file(&runtime.io)?)?;
            }
            self.index.push(entry);
        }
        self.amount += filled;
        Ok(!filled.is_empty())
    }

    /// The run can be read once the batches have drained.
    pub fn finish(mut self) -> Result<(Run, Batches)> {
        self.index.finish();
        let place = Place::Scratch(Stored { stripes: self.stripes, index: self.index });
        Ok((Run { amount: self.amount, passes: 0, place }, self.pages.finish()?))
    }
}
