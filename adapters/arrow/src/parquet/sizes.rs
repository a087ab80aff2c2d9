//! Learns from footers and page headers how much memory the inputs take to read, and how they are encoded.

use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};

use super::pages::{Page, each_page};
use super::read_ahead;
use super::scan::Chunk;
use crate::failure::Fallible;
use crate::file::InputFile;
use crate::rows;

/// A chunk up to this size counts as one page, which spares reading its headers.
const SMALL_CHUNK: usize = 64 << 10;

/// What the reader of a column allocates besides its pages, and what zstd adds to that.
const READER_MEMORY: usize = 16 << 10;
const ZSTD_READER_MEMORY: usize = 160 << 10;

/// A page that is being loaded is there compressed and decompressed, beside the one before it.
const COPIES_OF_NEW_PAGE: usize = 2;

/// A batch is read, others wait, and one is converted. A long row is a batch, and is in its later forms too.
const COPIES_OF_BATCH: usize = 3 + read_ahead::DEPTH;
const COPIES_OF_ROW: usize = COPIES_OF_BATCH + 3;

/// A footer is there as bytes and as many small allocations.
const COPIES_OF_FOOTER: usize = 2;

/// What a value takes in a batch besides its bytes: an offset, and its levels.
pub const VALUE_OVERHEAD: usize = 8;

/// No header tells how long the longest list is, only that a page holds it. While rows of whole pages
/// stay within this share of the budget, they are planned for. Otherwise the lists are read and measured.
const UNMEASURED_ROW_SHARE: u64 = 512;

/// The encodings that a writer has chosen on purpose.
const CHOSEN_ENCODINGS: [Encoding; 4] = [
    Encoding::DELTA_BINARY_PACKED,
    Encoding::DELTA_BYTE_ARRAY,
    Encoding::DELTA_LENGTH_BYTE_ARRAY,
    Encoding::BYTE_STREAM_SPLIT,
];

/// Of all inputs so far.
pub struct Sizes {
    pub columns: Vec<ColumnSizes>,
    /// What reading one file allocates at most.
    pub read_memory: usize,
    /// The most bytes in a row, as far as headers and the lengths of lists show.
    pub row_size: usize,
    pub rows: usize,
    /// About the bytes of all rows, decoded.
    pub total_size: usize,
    /// Whether no sort follows, so that lists are not worth measuring.
    is_only_shown: bool,
}

#[derive(Clone, Default)]
pub struct ColumnSizes {
    /// Those of its first chunk.
    pub compression: Option<Compression>,
    pub encoding: Option<Encoding>,
    /// The largest dictionary whose values came twice or more on average.
    pub useful_dictionary: usize,
    pub values: usize,
    pub total_size: usize,
}

/// Of one column in one row group.
pub struct ChunkSizes {
    pub dictionary: Page,
    largest_page: usize,
    /// The bytes of a value in the page that has the longest.
    value_size: usize,
    /// On average.
    values_per_row: usize,
    /// The most values in a page if the column has lists, and 1 otherwise.
    most_in_row: usize,
}

impl ChunkSizes {
    pub fn of(file: &InputFile, chunk: &ColumnChunkMetaData, rows: usize) -> Fallible<Self> {
        let size = usize::try_from(chunk.uncompressed_size())?;
        let values = usize::try_from(chunk.num_values())?;
        let width = match chunk.column_type() {
            Physical::FIXED_LEN_BYTE_ARRAY => chunk.column_descr().type_length().try_into()?,
            _ => size_of::<i64>(),
        };
        let values_per_row = values.div_ceil(rows.max(1));
        let mut sizes = Self {
            dictionary: Page::default(),
            largest_page: 0,
            value_size: width,
            values_per_row,
            most_in_row: 1,
        };
        let has_lists = chunk.column_descr().max_rep_level() > 0;
        let mut add = |page: Page| {
            match page.is_dictionary {
                true => sizes.dictionary = page,
                false => sizes.largest_page = sizes.largest_page.max(page.size),
            }
            if has_lists && !page.is_dictionary {
                sizes.most_in_row = sizes.most_in_row.max(page.values);
            }
            sizes.value_size = sizes.value_size.max(page.size / page.values.max(1));
        };
        if size > SMALL_CHUNK {
            each_page(file, chunk, add)?;
        } else {
            add(Page { is_dictionary: false, size, values });
        }
        // Values that share their starts, or a dictionary, take far more than their pages.
        let decoded = usize::try_from(chunk.unencoded_byte_array_data_bytes().unwrap_or(0))?;
        sizes.value_size = sizes.value_size.max(decoded / values.max(1));
        Ok(sizes)
    }

