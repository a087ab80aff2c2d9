//! Finds the columns that the keys and the sums ask for, and their types.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use extsort_core::{Error, Result};

use super::sample::{Row, Sample};
use crate::format::Preview;
use crate::format::options::Options;
use crate::limits::MAX_FIELDS;
use crate::text::column::{
    Cell, Column, ColumnSpec, DecimalMark, Evidence, Nulls, Stated, column_number, find_name,
    marks_in, no_such_column,
};

/// The first rows of all inputs.
pub struct Table<'a> {
    pub options: &'a Options,
    pub separator: u8,
    /// There are none without a header.
    pub names: &'a [String],
    pub width: usize,
    pub sample: &'a Sample,
    /// The name of each input, and the lines of its header.
    pub inputs: &'a [(PathBuf, u64)],
    pub is_complete: bool,
}

/// Columns, each with its place in a row.
pub type Placed = Vec<(usize, Column)>;

impl Table<'_> {
    /// The columns of the key, and those that are summed.
    pub fn keys_and_sums(&self, warnings: &mut Vec<String>) -> Result<(Placed, Placed)> {
        let find_all = |specs| self.find_all(specs);
        let (mut keys, mut sums) = (find_all(&self.options.keys)?, find_all(&self.options.sums)?);
        let is_summed = |place: usize| sums.iter().any(|(summed, _)| *summed == place);
        let labels = if keys.is_empty() { self.labels() } else { Vec::new() };
        if keys.is_empty() && self.options.shown.is_none() {
            let all = labels.iter().map(|label| ColumnSpec::plain(label)).enumerate();
            keys = all.filter(|(place, _)| !is_summed(*place)).collect();
        }
        if keys.len() > MAX_FIELDS {
            refuse!("a key has at most {MAX_FIELDS} columns; name some with -k");
        } else if let Some((_, spec)) = keys.iter().find(|(place, _)| is_summed(*place)) {
            refuse!("the column {} is summed, so it cannot be in the key", spec.name);
        }
        sums.sort_by_key(|(place, _)| *place);
        sums.dedup_by_key(|(place, _)| *place);
        for (_, spec) in &mut sums {
            if spec.stated.replace(Stated::Number).is_some_and(|own| own != Stated::Number) {
                refuse!("only numbers are summed, and the column {} has another type", spec.name);
            }
        }
        Ok((self.typed(&keys, warnings)?, self.typed(&sums, warnings)?))
    }

    /// What a key would call each column.
    fn labels(&self) -> Vec<String> {
        let name = |place: usize| self.names.get(place).filter(|name| !name.trim().is_empty());
        (0..self.width).map(|place| name(place).cloned().unwrap_or(format!("#{place}"))).collect()
    }

    fn first_input(&self) -> &Path {
        &self.inputs[0].0
    }

    fn find_all<'a>(&self, specs: &'a [String]) -> Result<Vec<(usize, ColumnSpec<'a>)>> {
        specs.iter().map(|spec| self.find(spec)).collect()
    }

    fn find<'a>(&self, spec: &'a str) -> Result<(usize, ColumnSpec<'a>)> {
        let places = |name: &str| match column_number(name) {
            Some(place) => (place < self.width || self.width == 0).then(|| vec![place]),
            None => Some(find_name(self.names, name)).filter(|places| !places.is_empty()),
        };
        let Some((spec, places)) = ColumnSpec::find(spec, places) else {
            let advice = match self.options.header {
                None => "; if the names are in a later row, count the rows up to it with --header",
                Some(_) => "",
            };
            return Err(no_such_column(self.first_input(), spec, &self.labels(), advice));
        };
        if let [first, second, ..] = places[..] {
            let cause = format!(
                "two columns are named {:?}; give -k '#{first}' or -k '#{second}'",
                spec.name
            );
            return Err(Error::invalid_input(self.first_input(), cause));
        }
        Ok((places[0], spec))
    }

    fn cells(&self, place: usize) -> impl Iterator<Item = Cell<'_>> {
        self.sample.rows.iter().map(move |row| {
            let (input, header_lines) = &self.inputs[row.input];
            Cell {
                text: self.sample.cell(row, place),
                input,
                line: header_lines + row.lines_before + 1,
            }
        })
    }

    fn typed(
        &self,
        specs: &[(usize, ColumnSpec<'_>)],
        warnings: &mut Vec<String>,
    ) -> Result<Placed> {
        let likely_mark = LazyCell::new(|| self.likely_mark());
        let evidence = Evidence {
            nulls: Nulls::new(&self.options.nulls),
            stated_mark: DecimalMark::stated(self.options)?,
            likely_mark: &|| *likely_mark,
            prefers_point: self.separator != b';',
            is_complete: self.is_complete,
        };
        let typed = |(place, spec): &(usize, ColumnSpec<'_>)| {
            let (column, warning) =
                evidence.column(spec, &self.cells(*place).collect::<Vec<_>>())?;
            warnings.extend(warning);
            Ok((*place, column))
        };
        specs.iter().map(typed).collect()
    }

    /// The one mark that the cells of all columns show.
    fn likely_mark(&self) -> Option<DecimalMark> {
        if self.separator == b',' {
            return Some(DecimalMark::Point);
        }
        match marks_in(self.sample.rows.iter().flat_map(|row| self.sample.cells(row))) {
            (1.., 0) => Some(DecimalMark::Point),
            (0, 1..) => Some(DecimalMark::Comma),
            _ => None,
        }
    }

    /// The type of each column, and the first `count` rows.
    pub fn preview(&self, keys: &Placed, count: usize) -> Preview {
        let describe = |(place, label): (usize, String)| {
            let of_key = keys.iter().find(|(own, _)| *own == place).cloned();
            let inferred =
                || self.typed(&[(place, ColumnSpec::plain(&label))], &mut Vec::new()).ok()?.pop();
            let kind = of_key.or_else(inferred).map(|(_, column)| column.reading.describe());
            (label, kind.unwrap_or("ambiguous; a key says why".into()))
        };
        let mut preview = Preview::new(self.labels().into_iter().enumerate().map(describe));
        let is_row = |row: &&Row| self.width == 1 || row.width() > 1 || self.sample.filled(row) > 0;
        for row in self.sample.rows.iter().filter(is_row).take(count) {
            let cells = (0..self.width).map(|place| self.sample.cell(row, place));
            preview.add_row(cells.map(|cell| Some(cell).filter(|cell| !cell.is_empty())));
        }
        preview
    }
}
