//! Reads the values of one column chunk as they are stored, where headers do not tell enough.

use parquet::basic::Type as Physical;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    AsBytes, BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType,
    Int32Type, Int64Type, Int96Type,
};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use crate::failure::Fallible;
use crate::file::InputFile;

/// The rows that are read at a time. Each may be very long.
pub const WINDOW: usize = 8;

/// One column in one row group.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub file: &'a InputFile,
    pub group: &'a RowGroupMetaData,
    pub column: usize,
}

impl Chunk<'_> {
    /// Gives `visit` the values of each [`WINDOW`] of rows, and their number with the nulls.
    pub fn scan<T: DataType>(self, mut visit: impl FnMut(&[T::T], usize)) -> Fallible<()> {
        self.scan_with_repetitions::<T>(|values, levels, _| visit(values, levels))
    }

    /// The same with their repetition levels, of which a 0 starts a row. Only lists have any.
    fn scan_with_repetitions<T: DataType>(
        self,
        mut visit: impl FnMut(&[T::T], usize, &[i16]),
    ) -> Fallible<()> {
        let (chunk, rows) = (self.group.column(self.column), self.group.num_rows().try_into()?);
        let pages = SerializedPageReader::new(self.file.for_pages(), chunk, rows, None)?;
        let mut reader = ColumnReaderImpl::<T>::new(chunk.column_descr_ptr(), Box::new(pages));
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            let (_, _, levels) = reader.read_records(
                WINDOW,
                Some(&mut definitions),
                Some(&mut repetitions),
                &mut values,
            )?;
            if levels == 0 {
                return Ok(());
            }
            visit(&values, levels, &repetitions);
            definitions.clear();
            repetitions.clear();
            values.clear();
        }
    }

    /// Each value or null counts as `overhead` bytes beyond its own.
    pub fn peaks(self, overhead: usize) -> Fallible<Peaks> {
        match self.group.column(self.column).column_type() {
            Physical::BOOLEAN => self.peaks_of::<BoolType>(overhead),
            Physical::INT32 => self.peaks_of::<Int32Type>(overhead),
            Physical::INT64 => self.peaks_of::<Int64Type>(overhead),
            Physical::INT96 => self.peaks_of::<Int96Type>(overhead),
            Physical::FLOAT => self.peaks_of::<FloatType>(overhead),
            Physical::DOUBLE => self.peaks_of::<DoubleType>(overhead),
            Physical::BYTE_ARRAY => self.peaks_of::<ByteArrayType>(overhead),
            Physical::FIXED_LEN_BYTE_ARRAY => self.peaks_of::<FixedLenByteArrayType>(overhead),
        }
    }

    fn peaks_of<T: DataType>(self, overhead: usize) -> Fallible<Peaks> {
        let mut peaks = Peaks::default();
        self.scan_with_repetitions::<T>(|values, levels, repetitions| {
            let bytes: usize = values.iter().map(|value| value.as_bytes().len()).sum();
            peaks.window_size = peaks.window_size.max(bytes + levels * overhead);
            let rows = repetitions.chunk_by(|_, &next| next > 0);
            peaks.values_in_row = rows.map(<[_]>::len).fold(peaks.values_in_row, usize::max);
        })?;
        Ok(peaks)
    }
}

/// Where a chunk is densest.
#[derive(Default)]
pub struct Peaks {
    /// The most bytes in a [`WINDOW`] of rows.
    pub window_size: usize,
    /// The most values and nulls in the lists of one row.
    pub values_in_row: usize,
}
