//! What goes around the rows of an output: the first input's other bytes, made to fit them.

use std::path::PathBuf;
use std::sync::Arc;

use extsort_core::{AtEnd, Excerpt, Frame, Result, Tally};

use super::Table;
use super::checksum::Checksum;
use super::unit::{BLOCK_SIZE, Unit};

#[derive(Clone)]
pub struct FitsFrame {
    /// The first input.
    pub name: PathBuf,
    pub(super) table: Arc<Table>,
    pub is_only_input: bool,
    /// All that follows the first input's rows.
    pub rest: AtEnd<Excerpt>,
}

impl FitsFrame {
    fn has_checksums(&self) -> bool {
        self.table.unit.has("CHECKSUM") || self.table.unit.has("DATASUM")
    }

    /// The table's header for this many rows, but for its checksums.
    fn unit_for(&self, rows: u64) -> Unit {
        let table = &self.table;
        let mut unit = table.unit.clone();
        unit.set_count("NAXIS2", rows);
        // Rows point into the heap from its start, so they stay valid where it moves.
        if let Ok(heap_start) = unit.count("THEAP") {
            let gap = heap_start - table.size_of(table.rows);
            unit.set_count("THEAP", table.size_of(rows) + gap);
        }
        unit
    }

    fn heap(&self) -> Result<Excerpt> {
        Ok(self.rest.get_for(&self.name)?.slice(0..self.table.heap_size))
    }
}

impl Frame for FitsFrame {
    fn is_header_known(&self, records: Option<u64>) -> bool {
        // The order of whole words does not change their sum.
        let keeps_sums = self.is_only_input
            && self.table.row_size.is_multiple_of(4)
            && records >= Some(self.table.rows);
        records.is_some() && (keeps_sums || !self.has_checksums())
    }

    fn header(&self, records: u64) -> Result<Vec<Excerpt>> {
        Ok(vec![self.table.before.clone(), self.unit_for(records).header.into()])
    }

    fn tally(&self) -> Option<Box<dyn Tally>> {
        let tally = || Box::new(RowTally { frame: self.clone(), sum: Checksum::default() }) as _;
        self.has_checksums().then(tally)
    }

    fn trailer(&self, records: u64) -> Result<Vec<Excerpt>> {
        let table = &self.table;
        let data_size = table.size_of(records) + table.heap_size;
        let padding = vec![0; (data_size.next_multiple_of(BLOCK_SIZE) - data_size) as usize];
        let later_units = table.unit.padded_data_size() - table.size_of(table.rows)..u64::MAX;
        Ok(vec![self.heap()?, padding.into(), self.rest.get_for(&self.name)?.slice(later_units)])
    }
}

struct RowTally {
    frame: FitsFrame,
    sum: Checksum,
}

impl Tally for RowTally {
    fn add(&mut self, first: u64, records: &[u8]) {
        self.sum.add(self.frame.table.size_of(first), records);
    }

    fn header(&self, records: u64) -> Result<Vec<Excerpt>> {
        let mut sum = self.sum;
        let mut offset = self.frame.table.size_of(records);
        self.frame.heap()?.read(|bytes| {
            sum.add(offset, bytes);
            offset += bytes.len() as u64;
            Ok(())
        })?;
        let mut unit = self.frame.unit_for(records);
        if unit.text("DATASUM") != Some(sum.0.to_string()) {
            unit.set("DATASUM", &format!("'{:<8}'", sum.0));
        }
        unit.set("CHECKSUM", "'0000000000000000'");
        sum.add(0, &unit.header);
        unit.set("CHECKSUM", &format!("'{}'", sum.complement_as_text()));
        Ok(vec![self.frame.table.before.clone(), unit.header.into()])
    }
}
