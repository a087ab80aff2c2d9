//! Verifies the checksums of an input, so that damaged data never gets valid new ones.
//!
//! The sum is taken as the rows pass, and costs no second read.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use extsort_core::{Error, LazyBytes, Result, Source};

use super::checksum::Checksum;
use super::table::Table;
use super::unit::Unit;

const ADVICE: &str = "get a sound copy, or if it was changed on purpose, renew its checksums with \
                      fitscheck --write --force";

/// The sum that a header states for its data. Refuses a header that does not fit its own checksum.
pub fn stated_sum(unit: &Unit) -> Result<Option<Checksum>, String> {
    // A blank value means that the sum is not known.
    let given = |keyword| unit.text(keyword).filter(|value| !value.trim().is_empty());
    let stated = given("DATASUM").map(|text| {
        let invalid = |_| format!("its table's DATASUM is {text:?}, not a checksum; {ADVICE}");
        text.trim().parse().map(Checksum).map_err(invalid)
    });
    let stated = stated.transpose()?;
    // The header and the data of a unit add up to all ones.
    let implied = given("CHECKSUM").map(|_| {
        let mut header = Checksum::default();
        header.add(0, &unit.header);
        Checksum(!header.0)
    });
    match (stated, implied) {
        (Some(stated), Some(implied)) if !stated.is_same_as(implied) => {
            Err(format!("its table's header does not fit its CHECKSUM, so it is damaged; {ADVICE}"))
        }
        _ => Ok(stated.or(implied)),
    }
}

fn verdict(found: Checksum, stated: Checksum) -> Result<(), String> {
    if found.is_same_as(stated) {
        return Ok(());
    }
    Err(format!(
        "its table is damaged: the data add up to {}, where its DATASUM or CHECKSUM states {}; \
         {ADVICE}",
        found.0, stated.0
    ))
}

/// Starts to verify a `source` that is at the first row of its `table`. A stream verifies itself.
/// For a file, the rows must be shown to what is returned.
pub fn begin(source: &mut Source<'_>, table: &Table, stated: Checksum) -> Result<Option<FileSum>> {
    let data_size = table.unit.data_size;
    let padded_size = table.unit.padded_data_size();
    if source.size().is_none() {
        source.filter(|reader| {
            let found = Checksum::default();
            StreamSum { reader, stated, found, passed: 0, data_size, padded_size }
        });
        return Ok(None);
    }
    let rows_size = table.size_of(table.rows);
    let after_rows =
        source.lazy_bytes(padded_size, "its table takes")?.slice(rows_size..padded_size);
    let row_size = table.row_size as u64;
    Ok(Some(FileSum { stated, row_size, rows_size, after_rows, progress: Mutex::default() }))
}

/// Sums the data of a table as a stream passes it on.
struct StreamSum<R> {
    reader: R,
    stated: Checksum,
    found: Checksum,
    passed: u64,
    data_size: u64,
    padded_size: u64,
}

impl<R: Read> Read for StreamSum<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(out)?;
        let own = (self.padded_size - self.passed).min(count as u64);
        self.found.add(self.passed, &out[..own as usize]);
        self.passed += own;
        // The padding may be missing. Data that is cut off gets a better error elsewhere.
        let has_ended = count == 0 && !out.is_empty() && self.passed >= self.data_size;
        if has_ended || self.passed == self.padded_size {
            verdict(self.found, self.stated)
                .map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))?;
        }
        Ok(count)
    }
}

/// Sums the data of a table in a file, whose rows may be read in any order, and more than once.
pub struct FileSum {
    stated: Checksum,
    row_size: u64,
    rows_size: u64,
    /// The heap and the padding.
    after_rows: LazyBytes,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The start and end of each range of bytes that a thread has taken on. None touch.
    claimed: BTreeMap<u64, u64>,
    /// The bytes that are in `found`.
    summed: u64,
    found: Checksum,
}

impl FileSum {
    /// Takes in `rows` from number `first` on. The call that completes them gives the verdict.
    pub fn add(&self, input: &Path, first: u64, rows: &[u8]) -> Result<()> {
        let progress = || self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        let start = first * self.row_size;
        let new_ranges = progress().claim(start..start + rows.len() as u64);
        for range in new_ranges {
            let mut sum = Checksum::default();
            sum.add(
                range.start,
                &rows[(range.start - start) as usize..(range.end - start) as usize],
            );
            let mut progress = progress();
            progress.found.add(0, &sum.0.to_be_bytes());
            progress.summed += range.end - range.start;
            let complete = (progress.summed == self.rows_size).then_some(progress.found);
            drop(progress);
            complete.map(|sum_of_rows| self.finish(input, sum_of_rows)).transpose()?;
        }
        Ok(())
    }

    /// Adds what follows the rows, and gives the verdict.
    pub fn finish(&self, input: &Path, sum_of_rows: Checksum) -> Result<()> {
        let mut found = sum_of_rows;
        found.add_lazy(self.rows_size, &self.after_rows)?;
        verdict(found, self.stated).map_err(|cause| Error::invalid_input(input, cause))
    }
}

impl Progress {
    /// Claims `bytes`, and returns the ranges of them that were not claimed before.
    fn claim(&mut self, bytes: Range<u64>) -> Vec<Range<u64>> {
        let mut new_ranges = Vec::new();
        let mut joined = bytes.clone();
        // The ranges that touch `bytes` are taken out from last to first, and joined with it.
        let mut undecided_end = bytes.end;
        while let Some((&start, &end)) = self.claimed.range(..=bytes.end).next_back()
            && end >= bytes.start
        {
            self.claimed.remove(&start);
            new_ranges.push(end..undecided_end);
            undecided_end = start;
            joined = joined.start.min(start)..joined.end.max(end);
        }
        new_ranges.push(bytes.start..undecided_end);
        self.claimed.insert(joined.start, joined.end);
        new_ranges.retain(|range| !range.is_empty());
        new_ranges
    }
}

#[cfg(test)]
mod tests {
    use quickcheck::{Arbitrary, Gen};

    use super::*;

    #[test]
    fn each_byte_is_claimed_once() {
        let random = &mut Gen::from_size_and_seed(100, 1);
        for _ in 0..100 {
            let mut progress = Progress::default();
            let mut claimed = std::collections::BTreeSet::new();
            for _ in 0..20 {
                let start = u64::from(u8::arbitrary(random) % 64);
                let bytes = start..start + u64::from(u8::arbitrary(random) % 12);
                let mut found: Vec<_> =
                    progress.claim(bytes.clone()).into_iter().flatten().collect();
                found.sort_unstable();
                assert_eq!(found, bytes.filter(|&byte| claimed.insert(byte)).collect::<Vec<_>>());
            }
        }
    }
}
