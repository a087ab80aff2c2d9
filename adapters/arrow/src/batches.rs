//! Record batches as the pairs of one input.

use std::path::Path;
use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_row::{RowConverter, Rows};
use arrow_schema::Fields;
use extsort_core::{BatchSource, Error, PairBatch, Result};

use crate::dictionaries::Dictionaries;
use crate::failure::{Fallible, lock};
use crate::key::KeyMaker;
use crate::row_sizes::variable_size;
use crate::{SortColumn, rows, types};

pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The forms that a slice of a batch is in at once: the columns of its key, its keys, and its rows.
/// The fourth is a margin.
pub const FORMS_OF_SLICE: usize = 4;

/// The bytes of rows in a batch that leaves a sort.
const OUTPUT_BATCH_SIZE: usize = 1 << 20;

/// The rows in the first slice of an input. The next ones go by their size.
const FIRST_SLICE: usize = 1;

/// A slice has at most so many times the rows of the one before, and at most so many rows.
const SLICE_GROWTH: usize = 4;
const LONGEST_SLICE: usize = 4096;

/// The dictionaries of batches that are not known ahead get this share of the budget.
pub const DICTIONARY_SHARE: u64 = 8;

/// What the inputs of one sort share.
#[derive(Clone)]
pub struct Conversion {
    pub key: Arc<[SortColumn]>,
    pub dictionaries: Arc<Mutex<Dictionaries>>,
    /// The bytes of rows that are made at a time.
    pub slice_size: usize,
}

impl Conversion {
    pub fn new(key: Vec<SortColumn>, dictionaries: Dictionaries, fields: &Fields) -> Self {
        Self {
            key: key.into(),
            dictionaries: Arc::new(Mutex::new(dictionaries)),
            slice_size: rows::batch_size(fields.iter().flat_map(types::leaves).count()),
        }
    }

    /// The bytes of rows in a record batch of the result.
    pub fn output_batch_size(&self) -> usize {
        OUTPUT_BATCH_SIZE.max(self.slice_size)
    }
}

pub struct RowPairs {
    name: Arc<Path>,
    batches: Batches,
    conversion: Conversion,
    /// The sort's budget, if the dictionaries are not known ahead.
    pub budget: Option<u64>,
    /// The rows that it states.
    pub len: Option<u64>,
    keys: KeyMaker,
    /// It is made for the first rows, since there may be thousands of inputs.
    converter: Option<RowConverter>,
    batch: Option<Batch>,
    slice: Option<Slice>,
    slice_length: usize,
}

/// The rows of a batch that are not converted yet.
struct Batch {
    columns: Vec<ArrayRef>,
    /// The same with numbers in place of dictionaries.
    stored: Vec<ArrayRef>,
    left: std::ops::Range<usize>,
}

impl Batch {
    /// How many of the next `rows` to convert at once. The rows before them suggest that they have about
    /// `size` bytes, but they may be far longer.
    fn fitting(&self, rows: usize, size: usize) -> usize {
        let mut length = rows.min(self.left.len());
        let size_of = |length| {
            let rows = self.left.start..self.left.start + length;
            self.stored
                .iter()
                .map(|column| variable_size(column, rows.clone()))
                .fold(0, usize::saturating_add)
        };
        while length > 1 && size_of(length) > 2 * size {
            length /= 2;
        }
        length
    }
}

/// Rows that are converted.
struct Slice {
    keys: Rows,
    rows: Rows,
    left: std::ops::Range<usize>,
}

impl RowPairs {
    pub fn new(name: Arc<Path>, batches: Batches, conversion: Conversion) -> Self {
        Self {
            name,
            batches,
            keys: KeyMaker::new(conversion.key.clone()),
            conversion,
            budget: None,
            len: None,
            converter: None,
            batch: None,
            slice: None,
            slice_length: FIRST_SLICE,
        }
    }

    fn fill(&mut self, out: &mut PairBatch) -> Fallible<()> {
        let mut value = Vec::new();
        while !out.is_full() {
            let Some(slice) = self.slice.as_mut().filter(|slice| !slice.left.is_empty()) else {
                self.slice = None;
                self.slice = self.next_slice()?;
                if self.slice.is_none() { break } else { continue }
            };
            rows::write_value(slice.rows.row(slice.left.start).data(), &mut value)?;
            out.push(slice.keys.row(slice.left.start).data(), &value);
            slice.left.start += 1;
        }
        Ok(())
    }

    fn next_slice(&mut self) -> Fallible<Option<Slice>> {
        while self.batch.as_ref().is_none_or(|batch| batch.left.is_empty()) {
            self.batch = None;
            let Some(batch) = self.batches.next().transpose()? else { return Ok(None) };
            self.batch = Some(self.take_in(&batch)?);
        }
        let (Some(batch), Some(converter)) = (&mut self.batch, &self.converter) else {
            unreachable!("a batch has been taken in");
        };
        let length = batch.fitting(self.slice_length, self.conversion.slice_size);
        let cut = |columns: &[ArrayRef]| -> Vec<_> {
            columns.iter().map(|column| column.slice(batch.left.start, length)).collect()
        };
        let (columns, stored) = (cut(&batch.columns), cut(&batch.stored));
        batch.left.start += length;
        let keys = self.keys.keys(&columns, &stored)?;
        let rows = converter.convert_columns(&stored)?;

        let row_size = (keys.size() + rows.size()).div_ceil(length);
        let longest = LONGEST_SLICE.min(SLICE_GROWTH * self.slice_length);
        self.slice_length = (self.conversion.slice_size / row_size).clamp(1, longest);
        Ok(Some(Slice { keys, rows, left: 0..length }))
    }

    fn take_in(&mut self, batch: &RecordBatch) -> Fallible<Batch> {
        let mut dictionaries = lock(&self.conversion.dictionaries);
        if self.converter.is_none() {
            self.converter = Some(rows::converter(&dictionaries.stored)?);
        }
        let stored = dictionaries.replace(&self.name, batch.columns())?;
        let needed = DICTIONARY_SHARE * dictionaries.memory() as u64;
        if self.budget.is_some_and(|budget| budget < needed) {
            let cause = format!(
                "the dictionaries of its columns so far need a memory budget of {needed} bytes; give \
                 more, or columns without dictionaries"
            );
            return Err(Error::invalid_input(&*self.name, cause).into());
        }
        Ok(Batch { columns: batch.columns().to_vec(), stored, left: 0..batch.num_rows() })
    }
}

impl BatchSource for RowPairs {
    fn next(&mut self, out: &mut PairBatch) -> Result<()> {
        self.fill(out).map_err(|error| blame(&self.name, error))
    }

    fn expected_len(&self) -> Option<u64> {
        self.len
    }

    fn for_reverse(&mut self) {
        self.keys.is_reversed = true;
    }
}

pub fn blame(input: &Path, error: Box<dyn std::error::Error + Send + Sync>) -> Error {
    error
        .downcast()
        .map_or_else(|foreign| Error::invalid_input(input, foreign.to_string()), |own| *own)
}
