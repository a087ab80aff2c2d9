//! Tells the type of a column from its first rows, and how its numbers or dates are written.

use std::collections::BTreeMap;
use std::path::Path;

use extsort_core::{Error, Result};

use super::date::{DateStyle, Order, Spelling};
use super::number::Formatted;
use super::{Column, ColumnSpec, DecimalMark, Misfit, Nulls, NumberStyle, Reading, Stated, trim};
use crate::format::quoted;
use crate::text::key::digits;

/// Fewer cells than one in so many are flaws in a column of numbers or dates, not a sign of text.
const CELLS_PER_FLAW: usize = 100;

/// A cell of the first rows, and where it is.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub text: &'a [u8],
    pub input: &'a Path,
    pub line: u64,
}

/// What is known of a table, besides the cells of one column.
pub struct Evidence<'a> {
    pub nulls: Nulls,
    /// The mark that the options state.
    pub stated_mark: Option<DecimalMark>,
    /// The mark that the rest of the table suggests, for a column that does not show its own.
    pub likely_mark: &'a dyn Fn() -> Option<DecimalMark>,
    /// Whether the file is of a kind that seldom has points between thousands.
    pub prefers_point: bool,
    /// Whether the first rows are all the rows.
    pub is_complete: bool,
}

impl Evidence<'_> {
    /// The column that `spec` asks for, and any warning about it.
    pub fn column(
        &self,
        spec: &ColumnSpec<'_>,
        cells: &[Cell<'_>],
    ) -> Result<(Column, Option<String>)> {
        let is_value = |cell: &&Cell<'_>| !self.nulls.has_among_values(cell.text);
        let values: Vec<_> = cells.iter().filter(is_value).copied().collect();
        let column = |reading| Column {
            name: spec.name.into(),
            reading,
            is_inferred: spec.stated.is_none(),
            direction: spec.direction,
            nulls: self.nulls.clone(),
        };
        let reading = match &spec.stated {
            Some(Stated::Text) => Reading::Text,
            Some(Stated::Version) => Reading::Version,
            Some(Stated::Number) => Reading::Number(self.number_style(&values)),
            Some(Stated::Date(None)) => Reading::Date(date_style(&values)),
            Some(Stated::Date(Some(format))) => Reading::Date(DateStyle::formatted(format)?),
            None if values.is_empty() && !self.is_complete => Reading::Unknown,
            None => {
                let numbers =
                    NumberStyle { refuses_leading_zeros: true, ..self.number_style(&values) };
                let candidates = [Reading::Number(numbers), Reading::Date(date_style(&values))];
                return choose(candidates.map(column), &values);
            }
        };
        Ok((column(reading), None))
    }

    fn number_style(&self, values: &[Cell<'_>]) -> NumberStyle {
        let texts = || values.iter().map(|cell| cell.text);
        let own = || match marks_in(texts()) {
            (0, 0) => None,
            (points, commas) => {
                Some(if commas > points { DecimalMark::Comma } else { DecimalMark::Point })
            }
        };
        // Whole numbers would have a point only from 1000 on, and then all of them.
        let has_decimal_points = || {
            let has_point = |text: &[u8]| text.contains(&b'.');
            self.prefers_point && !values.is_empty() && texts().all(has_point)
                || texts().any(has_point) && texts().any(|text| digits(text).0.len() > 3)
        };
        let mark = self.stated_mark.or_else(own).or_else(self.likely_mark);
        let mark = mark.or_else(|| has_decimal_points().then_some(DecimalMark::Point));

        let mut units = BTreeMap::new();
        let mut buffer = Vec::new();
        for text in texts().filter(|text| trim(text) != b"0") {
            buffer.clear();
            if let Some(number) =
                Formatted::read(text, mark.unwrap_or(DecimalMark::Point), &mut buffer)
            {
                *units.entry(number.unit).or_insert(0_usize) += 1;
            }
        }
        let unit = units.into_iter().rev().max_by_key(|&(_, count)| count).map(|(unit, _)| unit);
        NumberStyle { mark, unit: unit.unwrap_or_default().into(), refuses_leading_zeros: false }
    }
}

/// How many of the `cells` are numbers only with a decimal point, and how many only with a comma.
pub fn marks_in<'a>(cells: impl Iterator<Item = &'a [u8]>) -> (usize, usize) {
    let mut buffer = Vec::new();
    cells.fold((0, 0), |(points, commas), cell| {
        buffer.clear();
        let marks = [DecimalMark::Point, DecimalMark::Comma];
        let [point, comma] = marks.map(|mark| Formatted::read(cell, mark, &mut buffer).is_some());
        (points + usize::from(point && !comma), commas + usize::from(comma && !point))
    })
}