    /// The bytes that a row has in this column, if some value may have `longest` bytes.
    pub fn row_size(&self, longest: usize) -> usize {
        self.values_per_row.saturating_mul(self.value_size.max(longest) + VALUE_OVERHEAD)
    }

    /// The bytes of a row that has so many `values` in this column.
    fn size_of(&self, values: usize) -> usize {
        values.saturating_mul(self.value_size + VALUE_OVERHEAD)
    }
}

/// The most bytes in a row of `group`, whose `chunks` have these sizes.
fn longest_row(
    file: &InputFile,
    group: &RowGroupMetaData,
    chunks: &[ChunkSizes],
) -> Fallible<usize> {
    let by_pages =
        chunks.iter().map(|sizes| sizes.size_of(sizes.most_in_row.max(sizes.values_per_row)));
    let by_pages = by_pages.fold(0, usize::saturating_add);
    if by_pages as u64 <= file.budget / UNMEASURED_ROW_SHARE {
        return Ok(by_pages);
    }
    chunks.iter().enumerate().try_fold(0_usize, |total, (column, sizes)| {
        let values = match sizes.most_in_row {
            1 => sizes.values_per_row,
            _ => Chunk { file, group, column }.peaks(0)?.values_in_row,
        };
        Ok(total.saturating_add(sizes.size_of(values)))
    })
}

impl Sizes {
    pub fn new(first: &ParquetMetaData, is_only_shown: bool) -> Self {
        let columns = first.file_metadata().schema_descr().num_columns();
        let columns = vec![ColumnSizes::default(); columns];
        Self { columns, read_memory: 0, row_size: 0, rows: 0, total_size: 0, is_only_shown }
    }

    pub fn add(&mut self, file: &InputFile, footer: &ParquetMetaData) -> Fallible<()> {
        let footer_memory = COPIES_OF_FOOTER * footer.memory_size();
        let batch_size = rows::batch_size(self.columns.len());
        for group in footer.row_groups() {
            let rows = usize::try_from(group.num_rows())?;
            let (mut held, mut largest, mut row_size) = (0usize, 0, 0usize);
            let mut chunks = Vec::new();
            for (chunk, column) in group.columns().iter().zip(&mut self.columns) {
                refuse_unreadable(file, chunk)?;
                let sizes = ChunkSizes::of(file, chunk, rows)?;
                column.add(chunk, &sizes);
                let is_zstd = matches!(chunk.compression(), Compression::ZSTD(_));
                held += READER_MEMORY + if is_zstd { ZSTD_READER_MEMORY } else { 0 };
                held += sizes.dictionary.size + sizes.largest_page;
                largest = largest.max(sizes.dictionary.size).max(sizes.largest_page);
                row_size = row_size.saturating_add(sizes.row_size(0));
                chunks.push(sizes);
            }
            let longest_row =
                if self.is_only_shown { row_size } else { longest_row(file, group, &chunks)? };
            let memory = footer_memory
                + held
                + COPIES_OF_NEW_PAGE * largest
                + COPIES_OF_BATCH * batch_size.min(rows.saturating_mul(row_size));
            let memory = memory.saturating_add(longest_row.saturating_mul(COPIES_OF_ROW));
            self.read_memory = self.read_memory.max(memory);
            self.row_size = self.row_size.max(longest_row);
            self.rows = self.rows.saturating_add(rows);
            self.total_size = self.total_size.saturating_add(rows.saturating_mul(row_size));
        }
        Ok(())
    }
}

impl ColumnSizes {
    fn add(&mut self, chunk: &ColumnChunkMetaData, sizes: &ChunkSizes) {
        if self.compression.is_none() {
            self.compression = Some(chunk.compression());
            self.encoding = chunk.encodings().find(|encoding| CHOSEN_ENCODINGS.contains(encoding));
        }
        let values = chunk.num_values() as usize;
        if sizes.dictionary.values <= values / 2 && sizes.largest_page < sizes.dictionary.size {
            self.useful_dictionary = self.useful_dictionary.max(sizes.dictionary.size);
        }
        self.values = self.values.saturating_add(values);
        self.total_size = self.total_size.saturating_add(values.saturating_mul(sizes.value_size));
    }
}

fn refuse_unreadable(file: &InputFile, chunk: &ColumnChunkMetaData) -> Fallible<()> {
    let cause = match chunk.compression() {
        _ if chunk.file_path().is_some_and(|path| !path.is_empty()) => {
            "lies in other files; name those"
        }
        Compression::LZO => "is compressed with LZO, which we cannot read",
        Compression::ZSTD(_) if !cfg!(feature = "zstd") => {
            "is compressed with zstd, which this build lacks; turn on the feature `zstd`"
        }
        _ => return Ok(()),
    };
    Err(file.invalid(format!("the column {} {cause}", chunk.column_path())).into())
}
