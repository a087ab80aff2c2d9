//! What a sort or a check tells its caller.

use std::fmt;
use std::time::Duration;

/// What a sort did. It prints as a short table; with the feature `serde` it serializes under these
/// names, with times in seconds.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Report {
    /// The records that went in.
    pub records: u64,
    /// The records that came out: fewer after a fold or a limit.
    pub records_out: u64,
    /// The bytes in one record. 0 if they vary in length.
    pub record_size: usize,
    /// The sorted runs that were written, or the inputs of a merge. 0 if the input fit in memory, or
    /// was in order.
    pub runs: u64,
    /// The most merges that any record went through on its way from the disk. 0 if no run was written.
    pub passes: u32,
    /// The time spent reading the input and sorting it into runs.
    #[cfg_attr(feature = "serde", serde(serialize_with = "seconds"))]
    pub split_time: Duration,
    /// The time spent merging runs into fewer runs, between the split and the output.
    #[cfg_attr(feature = "serde", serde(serialize_with = "seconds"))]
    pub merge_time: Duration,
    /// The time spent on the last merge or the gather, with writing and syncing the output.
    #[cfg_attr(feature = "serde", serde(serialize_with = "seconds"))]
    pub output_time: Duration,
    /// The time spent waiting for the backend. In the split, the reading and the spilling thread
    /// both count.
    #[cfg_attr(feature = "serde", serde(serialize_with = "seconds"))]
    pub io_wait: Duration,
    /// The processor time of the work that one thread does for all: driving the stages, making
    /// requests, and the first cut of each round of a merge. Over the process's time, it is the
    /// share that more cores do not speed up. Pushes and your own callbacks are not in it.
    #[cfg_attr(feature = "serde", serde(serialize_with = "seconds"))]
    pub serial_time: Duration,
    /// The bytes read from inputs and scratch, as they are stored.
    pub bytes_read: u64,
    /// The bytes written to scratch and outputs, as they are stored.
    pub bytes_written: u64,
    /// The bytes of the records that were written to scratch, before compression.
    pub scratch_bytes: u64,
    /// The bytes that those records took in scratch.
    pub scratch_bytes_stored: u64,
    /// The ranges, at most one a thread, that the last merge was cut into. 0 if there was no merge.
    pub ranges: usize,
    /// The records in the smallest of those ranges, over all rounds.
    pub smallest_range: u64,
    /// The records in the largest of those ranges, over all rounds.
    pub largest_range: u64,
    /// The memory budget, in bytes.
    pub memory: u64,
    /// The worker threads: fewer than asked for if the budget is small.
    pub threads: usize,
    /// The name of the backend that ran.
    pub backend: String,
    /// Why the backend, or a file of it, did not run as preferred. Empty if all did.
    pub fallbacks: Vec<String>,
    /// What the user should know although the sort succeeded.
    pub warnings: Vec<String>,
}

#[cfg(feature = "serde")]
fn seconds<S: serde::Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_secs_f64())
}

impl Report {
    /// The time of all phases together.
    pub fn total_time(&self) -> Duration {
        self.split_time + self.merge_time + self.output_time
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let megabytes = |bytes: u64| bytes as f64 / 1e6;
        let Self { records, records_out, record_size, runs, passes, threads, .. } = self;
        match record_size {
            0 => writeln!(f, "records   {records} in, {records_out} out, of any length")?,
            _ => {
                writeln!(f, "records   {records} in, {records_out} out, {record_size} bytes each")?
            }
        }
        writeln!(f, "budget    {:.1} MB of memory, threads: {threads}", megabytes(self.memory))?;
        writeln!(f, "runs      {runs}, merge passes: {passes}")?;
        if self.ranges > 0 {
            let Self { ranges, smallest_range, largest_range, .. } = self;
            writeln!(f, "ranges    {ranges}, of {smallest_range} to {largest_range} records")?;
        }
        let [total, split, merge, output, wait] =
            [self.total_time(), self.split_time, self.merge_time, self.output_time, self.io_wait]
                .map(|time| time.as_secs_f64());
        writeln!(
            f,
            "time      {total:.3} s: split {split:.3}, merge {merge:.3}, output {output:.3}"
        )?;
        let read = megabytes(self.bytes_read);
        let written = megabytes(self.bytes_written);
        writeln!(f, "I/O       {read:.1} MB read, {written:.1} MB written, {wait:.3} s waiting")?;
        if self.scratch_bytes > 0 {
            let records = megabytes(self.scratch_bytes);
            let stored = megabytes(self.scratch_bytes_stored);
            writeln!(f, "scratch   {records:.1} MB of records, stored in {stored:.1} MB")?;
        }
        write!(f, "backend   {}", self.backend)?;
        self.fallbacks.iter().try_for_each(|reason| write!(f, "\nfallback  {reason}"))?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\nwarning   {warning}"))
    }
}

/// What a check of order found, with the values that valsort reports.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct CheckReport {
    /// The records in all inputs.
    pub records: u64,
    /// The records whose key equals that of their predecessor.
    pub duplicates: u64,
    /// The records whose key is smaller than that of their predecessor.
    pub unordered: u64,
    /// The first such record, counted from 0 through all inputs.
    pub first_unordered: Option<u64>,
    /// The sum of the records' CRC-32s. A sort does not change it.
    pub checksum: u128,
    /// What the user should know about how the inputs were read.
    pub warnings: Vec<String>,
}

impl CheckReport {
    /// Whether all records are in order.
    pub fn is_sorted(&self) -> bool {
        self.unordered == 0
    }
}