fn date_style(values: &[Cell<'_>]) -> DateStyle {
    let dates: Vec<_> = values.iter().filter_map(|cell| Spelling::read(trim(cell.text))).collect();
    let open = || dates.iter().filter(|date| date.needs_order());
    let fitting = |order: Order| open().filter(|date| date.fits(order)).count();
    let most = Order::ALL.into_iter().map(fitting).max();
    let mut orders: Vec<_> =
        Order::ALL.into_iter().filter(|&order| Some(fitting(order)) == most).collect();
    if orders[0] == Order::DayFirst && open().next().is_some() && open().all(Spelling::has_dots) {
        orders.truncate(1);
    }
    let mostly = |answers: Vec<bool>| {
        let yes = answers.iter().filter(|&&answer| answer).count();
        (!answers.is_empty()).then_some(2 * yes >= answers.len())
    };
    let has_dates = mostly(dates.iter().map(Spelling::has_date).collect());
    let has_zones = mostly(dates.iter().filter_map(Spelling::has_zone).collect());
    DateStyle::Spelled { orders, has_dates, has_zones }
}

/// The candidate that most `values` fit, or else text.
fn choose(candidates: [Column; 2], values: &[Cell<'_>]) -> Result<(Column, Option<String>)> {
    let text = Column { reading: Reading::Text, ..candidates[0].clone() };
    let mut buffer = Vec::new();
    for column in candidates {
        let mut misfit = |cell: &Cell<'_>| match &column.reading {
            Reading::Number(style) => style.read(cell.text, &mut buffer).err(),
            Reading::Date(style) => style.read(cell.text).err(),
            _ => None,
        };
        let misfits: Vec<_> =
            values.iter().filter_map(|cell| Some((cell, misfit(cell)?))).collect();
        let strays = || misfits.iter().filter(|(_, misfit)| *misfit == Misfit::Other);
        let has_codes = misfits.iter().any(|(_, misfit)| *misfit == Misfit::LeadingZero);
        if has_codes || 2 * strays().count() >= values.len() {
            continue;
        }
        if let Some((Cell { text: cell, input, line }, _)) = strays().next()
            && CELLS_PER_FLAW * strays().count() >= values.len()
        {
            let kind =
                if matches!(column.reading, Reading::Number(_)) { "numbers" } else { "dates" };
            let warning = format!(
                "{}: the column {name} is mostly {kind}, and was sorted as text because of {} in \
                 line {line}; if that is right, give -k '{name}:text', or else name it with --null",
                input.display(),
                quoted(cell),
                name = column.name,
            );
            return Ok((text, Some(warning)));
        }
        return match misfits.first() {
            None => Ok((column, None)),
            Some((Cell { text, input, line }, misfit)) => Err(Error::invalid_input(
                input,
                format!("line {line}: {}", column.explain(text, misfit)),
            )),
        };
    }
    let is_padded = |cell: &&Cell<'_>| cell.text.starts_with(b" ");
    let padded =
        values.iter().find(is_padded).filter(|_| !values.iter().all(|cell| is_padded(&cell)));
    let warning = padded.map(|Cell { text: cell, input, line }| {
        format!(
            "{}: {} in line {line} starts with a space, and so goes before other text; if that is \
             right, give -k '{name}:text'",
            input.display(),
            quoted(cell),
            name = text.name,
        )
    });
    Ok((text, warning))
}
