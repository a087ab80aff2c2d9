//! Rows as the values of pairs, and their way back into record batches.
//!
//! A value is the size of a row, as four bytes, and then the row. An output gets values as one run of
//! bytes, and the sizes cut that into rows again.

use arrow_array::{RecordBatch, make_array};
use arrow_data::ArrayData;
use arrow_row::{RowConverter, SortField};
use arrow_schema::{Fields, SchemaRef};
use extsort_core::{Error, Result};

use crate::dictionaries::{self, Dictionaries};
use crate::failure::Fallible;
use crate::types::without_empty_buffers;

type Size = [u8; 4];

/// The bytes of rows in a batch, unless a table is wide.
const BATCH_SIZE: usize = 512 << 10;

/// Each column of a batch has a fixed cost, so it gets so many bytes at least.
const BATCH_SIZE_PER_COLUMN: usize = 2 << 10;

/// The bytes of rows that are converted at a time, for a table of so many `columns`.
pub fn batch_size(columns: usize) -> usize {
    BATCH_SIZE.max(columns * BATCH_SIZE_PER_COLUMN)
}

pub fn converter(fields: &Fields) -> Fallible<RowConverter> {
    let fields = fields.iter().map(|field| SortField::new(field.data_type().clone()));
    Ok(RowConverter::new(fields.collect())?)
}

/// Makes `value` that of `row`.
pub fn write_value(row: &[u8], value: &mut Vec<u8>) -> Fallible<()> {
    let size =
        u32::try_from(row.len()).map_err(|_| Error::overflow("a row has more than 4 GiB"))?;
    value.clear();
    value.extend_from_slice(&size.to_ne_bytes());
    value.extend_from_slice(row);
    Ok(())
}

/// Collects the values of sorted pairs, and makes record batches of them.
///
/// Where a batch ends depends only on the rows.
pub struct RowDecoder {
    schema: SchemaRef,
    converter: RowConverter,
    dictionaries: Vec<ArrayData>,
    batch_size: usize,
    values: Vec<u8>,
    /// Where each whole value ends.
    ends: Vec<usize>,
}

impl RowDecoder {
    pub(crate) fn new(
        schema: SchemaRef,
        dictionaries: &Dictionaries,
        batch_size: usize,
    ) -> Fallible<Self> {
        Ok(Self {
            schema,
            converter: converter(&dictionaries.stored)?,
            dictionaries: dictionaries.values()?,
            batch_size,
            values: Vec::new(),
            ends: Vec::new(),
        })
    }

    /// Takes in the first of `bytes`, until it is full, and returns how many. They may end within a value.
    pub fn take(&mut self, bytes: &[u8]) -> usize {
        let mut rest = bytes;
        while !rest.is_empty() && !self.is_full() {
            let end = self.end_of_next();
            let piece =
                rest.split_off(..rest.len().min(end - self.values.len())).unwrap_or_default();
            self.values.extend_from_slice(piece);
            if self.values.len() == self.end_of_next() {
                self.ends.push(self.values.len());
            }
        }
        bytes.len() - rest.len()
    }

    /// Where the value that is not whole yet ends, or else its size does.
    fn end_of_next(&self) -> usize {
        let start = self.size();
        let size = self.values[start..].first_chunk().copied().map_or(0, u32::from_ne_bytes);
        start + size_of::<Size>() + size as usize
    }

    /// The bytes of its whole values.
    pub(crate) fn size(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Whether it has enough rows for a batch.
    pub fn is_full(&self) -> bool {
        self.size() >= self.batch_size
    }

    /// The rows that it has taken since the last batch, if there are any.
    pub fn batch(&mut self) -> Result<Option<RecordBatch>> {
        if self.ends.is_empty() {
            return Ok(None);
        }
        let batch = self.decode().map_err(Error::other)?;
        self.values.clear();
        self.values.shrink_to(2 * self.batch_size);
        self.ends.clear();
        Ok(Some(batch))
    }

    fn decode(&self) -> Fallible<RecordBatch> {
        let parser = self.converter.parser();
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let rows = starts.zip(&self.ends).map(|(start, &end)| &self.values[start..end]);
        let rows = rows.map(|value| parser.parse(&value[size_of::<Size>()..]));
        let stored = self.converter.convert_rows(rows)?;
        let mut columns = dictionaries::restore(&stored, self.schema.fields(), &self.dictionaries)?;
        for column in &mut columns {
            if let Some(data) = without_empty_buffers(&column.to_data())? {
                *column = make_array(data);
            }
        }
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}
