//! What goes around the rows of an output: the first input's other bytes, made to fit them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use extsort_core::{AtEnd, Envelope, HeaderBuilder, LazyBytes, Result};

use super::checksum::Checksum;
use super::table::Table;
use super::unit::{BLOCK_SIZE, Unit};
use super::verify::{FileSum, stated_sum};

#[derive(Clone)]
pub struct FitsEnvelope {
    /// The first input.
    pub name: PathBuf,
    pub table: Arc<Table>,
    pub is_only_input: bool,
    /// All that follows the first input's rows.
    pub rest: AtEnd<LazyBytes>,
    /// The inputs that are files, and have a checksum to verify.
    pub file_sums: Arc<HashMap<PathBuf, FileSum>>,
}

impl FitsEnvelope {
    fn has_checksums(&self) -> bool {
        self.table.unit.has("CHECKSUM") || self.table.unit.has("DATASUM")
    }

    /// The table's header for this many rows, but for its checksums.
    fn unit_for(&self, rows: u64) -> Unit {
        let table = &self.table;
        let mut unit = table.unit.clone();
        unit.set_count("NAXIS2", rows);
        // Rows point into the heap from its start, so they stay valid where it moves.
        if let Some(gap) = table.heap_gap {
            unit.set_count("THEAP", table.size_of(rows) + gap);
        }
        // The order is a new one. The least and greatest values hold only for the very same rows.
        unit.remove("TSORTKEY");
        if !self.is_only_input || rows != table.rows {
            unit.remove("TDMINn");
            unit.remove("TDMAXn");
        }
        unit
    }

    fn heap(&self) -> Result<LazyBytes> {
        Ok(self.rest.get_for(&self.name)?.slice(0..self.table.heap_size))
    }
}

impl Envelope for FitsEnvelope {
    fn is_header_known(&self, records: Option<u64>) -> bool {
        // The order of whole words does not change their sum.
        let keeps_sums = self.is_only_input
            && self.table.row_size.is_multiple_of(4)
            && records >= Some(self.table.rows);
        records.is_some() && (keeps_sums || !self.has_checksums())
    }

    fn header(&self, records: u64) -> Result<Vec<LazyBytes>> {
        let mut unit = self.unit_for(records);
        if unit.header != self.table.unit.header
            && let Ok(Some(sum)) = stated_sum(&self.table.unit)
        {
            set_checksums(&mut unit, sum);
        }
        Ok(vec![self.table.before.clone(), unit.header.into()])
    }

    fn header_builder(&self) -> Option<Box<dyn HeaderBuilder>> {
        let builder =
            || Box::new(RowChecksum { envelope: self.clone(), sum: Checksum::default() }) as _;
        self.has_checksums().then(builder)
    }

    fn trailer(&self, records: u64) -> Result<Vec<LazyBytes>> {
        let table = &self.table;
        let data_size = table.size_of(records) + table.heap_size;
        let padding = vec![0; (data_size.next_multiple_of(BLOCK_SIZE) - data_size) as usize];
        let later_units = table.unit.padded_data_size() - table.size_of(table.rows)..u64::MAX;
        Ok(vec![self.heap()?, padding.into(), self.rest.get_for(&self.name)?.slice(later_units)])
    }

    fn inspect_input(&self, input: &Path, first: u64, records: &[u8]) -> Result<()> {
        self.file_sums.get(input).map_or(Ok(()), |sum| sum.add(input, first, records))
    }
}

struct RowChecksum {
    envelope: FitsEnvelope,
    sum: Checksum,
}

impl HeaderBuilder for RowChecksum {
    fn add(&mut self, first: u64, records: &[u8]) {
        self.sum.add(self.envelope.table.size_of(first), records);
    }

    fn header(&self, records: u64) -> Result<Vec<LazyBytes>> {
        let mut sum = self.sum;
        sum.add_lazy(self.envelope.table.size_of(records), &self.envelope.heap()?)?;
        let mut unit = self.envelope.unit_for(records);
        set_checksums(&mut unit, sum);
        Ok(vec![self.envelope.table.before.clone(), unit.header.into()])
    }
}

/// Fills in those of `DATASUM` and `CHECKSUM` that a header has, for data with this `sum`.
fn set_checksums(unit: &mut Unit, mut sum: Checksum) {
    if unit.text("DATASUM") != Some(sum.0.to_string()) {
        unit.set("DATASUM", &format!("'{:<8}'", sum.0));
    }
    unit.set("CHECKSUM", "'0000000000000000'");
    sum.add(0, &unit.header);
    unit.set("CHECKSUM", &format!("'{}'", sum.complement_as_text()));
}
