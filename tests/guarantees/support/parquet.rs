//! Writes and reads Parquet files with arrow-rs.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use extsort::table::arrow_array::cast::AsArray;
use extsort::table::arrow_array::types::UInt64Type;
use extsort::table::arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use extsort_arrow::parquet_rs::arrow::ArrowWriter;
use extsort_arrow::parquet_rs::arrow::ProjectionMask;
use extsort_arrow::parquet_rs::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use extsort_arrow::parquet_rs::file::properties::WriterProperties;

use super::Data;

/// A table of a key, and columns of text. It is one row group.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub rows: u64,
    pub texts: usize,
    pub text_size: usize,
    /// Each column of text has so many different values.
    pub distinct: u64,
}

impl Table {
    pub fn batches(self) -> impl Iterator<Item = RecordBatch> + Send {
        let step = ((256 << 10) / (self.texts * self.text_size)).max(1);
        (0..self.rows).step_by(step).map(move |start| {
            let rows = start..self.rows.min(start + step as u64);
            let keys: ArrayRef =
                Arc::new(UInt64Array::from_iter_values(rows.clone().map(Data::hash)));
            let text = |row: u64| {
                format!("{:016x}", Data::hash(row % self.distinct)).repeat(self.text_size / 16)
            };
            let texts: ArrayRef = Arc::new(StringArray::from_iter_values(rows.map(text)));
            let texts = (0..self.texts).map(|number| (format!("text{number}"), texts.clone()));
            RecordBatch::try_from_iter([("key".into(), keys)].into_iter().chain(texts)).unwrap()
        })
    }

    pub fn write(self, path: PathBuf) -> PathBuf {
        let schema = self.batches().next().unwrap().schema();
        let properties = WriterProperties::builder().set_max_row_group_row_count(None).build();
        let mut writer =
            ArrowWriter::try_new(File::create(&path).unwrap(), schema, Some(properties)).unwrap();
        self.batches().for_each(|batch| writer.write(&batch).unwrap());
        writer.close().unwrap();
        path
    }

    /// Checks the keys of an output, and returns the number of its row groups.
    pub fn assert_sorted_in(self, path: &Path) -> usize {
        let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
        let (groups, mask) = (
            builder.metadata().num_row_groups(),
            ProjectionMask::leaves(builder.parquet_schema(), [0]),
        );
        let batches = builder.with_projection(mask).build().unwrap().map(Result::unwrap);
        let keys = batches
            .flat_map(|batch| batch.column(0).as_primitive::<UInt64Type>().values().to_vec());
        let mut expected: Vec<_> = (0..self.rows).map(Data::hash).collect();
        expected.sort_unstable();
        assert!(keys.eq(expected), "the keys are wrong");
        groups
    }
}
