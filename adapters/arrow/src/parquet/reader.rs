//! Reads a file one row group after the other, in batches of about one size in bytes.

use std::sync::Arc;

use arrow_array::RecordBatch;
use extsort_core::Result;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageIterator, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
    RowGroupMetaData,
};
use parquet::file::serialized_reader::SerializedPageReader;

use super::scan::{Chunk, WINDOW};
use super::schema::Schemas;
use super::sizes::{ChunkSizes, VALUE_OVERHEAD};
use crate::failure::Fallible;
use crate::file::InputFile;
use crate::rows;

const DICTIONARY_ENCODINGS: [Encoding; 2] = [Encoding::PLAIN_DICTIONARY, Encoding::RLE_DICTIONARY];

/// Reads the footer of `file`, without the statistics, which would only take memory.
pub fn footer(file: &InputFile) -> Fallible<ParquetMetaData> {
    let options =
        ParquetMetaDataOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
    let footer = reader.parse_and_finish(file)?;
    check_row_counts(&footer)?;
    Ok(footer)
}

/// Refuses a footer whose counts show rows that would not be read.
fn check_row_counts(footer: &ParquetMetaData) -> Fallible<()> {
    let groups = footer.row_groups();
    let hides_values = |group: &RowGroupMetaData| {
        group.num_rows() == 0 && group.columns().iter().any(|chunk| chunk.num_values() != 0)
    };
    let in_groups: i128 = groups.iter().map(|group| i128::from(group.num_rows())).sum();
    // A total that is too small loses nothing, and some writers leave it at 0.
    if in_groups < footer.file_metadata().num_rows().into() || groups.iter().any(hides_values) {
        return Err("its footer counts rows that its row groups lack".into());
    }
    Ok(())
}

pub struct Reader {
    file: InputFile,
    schemas: Arc<Schemas>,
    footer: Option<ParquetMetaData>,
    next_group: usize,
    batches: Option<ParquetRecordBatchReader>,
    /// The rows that the current row group has yet to give.
    rows_left: i64,
}

impl Reader {
    pub fn new(file: InputFile, schemas: Arc<Schemas>) -> Self {
        Self { file, schemas, footer: None, next_group: 0, batches: None, rows_left: 0 }
    }

    fn read(&mut self) -> Fallible<Option<RecordBatch>> {
        loop {
            if let Some(batch) = self.batches.as_mut().and_then(Iterator::next).transpose()? {
                self.rows_left -= batch.num_rows() as i64;
                return Ok(Some(batch));
            } else if self.rows_left != 0 {
                return Err("a row group has other rows than the footer counts".into());
            }
            self.batches = None;
            let footer = self.footer.take().map_or_else(|| footer(&self.file), Ok)?;
            let footer = &*self.footer.insert(footer);
            let Some(group) = footer.row_groups().get(self.next_group) else { return Ok(None) };
            self.next_group += 1;
            self.rows_left = group.num_rows();
            if self.rows_left != 0 {
                let group = RowGroup { file: &self.file, footer, group };
                let (levels, rows) = (&self.schemas.levels, group.rows_per_batch()?);
                self.batches = Some(ParquetRecordBatchReader::try_new_with_row_groups(
                    levels, &group, rows, None,
                )?);
            }
        }
    }
}

impl Iterator for Reader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.file.clone().guard(|| self.read()).transpose()
    }
}

struct RowGroup<'a> {
    file: &'a InputFile,
    footer: &'a ParquetMetaData,
    group: &'a RowGroupMetaData,
}

impl RowGroup<'_> {
    fn pages(&self, column: usize) -> ParquetResult<SerializedPageReader<InputFile>> {
        SerializedPageReader::new(
            self.file.for_pages(),
            self.group.column(column),
            self.num_rows(),
            None,
        )
    }

    fn rows_per_batch(&self) -> Fallible<usize> {
        let batch_size = rows::batch_size(self.group.num_columns());
        let mut row_size = 1usize;
        for column in 0..self.group.num_columns() {
            row_size = row_size.saturating_add(self.row_size(column, batch_size)?);
        }
        Ok((batch_size / row_size).max(1))
    }

    /// The bytes that a row has in a column, where the rows are longest.
    fn row_size(&self, column: usize, batch_size: usize) -> Fallible<usize> {
        let chunk = self.group.column(column);
        let sizes = ChunkSizes::of(self.file, chunk, self.num_rows())?;
        let row_size = sizes.row_size(self.longest_in_dictionary(column)?);
        // No header tells how lists, or texts that share their starts, are spread over the rows.
        let has_lists = chunk.column_descr().max_rep_level() > 0;
        let fits_one_batch =
            row_size.saturating_mul(self.num_rows()) <= batch_size / self.group.num_columns();
        if has_lists && !fits_one_batch
            || chunk.encodings().any(|own| own == Encoding::DELTA_BYTE_ARRAY)
        {
            let chunk = Chunk { file: self.file, group: self.group, column };
            return Ok(chunk.peaks(VALUE_OVERHEAD)?.window_size.div_ceil(WINDOW));
        }
        Ok(row_size)
    }

    /// Every row of a batch may have that value, however small the pages are.
    fn longest_in_dictionary(&self, column: usize) -> Fallible<usize> {
        let chunk = self.group.column(column);
        let has_dictionary =
            chunk.encodings().any(|encoding| DICTIONARY_ENCODINGS.contains(&encoding));
        if chunk.column_type() != Physical::BYTE_ARRAY || !has_dictionary {
            return Ok(0);
        }
        let Some(Page::DictionaryPage { buf, .. }) = self.pages(column)?.get_next_page()? else {
            return Ok(0);
        };
        let (mut values, mut longest) = (&buf[..], 0);
        while let Some((size, rest)) = values.split_first_chunk() {
            let size = rest.len().min(u32::from_le_bytes(*size) as usize);
            longest = longest.max(size);
            values = &rest[size..];
        }
        Ok(longest)
    }
}

impl RowGroups for RowGroup<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, column: usize) -> ParquetResult<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(Some(Box::new(self.pages(column)?)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new([self.group].into_iter())
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.footer
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}
