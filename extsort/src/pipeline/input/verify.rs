//! Checks of records from outside: that the layout accepts them, and that they are in order.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::pairs::{Form, pairs};
use crate::pipeline::spec::{PairSpec, Spec};
use crate::{CheckReport, Error, Result};

/// Has the layout and the frame check `records`, of which the first is number `first` of the input
/// `name`. Runs in the pool.
pub fn validate(spec: &Spec, name: &Path, records: &[u8], first: u64) -> Result<()> {
    // A framer has checked its records.
    if spec.pairs.is_some() {
        return Ok(());
    }
    let len = spec.task_len();
    let pieces = records.par_chunks(len * spec.record_size).enumerate();
    let check = |first: u64, piece: &[u8]| {
        spec.layout.validate(piece, first).map_err(|reason| Error::invalid_input(name, reason))?;
        spec.frame.inspect_input(name, first, piece)
    };
    let failure = pieces.find_map_first(|(i, piece)| check(first + (i * len) as u64, piece).err());
    failure.map_or(Ok(()), Err)
}

/// Counts the duplicates and the disorder in a sequence of records.
#[derive(Default)]
pub struct Tally {
    pub report: CheckReport,
    /// The last record, or the key of the last pair.
    previous: Vec<u8>,
}

impl Tally {
    /// Takes in the next records, and adds their checksums if it `sums`. Runs in the pool.
    pub fn add(&mut self, spec: &Spec, records: &[u8], sums: bool) {
        if let Some(pair_spec) = &spec.pairs {
            return self.add_pairs(pair_spec, records, sums);
        }
        let size = spec.record_size;
        let piece_size = spec.task_len() * size;
        let examine = |(i, piece): (usize, &[u8])| {
            let start = i * piece_size;
            let mut previous =
                if i == 0 { &self.previous[..] } else { &records[start - size..start] };
            let mut report = CheckReport::default();
            for record in piece.chunks_exact(size) {
                count(
                    &mut report,
                    (!previous.is_empty()).then(|| spec.layout.compare(previous, record)),
                );
                if sums {
                    report.checksum += u128::from(crc32fast::hash(record));
                }
                previous = record;
            }
            report
        };
        let pieces = records.par_chunks(piece_size).enumerate().map(examine);
        self.report = join(self.report.clone(), pieces.reduce(CheckReport::default, join));
        if let Some(last) = records.rchunks_exact(size).next() {
            last.clone_into(&mut self.previous);
        }
    }

    /// A pair's checksum is that of its record in a file.
    fn add_pairs(&mut self, spec: &PairSpec, records: &[u8], sums: bool) {
        let writes_key = spec.framer.as_ref().is_none_or(|framer| framer.form() != Form::Value);
        let mut previous = (self.report.records > 0).then_some(&self.previous[..]);
        let mut last = None;
        for pair in pairs(records) {
            count(&mut self.report, previous.map(|key| spec.compare(key, pair.key)));
            if sums {
                let mut checksum = crc32fast::Hasher::new();
                checksum.update(if writes_key { pair.key } else { &[] });
                checksum.update(pair.value);
                self.report.checksum += u128::from(checksum.finalize());
            }
            previous = Some(pair.key);
            last = Some(pair.key);
        }
        if let Some(last) = last {
            last.clone_into(&mut self.previous);
        }
    }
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

fn join(a: CheckReport, b: CheckReport) -> CheckReport {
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
    tally: Tally,
}

impl OrderCheck {
    pub fn new(name: &Path, first_record: u64) -> Self {
        Self { name: name.into(), first_record, tally: Tally::default() }
    }

    /// Takes in the next records. Runs in the pool.
    pub fn verify(&mut self, spec: &Spec, records: &[u8]) -> Result<()> {
        validate(spec, &self.name, records, self.first_record + self.tally.report.records)?;
        self.tally.add(spec, records, false);
        match self.tally.report.first_unordered {
            Some(n) => {
                Err(Error::Unsorted { path: self.name.clone(), record: self.first_record + n })
            }
            None => Ok(()),
        }
    }
}
