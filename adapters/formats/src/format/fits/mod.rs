//! The first binary table of a FITS file.
//!
//! A file is a chain of units, each a header and its data, both padded to whole blocks. A table's
//! data is its rows, and then perhaps a heap that they point into. The output is the first input
//! with other rows, and with the few cards that depend on them written anew.

mod checksum;
mod columns;
mod frame;
mod unit;

use std::path::PathBuf;
use std::sync::Arc;

use extsort_core::{AtEnd, Error, Excerpt, Result, Source};

use self::columns::Columns;
use self::frame::FitsFrame;
use self::unit::{BLOCK_SIZE, Unit};
use super::options::Options;
use super::{Found, Placement, magic};
use crate::limits::MAX_RECORD_SIZE;

/// Where the rows are, for a check of raw options.
pub fn placement(source: &mut Source<'_>) -> Result<Placement> {
    let table = Table::find(source)?;
    Ok(Placement { start: table.rows_start(), record_size: table.row_size, records: table.rows })
}

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    let Some((source, later)) = sources.split_first_mut() else {
        refuse!("FITS takes its layout from an input; give pushed records a record size instead")
    };
    let name = PathBuf::from(source.name());
    let first = Table::find(source)?;
    let rest = AtEnd::default();
    first.narrow(source, Some(rest.clone()))?;

    let mut warnings = Vec::new();
    for source in &mut *later {
        let table = Table::find(source)?;
        // Pieces of one file agree, and have the same heap.
        if source.name() != name {
            if let Some(difference) = table.conflict_with(&first) {
                let cause = format!("{difference} {}; inputs must agree", name.display());
                return Err(Error::invalid_input(source.name(), cause));
            }
            let end = table.rows_start().saturating_add(table.unit.padded_data_size());
            if table.follows_data || source.size() > Some(end) {
                let name = source.name().display();
                warnings.push(format!("{name}: its units other than the table were left out"));
            }
        }
        table.narrow(source, None)?;
    }

    let mut options = options.clone();
    for spec in options.keys.iter_mut().chain(&mut options.sums) {
        first.columns.match_case(spec);
    }
    let resolved = options.resolve(&first.columns.shape)?;
    let layout = resolved.layout(first.row_size)?;
    let mut found = resolved.found(layout);
    found.rows = Some(first.rows);
    found.scales.clone_from(&first.columns.scales);
    found.details = format!("the binary table in extension {}", first.number);
    let frame = FitsFrame { name, table: Arc::new(first), is_only_input: later.is_empty(), rest };
    Ok(found.map(|schema| schema.frame(frame)).warn(warnings))
}

struct Table {
    /// The units in front of it.
    before: Excerpt,
    /// How many they are.
    number: usize,
    /// Whether any of them has data.
    follows_data: bool,
    unit: Unit,
    columns: Columns,
    row_size: usize,
    rows: u64,
    /// All of the data after the rows: a gap, and the heap proper.
    heap_size: u64,
}

impl Table {
    /// Leaves the source where it is.
    fn find(source: &mut Source<'_>) -> Result<Self> {
        if !source.peek(0..BLOCK_SIZE)?.starts_with(magic::FITS) {
            magic::refuse_any(source, "inputs must have one format")?;
            let cause = "it does not start as a FITS file does; check the format";
            return Err(Error::invalid_input(source.name(), cause));
        }
        let mut start = 0;
        let mut number = 0;
        let mut follows_data = false;
        let mut has_ascii_table = false;
        loop {
            let before = source.excerpt(start, "the units in front of its table take")?;
            if before.size() < start {
                return Err(unit::cut_off(source));
            }
            let Some(unit) = Unit::read(source, start, number == 0)? else {
                let others = if has_ascii_table { "an ASCII table" } else { "images or headers" };
                let cause = format!("it has no binary table to sort, only {others}");
                return Err(Error::invalid_input(source.name(), cause));
            };
            let extension = unit.text("XTENSION");
            // A compressed image is stored as a table of tiles, whose order is the picture.
            if extension.as_deref() == Some("BINTABLE") && !unit.is_true("ZIMAGE") {
                return Self::new(before, number, follows_data, unit)
                    .map_err(|cause| Error::invalid_input(source.name(), cause));
            }
            has_ascii_table |= extension.as_deref() == Some("TABLE");
            follows_data |= unit.data_size > 0;
            start = (start + unit.header_size()).saturating_add(unit.padded_data_size());
            number += 1;
        }
    }

    fn new(before: Excerpt, number: usize, follows_data: bool, unit: Unit) -> Result<Self, String> {
        if unit.is_true("ZTABLE") {
            return Err("its table is compressed; decompress it with funpack".into());
        }
        let row_size = unit.count("NAXIS1")?;
        let rows = unit.count("NAXIS2")?;
        let heap_size = unit.count_or("PCOUNT", 0)?;
        let rows_size = row_size.saturating_mul(rows);
        if unit.data_size != rows_size.saturating_add(heap_size) {
            return Err(unit::inconsistent("a table has BITPIX 8, NAXIS 2 and GCOUNT 1"));
        } else if !(rows_size..=unit.data_size).contains(&unit.count_or("THEAP", rows_size)?) {
            return Err(unit::inconsistent("THEAP lies outside the data that follows the rows"));
        } else if !(1..=MAX_RECORD_SIZE as u64).contains(&row_size) {
            return Err(format!("its rows have {row_size} bytes, not 1 to {MAX_RECORD_SIZE}"));
        }
        let row_size = row_size as usize;
        let columns = Columns::of(&unit, row_size)?;
        Ok(Self { before, number, follows_data, unit, columns, row_size, rows, heap_size })
    }

    fn rows_start(&self) -> u64 {
        self.before.size() + self.unit.header_size()
    }

    fn size_of(&self, rows: u64) -> u64 {
        rows.saturating_mul(self.row_size as u64)
    }

    /// Narrows the source to its rows. What follows them is checked, and put in `kept`.
    fn narrow(&self, source: &mut Source<'_>, kept: Option<AtEnd<Excerpt>>) -> Result<()> {
        let heap_size = self.heap_size;
        let padding = self.unit.padded_data_size() - self.unit.data_size;
        source.skip(self.rows_start())?;
        source.truncate_then(self.size_of(self.rows), move |rest| {
            if let Some(kept) = kept {
                let all = rest.excerpt(u64::MAX, "its heap and the units after its table take")?;
                kept.set(all);
            }
            unit::skip_data(rest, heap_size, padding)?;
            while let Some(unit) = Unit::read(rest, 0, false)? {
                rest.skip(unit.header_size())?;
                unit::skip_data(rest, unit.data_size, unit.padded_data_size() - unit.data_size)?;
            }
            // Anything else may be rows that the header does not count.
            if rest.peek(0..BLOCK_SIZE)?.iter().any(|byte| !b"\0 \r\n\x1A".contains(byte)) {
                let cause = unit::inconsistent("more data follows a unit than its header states");
                return Err(Error::invalid_input(rest.name(), cause));
            }
            Ok(())
        })
    }

    /// Why its rows cannot join those of `first`, in words that the name of `first` completes.
    fn conflict_with(&self, first: &Self) -> Option<&'static str> {
        if self.columns != first.columns {
            Some("its columns differ in name, type, unit, scale or null value from those of")
        } else if self.heap_size > 0 {
            Some("its rows point into a heap of its own, which cannot be joined with")
        } else {
            None
        }
    }
}
