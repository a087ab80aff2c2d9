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
        let (chunk, rows) = (self.group.column(self.column), self.group.num_rows().try_into()?);
        let pages = SerializedPageReader::new(self.file.for_pages(), chunk, rows, None)?;
        let mut reader = ColumnReaderImpl::<T>::new(chunk.column_descr_ptr(), Box::new(pages));
        let (mut definitions, mut repetitions, mut values) = Default::default();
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
            visit(&values, levels);
            definitions.clear();
            repetitions.clear();
            values.clear();
        }
    }

    /// The most bytes in a [`WINDOW`] of rows, where each value or null takes `overhead` beyond its own.
    pub fn largest_window(self, overhead: usize) -> Fallible<usize> {
        match self.group.column(self.column).column_type() {
            Physical::BOOLEAN => self.largest_window_of::<BoolType>(overhead),
            Physical::INT32 => self.largest_window_of::<Int32Type>(overhead),
            Physical::INT64 => self.largest_window_of::<Int64Type>(overhead),
            Physical::INT96 => self.largest_window_of::<Int96Type>(overhead),
            Physical::FLOAT => self.largest_window_of::<FloatType>(overhead),
            Physical::DOUBLE => self.largest_window_of::<DoubleType>(overhead),
            Physical::BYTE_ARRAY => self.largest_window_of::<ByteArrayType>(overhead),
            Physical::FIXED_LEN_BYTE_ARRAY => {
                self.largest_window_of::<FixedLenByteArrayType>(overhead)
            }
        }
    }

    fn largest_window_of<T: DataType>(self, overhead: usize) -> Fallible<usize> {
        let mut largest = 0;
        self.scan::<T>(|values, levels| {
            let bytes: usize = values.iter().map(|value| value.as_bytes().len()).sum();
            largest = largest.max(bytes + levels * overhead);
        })?;
        Ok(largest)
    }
}
