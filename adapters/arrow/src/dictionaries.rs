//! Gives each dictionary column one dictionary for all its batches, so that a row needs only a number.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, Fields};
use extsort_core::Error;
use indexmap::IndexSet;

use crate::failure::Fallible;
use crate::types::{convert_leaves, leaves, replace_leaves};

/// What a value takes besides its bytes: in the set, and in the table of the last dictionary.
const VALUE_OVERHEAD: usize = 96;

/// A value is in the set, in a batch that is read, in the output's dictionary, and in its message.
const COPIES_OF_VALUE: usize = 4;

/// Those of one table, depth first.
pub struct Dictionaries {
    /// The columns, with numbers in place of dictionaries.
    pub stored: Fields,
    all: Vec<Dictionary>,
}

struct Dictionary {
    column: String,
    is_ordered: bool,
    converter: RowConverter,
    /// Each as a row of one column.
    values: IndexSet<Box<[u8]>>,
    memory: usize,
    /// The dictionary of the last batch, which the next often shares, and our number of each value.
    last: Option<(ArrayData, Vec<usize>)>,
}

impl Dictionaries {
    /// Errors call the table `name`.
    pub fn new(name: &Path, fields: &Fields) -> Fallible<Self> {
        let mut all = Vec::new();
        for (column, leaf) in fields.iter().flat_map(|c| leaves(c).into_iter().map(move |l| (c, l)))
        {
            let DataType::Dictionary(_, values) = leaf.data_type() else { continue };
            let column = column.name().clone();
            let inner = leaves(&leaf.as_ref().clone().with_data_type(*values.clone()).into());
            if inner.iter().any(|inner| matches!(inner.data_type(), DataType::Dictionary(..))) {
                let cause = format!("the column {column:?} has a dictionary within a dictionary");
                return Err(Error::invalid_input(name, cause + ", which we cannot keep").into());
            }
            all.push(Dictionary {
                column,
                is_ordered: leaf.dict_is_ordered() == Some(true),
                converter: RowConverter::new(vec![SortField::new(*values.clone())])?,
                values: IndexSet::new(),
                memory: 0,
                last: None,
            });
        }
        let stored = replace_leaves(fields, &mut |leaf| match leaf {
            DataType::Dictionary(numbers, _) => *numbers.clone(),
            plain => plain.clone(),
        });
        Ok(Self { stored, all })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// What all their values take.
    pub fn memory(&self) -> usize {
        self.all.iter().map(|dictionary| dictionary.memory).sum()
    }

    /// `columns` of the input `name`, with our numbers in place of their dictionaries.
    pub fn replace(&mut self, name: &Path, columns: &[ArrayRef]) -> Fallible<Vec<ArrayRef>> {
        let mut all = self.all.iter_mut();
        convert_columns(columns, &self.stored, &mut |data, numbers| {
            all.next().ok_or("a batch has other types than its table")?.add(name, data, numbers)
        })
    }

    /// The values of each so far.
    pub fn values(&self) -> Fallible<Vec<ArrayData>> {
        let values = |Dictionary { converter, values, .. }: &Dictionary| {
            let parser = converter.parser();
            Ok(converter.convert_rows(values.iter().map(|value| parser.parse(value)))?[0].to_data())
        };
        self.all.iter().map(values).collect()
    }
}

/// Turns `stored` columns back into `fields`, with the [`values`](Dictionaries::values) of the dictionaries.
pub fn restore(
    stored: &[ArrayRef],
    fields: &Fields,
    values: &[ArrayData],
) -> Fallible<Vec<ArrayRef>> {
    let mut values = values.iter().cloned();
    convert_columns(stored, fields, &mut |numbers, dictionary| {
        let builder = numbers.into_builder().data_type(dictionary.clone());
        Ok(builder.child_data(values.next().into_iter().collect()).build()?)
    })
}

fn convert_columns(
    columns: &[ArrayRef],
    fields: &Fields,
    convert: &mut dyn FnMut(ArrayData, &DataType) -> Fallible<ArrayData>,
) -> Fallible<Vec<ArrayRef>> {
    let mut converted = columns.to_vec();
    for (column, field) in converted.iter_mut().zip(fields) {
        if column.data_type() != field.data_type() {
            *column = make_array(convert_leaves(column.to_data(), field.data_type(), convert)?);
        }
    }
    Ok(converted)
}

impl Dictionary {
    /// Takes in the dictionary of `coded`, and returns our number for each of its cells.
    fn add(&mut self, name: &Path, coded: ArrayData, numbers: &DataType) -> Fallible<ArrayData> {
        let coded = make_array(coded);
        let coded =
            coded.as_any_dictionary_opt().ok_or("a batch has other types than its table")?;
        let values = coded.values().to_data();
        let ours = match self.last.take() {
            Some((last, ours)) if last.ptr_eq(&values) => ours,
            _ => self.number(coded.values())?,
        };
        let width = numbers.primitive_width().ok_or("a dictionary has no integers")?;
        let most = 1u128 << (8 * width - usize::from(numbers.is_signed_integer()));
        let column = &self.column;
        if self.values.len() as u128 > most {
            let cause = format!(
                "the dictionaries of the column {column:?} have more values together than {numbers} \
                 can number; give it a wider index, or no dictionary"
            );
            return Err(Error::invalid_input(name, cause).into());
        } else if self.is_ordered && !ours.iter().copied().eq(0..ours.len()) {
            let cause =
                format!("the ordered dictionary of the column {column:?} differs between batches");
            return Err(Error::invalid_input(name, cause).into());
        }
        let theirs = if ours.is_empty() { vec![0; coded.len()] } else { coded.normalized_keys() };
        let cells = theirs.into_iter().map(|number| ours.get(number).copied().unwrap_or(0));
        let buffer = match width {
            1 => Buffer::from_iter(cells.map(|number| number as u8)),
            2 => Buffer::from_iter(cells.map(|number| number as u16)),
            4 => Buffer::from_iter(cells.map(|number| number as u32)),
            _ => Buffer::from_iter(cells.map(|number| number as u64)),
        };
        self.last = Some((values, ours));
        let builder = ArrayData::builder(numbers.clone()).len(coded.len()).add_buffer(buffer);
        Ok(builder.nulls(coded.keys().nulls().cloned()).build()?)
    }

    /// Our number for each of `values`. New ones get the next numbers.
    fn number(&mut self, values: &ArrayRef) -> Fallible<Vec<usize>> {
        let rows = self.converter.convert_columns(std::slice::from_ref(values))?;
        let number = |row: arrow_row::Row<'_>| {
            self.values.get_index_of(row.data()).unwrap_or_else(|| {
                self.memory += COPIES_OF_VALUE * row.data().len() + VALUE_OVERHEAD;
                self.values.insert_full(row.data().into()).0
            })
        };
        Ok(rows.iter().map(number).collect())
    }
}
