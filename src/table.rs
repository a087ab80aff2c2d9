//! Sorts of Arrow record batches: a reader of them goes in, and one comes out. They need the feature `arrow`.
//!
//! ```
//! use std::sync::Arc;
//! use extsort::table::arrow_array::{Int32Array, RecordBatch, RecordBatchIterator, StringArray};
//!
//! let batch = RecordBatch::try_from_iter([
//!     ("city", Arc::new(StringArray::from(vec![Some("Oslo"), None, Some("Bern")])) as _),
//!     ("sales", Arc::new(Int32Array::from(vec![3, 1, 2])) as _),
//! ])?;
//! let batches = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
//! for sorted in extsort::Sorter::new().table(["city", "sales:desc"]).sort_table(batches)? {
//!     assert_eq!(sorted?.column(1).as_ref(), &Int32Array::from(vec![2, 3, 1]));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Files of Parquet and Arrow IPC are a [`FileFormat`](crate::formats::FileFormat) like any other.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use extsort_arrow::{BatchStream, RowDecoder};
pub use extsort_arrow::{arrow_array, arrow_schema};
use extsort_core::pipeline::Job;
use extsort_core::{Keep, Schema};

use crate::framing::Framing;
use crate::records::sealed::Kind;
use crate::{Input, Iter, Report, Result, Sort, Sorted, Sorter};

/// The rows of Arrow record batches, as a kind of records.
#[derive(Debug)]
pub struct Table {
    key: Vec<String>,
}

impl Kind for Table {}

impl Sorter {
    /// Sorts the rows of Arrow record batches. It needs the feature `arrow`.
    ///
    /// Each part of the `key` is `COLUMN[:desc][:nulls-first]`, where a column is a name, `a.b` for a field
    /// of a struct, or `#N`. With none, the key is all columns. Nulls come last in both directions, NaN is
    /// above all numbers, and text orders by its bytes.
    pub fn table(&self, key: impl IntoIterator<Item: Into<String>>) -> Sort<Table> {
        let key = key.into_iter().map(Into::into).collect();
        Sort::new(self, Table { key }, Framing::of(Schema::of_batches()))
    }
}

impl Sort<Table> {
    /// Keeps one row of each key: the first, as [`unique`](Self::unique) does, or the last.
    pub fn keep(self, keep: Keep) -> Self {
        self.combine_pairs(keep)
    }

    /// Reads all of `batches` on this thread, and returns a reader of their rows in order.
    ///
    /// The batches that go in and come out are the caller's, and outside the budget.
    pub fn sort_table(
        &self,
        batches: impl RecordBatchReader + Send + 'static,
    ) -> Result<SortedTable> {
        let (name, schema) = (Path::new(BatchStream::NAME), batches.schema());
        let columns = extsort_arrow::columns(schema.fields());
        let key = extsort_formats::sort_columns(name, &columns, &self.records().key)?;
        let stream = BatchStream::new(schema.clone(), key, self.sorter().budget())?;
        let (pairs, memory) = (stream.pairs(batches), stream.memory());
        let sorted = Sorted::deferred(self, move |mut settings| {
            settings.format = Arc::new(Framing::of(Schema::of_batches().stream_memory(memory)));
            Job::sort(settings, vec![Input::batches(name, pairs)])
        });
        let rows = sorted.start_iter().started()?;
        Ok(SortedTable { schema, rows, decoder: stream.decoder()? })
    }
}

/// The result of [`Sort::sort_table`], in batches of about a megabyte. It is `Send`, and ends after an
/// error. Dropping it stops the sort and frees its scratch.
pub struct SortedTable {
    schema: SchemaRef,
    rows: Iter<Table>,
    decoder: RowDecoder,
}

impl SortedTable {
    /// As [`next`](Iterator::next), with our own error.
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while !self.decoder.is_full()
            && let Some(row) = self.rows.next_record()
        {
            let (_, value) = row.inspect_err(|_| drop(self.decoder.batch()))?;
            self.decoder.take(value);
        }
        self.decoder.batch()
    }

    /// Ends the sort wherever it is, and returns its report. It is an error if the sort has failed.
    pub fn finish(self) -> Result<Report> {
        self.rows.finish()
    }
}

impl Iterator for SortedTable {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().map_err(|error| ArrowError::ExternalError(error.into())).transpose()
    }
}

impl RecordBatchReader for SortedTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl std::fmt::Debug for SortedTable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SortedTable").field("schema", &self.schema).finish_non_exhaustive()
    }
}
