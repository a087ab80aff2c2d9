//! Checks of records from outside: that the layout accepts them, and that they are in order.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use crate::parallel;
use crate::pipeline::spec::Spec;
use crate::{CheckReport, Error, Result};

/// Has the layout and the envelope check `records`, of which the first is number `first` of the input
/// `name`. Runs in the pool.
pub fn validate(spec: &Spec, name: &Path, records: &[u8], first: u64) -> Result<()> {
    // A decoder has checked its records.
    if spec.pairs.is_some() {
        return Ok(());
    }
    let len = spec.task_len();
    let pieces = records.chunks(len * spec.record_size).enumerate();
    let check = |first: u64, piece: &[u8]| {
        spec.layout.validate(piece, first).map_err(|reason| Error::invalid_input(name, reason))?;
        spec.envelope.inspect_input(name, first, piece)
    };
    parallel::map(pieces, |(i, piece)| check(first + (i * len) as u64, piece)).collect()
}

/// Counts the duplicates and the disorder in a sequence of records.
#[derive(Default)]
pub struct OrderCounter {
    pub report: CheckReport,
    /// The last record so far, unless there was none.
    previous: Vec<u8>,
}

impl OrderCounter {
    /// Takes in the next records, and adds their checksums if it `sums`. Runs in the pool.
    pub fn add(&mut self, spec: &Spec, records: &[u8], sums: bool) {
        // A walk to find where pairs end would cost as much as the count.
        let piece_size = match spec.pairs {
            Some(_) => records.len().max(1),
            None => spec.task_len() * spec.record_size,
        };
        self.add_pieces(spec, &records.chunks(piece_size).collect::<Vec<_>>(), sums);
    }

    /// The same for consecutive `pieces` of records, none of which is empty, on a thread for each.
    pub fn add_pieces(&mut self, spec: &Spec, pieces: &[&[u8]], sums: bool) {
        let counted: Vec<_> = parallel::map(pieces, |piece| examine(spec, piece, sums)).collect();
        let mut previous = &self.previous[..];
        for (piece, (report, last)) in pieces.iter().zip(&counted) {
            let first = &piece[..spec.first_size(piece)];
            count(&mut self.report, (!previous.is_empty()).then(|| spec.compare(previous, first)));
            self.report = join(self.report.clone(), report);
            previous = last;
        }
        if let Some((_, last)) = counted.last() {
            (*last).clone_into(&mut self.previous);
        }
    }
}

/// Counts all of `records` but the first, which it only sums. Returns the last too.
fn examine<'a>(spec: &Spec, mut records: &'a [u8], sums: bool) -> (CheckReport, &'a [u8]) {
    let mut report = CheckReport::default();
    let mut previous: &[u8] = &[];
    while !records.is_empty() {
        let record;
        (record, records) = records.split_at(spec.first_size(records));
        if !previous.is_empty() {
            count(&mut report, Some(spec.compare(previous, record)));
        }
        if sums {
            report.checksum += u128::from(crc32fast::hash(spec.as_in_file(record)));
        }
        previous = record;
    }
    (report, previous)
}

/// Counts one record, given how its predecessor compares to it.
fn count(report: &mut CheckReport, order: Option<Ordering>) {
    match order {
        Some(Ordering::Equal) => report.duplicates += 1,
        Some(Ordering::Greater) => {
            report.unordered += 1;
            report.first_unordered.get_or_insert(report.records);
        }
        _ => {}
    }
    report.records += 1;
}

fn join(a: CheckReport, b: &CheckReport) -> CheckReport {
    CheckReport {
        records: a.records + b.records,
        duplicates: a.duplicates + b.duplicates,
        unordered: a.unordered + b.unordered,
        first_unordered: a.first_unordered.or(b.first_unordered.map(|n| a.records + n)),
        checksum: a.checksum.wrapping_add(b.checksum),
        ..a
    }
}

/// Refuses an input of a merge that is invalid or not sorted.
pub struct OrderCheck {
    name: PathBuf,
    first_record: u64,
    counter: OrderCounter,
}

impl OrderCheck {
    pub fn new(name: &Path, first_record: u64) -> Self {
        Self { name: name.into(), first_record, counter: OrderCounter::default() }
    }

    /// Takes in the next records. Runs in the pool.
    pub fn verify(&mut self, spec: &Spec, records: &[u8]) -> Result<()> {
        validate(spec, &self.name, records, self.first_record + self.counter.report.records)?;
        self.counter.add(spec, records, false);
        match self.counter.report.first_unordered {
            Some(n) => {
                Err(Error::Unsorted { path: self.name.clone(), record: self.first_record + n })
            }
            None => Ok(()),
        }
    }
}
