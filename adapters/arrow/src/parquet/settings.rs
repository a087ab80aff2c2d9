//! How an output is encoded, and the memory that takes. It follows the inputs and never the budget, so
//! that every budget gives the same bytes.

use extsort_core::Spool;
use parquet::basic::{Compression, ConvertedType, Type as Physical, ZstdLevel};
use parquet::file::metadata::SortingColumn;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::schema::types::SchemaDescriptor;

use super::file_writer;
use super::sizes::{ColumnSizes, Sizes};
use crate::{SortColumn, rows};

/// A row group ends at so many rows, or so many bytes before encoding.
pub const ROW_GROUP_ROWS: usize = 1 << 20;
const ROW_GROUP_SIZE: usize = 128 << 20;

/// Those of a wide table are larger, since the footer has an entry for each column of each.
const ROW_GROUP_SIZE_PER_COLUMN: usize = 256 << 10;

/// Every column fills a page at once. They share so many bytes, within these limits for each.
const ALL_PAGES: usize = 2 << 20;
const SMALLEST_PAGE: usize = 8 << 10;
const LARGEST_PAGE: usize = 256 << 10;

const LARGEST_DICTIONARY: usize = 1 << 20;

/// A file does not state its level. This is the one of `zstd`, DuckDB and Polars.
const ZSTD_LEVEL: i32 = 3;

/// What the writer of a column allocates: at once, for each byte of its dictionary, and for each of a page.
const WRITER_MEMORY: usize = 48 << 10;
const COPIES_OF_DICTIONARY: usize = 5;
const COPIES_OF_PAGE: usize = 3;

/// What a page keeps for each value until it is encoded: its number in the dictionary.
const INDEX_SIZE: usize = size_of::<u64>();

/// The tables that zstd keeps for each column, for each byte of a page.
const ZSTD_COPIES_OF_PAGE: usize = 8;

/// The rows that are collected, the batch that is made of them, and the one that is encoded.
const COPIES_OF_BATCH: usize = 6;

/// The same for a long row, which also is a page, and the least and the largest value of its column.
const COPIES_OF_ROW: usize = 10;

/// What is kept of a column of a row group until the footer is written, and of a page until its row group is.
const FOOTER_ENTRY: usize = 1 << 10;
const PAGE_ENTRY: usize = 256;

/// What a thread allocates to compress one page. Brotli's window is the largest.
const COMPRESSOR_MEMORY: usize = 1 << 20;
const BROTLI_MEMORY: usize = 6 << 20;

pub struct Settings<'a> {
    schema: &'a SchemaDescriptor,
    sizes: &'a Sizes,
    page_size: usize,
}

impl<'a> Settings<'a> {
    pub fn new(schema: &'a SchemaDescriptor, sizes: &'a Sizes) -> Self {
        let page_size = (ALL_PAGES / sizes.columns.len().max(1)).clamp(SMALLEST_PAGE, LARGEST_PAGE);
        Self { schema, sizes, page_size }
    }

    pub fn row_group_size(&self) -> usize {
        ROW_GROUP_SIZE.max(self.sizes.columns.len() * ROW_GROUP_SIZE_PER_COLUMN)
    }

    /// Beyond it, a column goes on without its dictionary. Our row groups may be larger than the input's.
    fn dictionary_size(&self, column: &ColumnSizes) -> usize {
        (2 * column.useful_dictionary).clamp(self.page_size / 2, LARGEST_DICTIONARY)
    }

    pub fn properties(&self, key: &[SortColumn], is_reversed: bool) -> WriterPropertiesBuilder {
        let sorting = key.iter().map(|part| SortingColumn {
            column_idx: part.column.leaf as i32,
            descending: part.is_descending != is_reversed,
            nulls_first: part.has_nulls_first,
        });
        let mut builder = WriterProperties::builder()
            .set_sorting_columns(Some(sorting.collect()))
            .set_data_page_size_limit(self.page_size)
            .set_data_page_row_count_limit(self.page_size / INDEX_SIZE)
            // The indexes of pages would stay in memory until the footer.
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        for (descriptor, column) in self.schema.columns().iter().zip(&self.sizes.columns) {
            let path = || descriptor.path().clone();
            builder = builder
                .set_column_compression(path(), compression(column))
                .set_column_dictionary_page_size_limit(path(), self.dictionary_size(column));
            if let Some(encoding) = column.encoding {
                builder = builder.set_column_encoding(path(), encoding);
            }
            // arrow-rs would compare these numbers as text.
            if descriptor.physical_type() == Physical::BYTE_ARRAY
                && descriptor.converted_type() == ConvertedType::DECIMAL
            {
                builder = builder.set_column_statistics_enabled(path(), EnabledStatistics::None);
            }
        }
        builder
    }

    pub fn memory(&self) -> usize {
        let Sizes { columns, rows, total_size, row_size, .. } = self.sizes;
        let of_column = |column: &ColumnSizes| {
            let page = self.page_size.min(column.total_size);
            let is_zstd = matches!(column.compression, Some(Compression::ZSTD(_)));
            WRITER_MEMORY
                + COPIES_OF_DICTIONARY * self.dictionary_size(column).min(column.total_size)
                + (COPIES_OF_PAGE + if is_zstd { ZSTD_COPIES_OF_PAGE } else { 0 }) * page
        };
        let row_groups = 1 + (rows / ROW_GROUP_ROWS).max(total_size / self.row_group_size());
        let pages = self.row_group_size().min(*total_size) / self.page_size;
        let parts = [
            columns.iter().map(of_column).sum(),
            COPIES_OF_BATCH * rows::batch_size(columns.len()).min(*total_size),
            row_size.saturating_mul(COPIES_OF_ROW),
            row_groups.saturating_mul(columns.len() * FOOTER_ENTRY),
            pages * PAGE_ENTRY,
            // One row group is copied into the file while the next is encoded.
            (2 * Spool::MEMORY + file_writer::MEMORY).min(*total_size),
        ];
        parts.into_iter().fold(0, usize::saturating_add)
    }

    pub fn thread_memory(&self) -> usize {
        let is_brotli =
            |column: &ColumnSizes| matches!(column.compression, Some(Compression::BROTLI(_)));
        let most = if self.sizes.columns.iter().any(is_brotli) {
            BROTLI_MEMORY
        } else {
            COMPRESSOR_MEMORY
        };
        most.min(self.sizes.total_size)
    }
}

fn compression(column: &ColumnSizes) -> Compression {
    match column.compression {
        Some(Compression::ZSTD(_)) => {
            Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL).unwrap_or_default())
        }
        Some(own) => own,
        None => Compression::UNCOMPRESSED,
    }
}
