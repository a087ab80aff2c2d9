//! Finds the first binary table of a file.

use extsort_core::{Error, LazyBytes, Result, Source};

use super::columns::Columns;
use super::compare::{Keywords, OtherUnits};
use super::unit::{self, BLOCK_SIZE, Unit};
use crate::format::join::Digest;
use crate::format::magic;
use crate::limits::MAX_RECORD_SIZE;

pub struct Table {
    /// The units in front of it.
    pub before: LazyBytes,
    /// How many they are.
    pub number: usize,
    /// Those of the file's first header, which may hold for the table too.
    primary_keywords: Keywords,
    keywords: Keywords,
    pub unit: Unit,
    pub columns: Columns,
    pub row_size: usize,
    pub rows: u64,
    /// All of the data after the rows: a gap, and the heap proper.
    pub heap_size: u64,
    /// The size of that gap, if the header places the heap.
    pub heap_gap: Option<u64>,
}

impl Table {
    /// Leaves the source where it is. The units in front of the table are added to `seen`.
    pub fn find(source: &mut Source<'_>, mut seen: Option<&mut OtherUnits>) -> Result<Self> {
        if !source.peek(0..BLOCK_SIZE)?.starts_with(magic::FITS) {
            magic::refuse_any(source, "inputs must have one format")?;
            let cause = "it does not start as a FITS file does; check the format";
            return Err(Error::invalid_input(source.name(), cause));
        }
        let mut start = 0;
        let mut number = 0;
        let mut primary_keywords = Keywords::default();
        let mut has_ascii_table = false;
        loop {
            let before = source.lazy_bytes(start, "the units in front of its table take")?;
            if before.size() < start {
                return Err(unit::cut_off(source));
            }
            let Some(unit) = Unit::read(source, start, number == 0)? else {
                let others = if has_ascii_table { "an ASCII table" } else { "images or headers" };
                let cause = format!("it has no binary table to sort, only {others}");
                return Err(Error::invalid_input(source.name(), cause));
            };
            let extension = unit.text("XTENSION");
            // A3DTABLE is the name that binary tables had before they were standard.
            let is_table = matches!(extension.as_deref(), Some("BINTABLE" | "A3DTABLE"));
            // A compressed image is stored as a table of tiles, whose order is the picture.
            if is_table && !unit.is_true("ZIMAGE") {
                return Self::new(before, number, primary_keywords, unit)
                    .map_err(|cause| Error::invalid_input(source.name(), cause));
            }
            has_ascii_table |= extension.as_deref() == Some("TABLE");
            if number == 0 {
                primary_keywords = Keywords::of_primary(&unit);
            }
            let data_start = start + unit.header_size();
            start = data_start.saturating_add(unit.padded_data_size());
            if let Some(seen) = seen.as_mut().filter(|_| number > 0 || unit.data_size > 0) {
                // This refuses a stream that has too much to keep, before it is read.
                source.lazy_bytes(start, "the units in front of its table take")?;
                seen.push(number, &unit, Digest::peek(source, data_start, unit.data_size)?);
            }
            number += 1;
        }
    }

    fn new(
        before: LazyBytes,
        number: usize,
        primary_keywords: Keywords,
        unit: Unit,
    ) -> Result<Self, String> {
        if unit.is_true("ZTABLE") {
            return Err("its table is compressed; decompress it with funpack".into());
        }
        let row_size = unit.count("NAXIS1")?;
        let rows = unit.count("NAXIS2")?;
        let heap_size = unit.count_or("PCOUNT", 0)?;
        let rows_size = row_size.saturating_mul(rows);
        if unit.data_size != rows_size.saturating_add(heap_size) {
            return Err(unit::inconsistent("a table has BITPIX 8, NAXIS 2 and GCOUNT 1"));
        } else if !(1..=MAX_RECORD_SIZE as u64).contains(&row_size) {
            return Err(format!("its rows have {row_size} bytes, not 1 to {MAX_RECORD_SIZE}"));
        }
        let heap_gap = match unit.count_or("THEAP", 0)? {
            // Some writers give 0 for the usual place, right after the rows.
            0 => None,
            start if (rows_size..=unit.data_size).contains(&start) => Some(start - rows_size),
            _ if heap_size == 0 => None,
            _ => {
                return Err(unit::inconsistent(
                    "THEAP lies outside the data that follows the rows",
                ));
            }
        };
        let row_size = row_size as usize;
        Ok(Self {
            before,
            number,
            primary_keywords,
            keywords: Keywords::of_table(&unit),
            columns: Columns::of(&unit, row_size)?,
            unit,
            row_size,
            rows,
            heap_size,
            heap_gap,
        })
    }

    pub fn rows_start(&self) -> u64 {
        self.before.size() + self.unit.header_size()
    }

    pub fn size_of(&self, rows: u64) -> u64 {
        rows.saturating_mul(self.row_size as u64)
    }

    /// Why its rows cannot join those of `first`, in words that the name of `first` completes.
    pub fn conflict_with(&self, first: &Self) -> Option<&'static str> {
        if !self.columns.can_share_rows_with(&first.columns) {
            Some("its columns differ in name, type, unit, scale or null value from those of")
        } else if self.heap_size > 0 {
            Some("its rows point into a heap of its own, which cannot be joined with")
        } else {
            None
        }
    }

    /// What the headers of `first` would say wrongly of its rows, or fail to say.
    pub fn difference_from(&self, first: &Self) -> Option<String> {
        if let Some(difference) = self.keywords.difference_from(&first.keywords) {
            return Some(format!("its table's {difference}"));
        }
        let difference = self.primary_keywords.difference_from(&first.primary_keywords)?;
        Some(format!("its primary header's {difference}"))
    }
}
