//! The first binary table of a FITS file.
//!
//! A file is a chain of units, each a header and its data, both padded to whole blocks. A table's
//! data is its rows, and then perhaps a heap that they point into. The output is the first input
//! with other rows, and with the few cards that depend on them written anew.

mod checksum;
mod columns;
mod compare;
mod envelope;
mod table;
mod unit;
mod verify;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use extsort_core::{AtEnd, Error, LazyBytes, Result, Source};

use self::checksum::Checksum;
use self::compare::OtherUnits;
use self::envelope::FitsEnvelope;
use self::table::Table;
use self::unit::{BLOCK_SIZE, Unit};
use self::verify::FileSum;
use super::join::{Digest, Join, is_same_file};
use super::options::Options;
use super::{Found, Metadata};

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    let Some((first_source, later)) = sources.split_first_mut() else {
        refuse!("FITS takes its layout from an input; give pushed records a record size instead")
    };
    let name = PathBuf::from(first_source.name());
    let compares = options.metadata == Metadata::Same
        && later.iter().any(|source| !is_same_file(source, first_source));
    let mut inputs = Inputs {
        join: Join::default(),
        verifies: options.shown.is_none(),
        file_sums: HashMap::new(),
    };

    let rest = AtEnd::default();
    let mut other_units = compares.then(OtherUnits::default);
    let first = Table::find(first_source, other_units.as_mut())?;
    inputs.narrow(first_source, &first, other_units, Some(rest.clone()))?;

    for source in &mut *later {
        let is_other_file = !is_same_file(source, first_source);
        let mut other_units = (compares && is_other_file).then(OtherUnits::default);
        let table = Table::find(source, other_units.as_mut())?;
        if is_other_file && let Some(conflict) = table.conflict_with(&first) {
            let cause = format!("{conflict} {}; inputs must agree", name.display());
            return Err(Error::invalid_input(source.name(), cause));
        }
        if let Some(difference) = table.difference_from(&first) {
            options.metadata.allow(source.name(), &difference)?;
        }
        inputs.narrow(source, &table, other_units, None)?;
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
    let envelope = FitsEnvelope {
        name,
        table: Arc::new(first),
        is_only_input: later.is_empty(),
        rest,
        file_sums: Arc::new(inputs.file_sums),
    };
    Ok(found.map(|schema| schema.envelope(envelope)))
}

/// The checks that go on while the inputs are read.
struct Inputs {
    join: Join<OtherUnits>,
    verifies: bool,
    file_sums: HashMap<PathBuf, FileSum>,
}

impl Inputs {
    /// Narrows a source to the rows of its table, and checks what follows them.
    ///
    /// `other_units` has those in front of the table, if they are to be compared. The first input
    /// alone has a place where all after its rows is `kept`.
    fn narrow(
        &mut self,
        source: &mut Source<'_>,
        table: &Table,
        mut other_units: Option<OtherUnits>,
        kept: Option<AtEnd<LazyBytes>>,
    ) -> Result<()> {
        source.skip(table.rows_start())?;
        let file_sum = self.begin_sum(source, table)?;

        let join = self.join.clone();
        let heap_size = table.heap_size;
        let padding = table.unit.padded_data_size() - table.unit.data_size;
        let next_number = table.number + 1;
        source.truncate_then(table.size_of(table.rows), move |rest| {
            if let Some(kept) = &kept {
                kept.set(rest.lazy_bytes(u64::MAX, "its heap and the units after its table take")?);
            }
            unit::skip_data(rest, heap_size, padding)?;
            skip_later_units(rest, next_number, other_units.as_mut())?;
            match other_units {
                Some(units) if kept.is_some() => join.add_first(units),
                Some(units) => join.add_later(rest, units),
                None => Ok(()),
            }
        })?;

        match file_sum {
            Some(sum) if table.rows == 0 => sum.finish(source.name(), Checksum::default())?,
            Some(sum) => drop(self.file_sums.insert(source.name().into(), sum)),
            None => {}
        }
        Ok(())
    }

    fn begin_sum(&self, source: &mut Source<'_>, table: &Table) -> Result<Option<FileSum>> {
        if !self.verifies {
            return Ok(None);
        }
        match verify::stated_sum(&table.unit) {
            Ok(Some(stated)) => verify::begin(source, table, stated),
            Ok(None) => Ok(None),
            Err(cause) => Err(Error::invalid_input(source.name(), cause)),
        }
    }
}

/// Checks the units after the table, of which the first has this `number`, and adds them to `seen`.
fn skip_later_units(
    rest: &mut Source<'_>,
    mut number: usize,
    mut seen: Option<&mut OtherUnits>,
) -> Result<()> {
    while let Some(unit) = Unit::read(rest, 0, false)? {
        rest.skip(unit.header_size())?;
        let mut unread = unit.data_size;
        if let Some(seen) = &mut seen {
            let data = Digest::consume(rest, unit.data_size)?;
            unread -= data.size;
            seen.push(number, &unit, data);
        }
        unit::skip_data(rest, unread, unit.padded_data_size() - unit.data_size)?;
        number += 1;
    }
    // Anything else may be rows that the header does not count.
    if rest.peek(0..BLOCK_SIZE)?.iter().any(|byte| !b"\0 \r\n\x1A".contains(byte)) {
        let cause = unit::inconsistent("more data follows a unit than its header states");
        return Err(Error::invalid_input(rest.name(), cause));
    }
    Ok(())
}
