//! Finds for each column of INT96 times a unit in which 64 bits lose nothing. arrow-rs cannot write INT96.

use parquet::basic::{LogicalType, TimeUnit, Type as Physical};
use parquet::data_type::{Int96, Int96Type};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::SchemaDescriptor;

use super::scan::Chunk;
use crate::failure::Fallible;
use crate::file::InputFile;

const JULIAN_DAY_OF_1970: i128 = 2_440_588;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;
const NANOS_PER_MICRO: i128 = 1000;

pub struct Int96Times(Vec<Times>);

/// What fits all the times of one column so far.
struct Times {
    column: usize,
    fits_micros: bool,
    fits_nanos: bool,
}

impl Int96Times {
    pub fn new(schema: &SchemaDescriptor) -> Self {
        let is_int96 = |&column: &usize| schema.column(column).physical_type() == Physical::INT96;
        let columns = (0..schema.num_columns()).filter(is_int96);
        Self(columns.map(|column| Times { column, fits_micros: true, fits_nanos: true }).collect())
    }

    /// Reads all such times of one input.
    pub fn add(&mut self, file: &InputFile, footer: &ParquetMetaData) -> Fallible<()> {
        for times in &mut self.0 {
            for group in footer.row_groups() {
                let chunk = Chunk { file, group, column: times.column };
                chunk.scan::<Int96Type>(|values, _| {
                    values.iter().for_each(|time| times.add(time))
                })?;
                if !times.fits_micros && !times.fits_nanos {
                    let cause = format!(
                        "the column {} has INT96 times that no 64-bit timestamp holds: some have \
                         nanoseconds, and some lie outside the years 1677 to 2262",
                        group.column(times.column).column_path()
                    );
                    return Err(file.invalid(cause).into());
                }
            }
        }
        Ok(())
    }

    /// The type of each such column. INT96 states no zone, so it has one only if `zones` says so of its leaf.
    pub fn types(&self, zones: &[bool]) -> Vec<LogicalType> {
        let timestamp = |times: &Times| {
            // Spark writes most of these times, and reads no nanoseconds.
            let unit = if times.fits_micros { TimeUnit::MICROS } else { TimeUnit::NANOS };
            LogicalType::timestamp(zones.get(times.column) == Some(&true), unit)
        };
        self.0.iter().map(timestamp).collect()
    }
}

impl Times {
    fn add(&mut self, time: &Int96) {
        let &[low, high, day] = time.data() else { return };
        let within_day = (u64::from(high) << 32 | u64::from(low)).cast_signed();
        let julian = i128::from(day.cast_signed()) * NANOS_PER_DAY + i128::from(within_day);
        let since_1970 = julian - JULIAN_DAY_OF_1970 * NANOS_PER_DAY;
        let fits = |number: i128| i64::try_from(number).is_ok();
        self.fits_nanos &= fits(since_1970);
        // Spark's Julian microseconds wrap round for its latest times, and wrap back when they are read.
        self.fits_micros &= julian % NANOS_PER_MICRO == 0
            && (fits(since_1970 / NANOS_PER_MICRO) || fits(julian / NANOS_PER_MICRO));
    }
}
