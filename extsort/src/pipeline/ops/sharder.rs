//! Cuts files into pieces, for a sort that several machines share: inputs into shards, and sorted
//! files into the parts of their merge.
//!
//! A *position* counts the records of a file, or its bytes if they vary in length.

use std::ops::Range;

use super::open::Operation;
use crate::cut::{Compare, Searchable, Splitter, cut};
use crate::io::Extent;
use crate::pairs::PairBatch;
use crate::pipeline::Settings;
use crate::pipeline::spec::Spec;
use crate::source::{Body, SourceFile};
use crate::{Decoder, Error, Input, Result};

/// A shard leaves this share of the largest chunk free, since its sort's plan differs a little.
const SHARD_MARGIN_SHARE: u64 = 8;

/// What a typical record grows by in memory, where it has a header and a key.
const PAIR_GROWTH: u64 = 2;

/// The first read in the search for a record's end. The next ones are twice as long...
const FIRST_READ: u64 = 1 << 10;
/// ...up to this.
const LONGEST_READ: u64 = 1 << 20;

/// The number of an input, and a range of its positions.
pub type Piece = (usize, Range<u64>);

/// Regular files that are open to be cut.
pub struct Sharder {
    operation: Operation,
    files: Vec<SourceFile>,
}

impl Sharder {
    /// Reads only what the format needs to find the records.
    pub fn open(settings: Settings, inputs: Vec<Input<'_>>) -> Result<Self> {
        let (operation, sources) = Operation::open(settings, Some(inputs))?;
        if operation.spec.decoder().is_some_and(|decoder| decoder.terminator().is_none()) {
            let cause = "this format's records can be found only from the start of a file, so it \
                         cannot be cut into shards";
            return Err(Error::invalid_option(cause));
        }
        let mut files = Vec::new();
        for source in sources {
            let Body::File(file) = &source.body else {
                let reason = "it is read as a stream, so it cannot be cut into shards";
                return Err(Error::invalid_input(source.name(), reason));
            };
            files.push(file.clone());
        }
        Ok(Self { operation, files })
    }

    /// The number of the first file that has more than one record.
    pub fn first_with_two_records(&self) -> Result<Option<usize>> {
        for (number, length) in self.lengths().into_iter().enumerate() {
            if self.probe(number).record_start(1)? < length {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// Cuts the sequence of all records into shards that can be sorted within the budget, and into
    /// no fewer than `least` if it can. Small files share a shard.
    pub fn shards(&self, least: u64) -> Result<Vec<Vec<Piece>>> {
        let lengths = self.lengths();
        let even = lengths.iter().sum::<u64>().div_ceil(least.max(1));
        let shard_length = self.longest_shard().min(even).max(1);
        let mut shards: Vec<Vec<Piece>> = Vec::new();
        let mut room = 0;
        for (number, length) in lengths.into_iter().enumerate() {
            let mut start = 0;
            while start < length {
                self.operation.runtime.stop.check()?;
                if room == 0 {
                    shards.push(Vec::new());
                    room = shard_length;
                }
                let end = self.probe(number).record_start(length.min(start + room))?;
                shards.last_mut().expect("one has been added").push((number, start..end));
                room = room.saturating_sub(end - start);
                start = end;
            }
        }
        Ok(shards)
    }

    /// Where part number `part` of `parts` starts in each file. The files must be sorted.
    ///
    /// The parts of their merge then have the same number of positions, give or take a record. If
    /// the sort folds, a part starts with the first record of a key instead.
    pub fn part_start(&self, part: u64, parts: u64) -> Result<Vec<u64>> {
        let spec = &self.operation.spec;
        // After the last pair there is an empty one, which comes after all others.
        let compare = |a: &[u8], b: &[u8]| match a.is_empty() || b.is_empty() {
            true => a.is_empty().cmp(&b.is_empty()),
            false => spec.compare(a, b),
        };
        let lengths = self.lengths();
        let total: u64 = lengths.iter().sum();
        let rank = total / parts * part + part.min(total % parts);
        let mut probes: Vec<_> = (0..self.files.len()).map(|number| self.probe(number)).collect();
        let windows = lengths.iter().map(|&length| 0..length).collect();
        let mut positions = cut(&compare, &mut probes, windows, rank..=rank)?;
        if spec.folds() {
            move_to_start_of_key(&compare, &mut probes, &lengths, &mut positions)?;
        }
        probes.iter().zip(positions).map(|(probe, at)| probe.record_start(at)).collect()
    }

    /// The positions in each file.
    fn lengths(&self) -> Vec<u64> {
        self.files.iter().map(|file| file.size() / self.position_size()).collect()
    }

    fn position_size(&self) -> u64 {
        self.operation.spec.layout.record_size() as u64
    }

    fn longest_shard(&self) -> u64 {
        let chunk = self.operation.plan.split.whole_size as u64;
        match self.operation.spec.pairs {
            Some(_) => chunk / PAIR_GROWTH,
            None => (chunk - chunk / SHARD_MARGIN_SHARE) / self.position_size(),
        }
    }

    fn probe(&self, number: usize) -> FileProbe<'_> {
        let file = &self.files[number];
        FileProbe { operation: &self.operation, file, loaded: None, record: Vec::new() }
    }
}

/// Moves a cut back, to before all records that have the key of the first record after it.
fn move_to_start_of_key(
    compare: Compare<'_>,
    probes: &mut [FileProbe<'_>],
    lengths: &[u64],
    positions: &mut [u64],
) -> Result<()> {
    let mut first: Option<Vec<u8>> = None;
    for ((probe, &length), &position) in probes.iter_mut().zip(lengths).zip(&*positions) {
        if position < length {
            let record = probe.record(position)?;
            if first.as_ref().is_none_or(|first| compare(record, first).is_lt()) {
                first = Some(record.to_vec());
            }
        }
    }
    let Some(record) = &first else { return Ok(()) };
    // Among equal keys, a splitter comes before the records of any later run.
    let splitter = Splitter { compare, record, run: 0, position: 0 };
    for (probe, position) in probes.iter_mut().zip(positions) {
        *position = splitter.search(probe, splitter.run + 1, 0..*position, *position)?;
    }
    Ok(())
}

/// Looks up single records of a file. It holds no descriptor, so there may be thousands.
struct FileProbe<'a> {
    operation: &'a Operation,
    file: &'a SourceFile,
    /// The position of `record`.
    loaded: Option<u64>,
    record: Vec<u8>,
}

impl FileProbe<'_> {
    fn spec(&self) -> &Spec {
        &self.operation.spec
    }

    /// The first position from `position` on at which a record starts, or the file ends.
    fn record_start(&self, position: u64) -> Result<u64> {
        match self.spec().decoder() {
            Some(decoder) => self.after_terminator(&self.file.open()?, decoder, position),
            None => Ok(position),
        }
    }

    fn after_terminator(
        &self,
        extent: &Extent,
        decoder: &dyn Decoder,
        position: u64,
    ) -> Result<u64> {
        // A record starts at `position` if the byte before it ends one.
        let Some(mut start) = position.checked_sub(1) else { return Ok(0) };
        let terminator = decoder.terminator();
        let mut read_size = FIRST_READ;
        while start < self.file.size() {
            let end = self.file.size().min(start + read_size);
            let bytes = extent.read_to_vec(start..end)?;
            if let Some(at) = bytes.iter().position(|&byte| Some(byte) == terminator) {
                return Ok(start + at as u64 + 1);
            }
            start = end;
            read_size = LONGEST_READ.min(2 * read_size);
        }
        Ok(self.file.size())
    }

    /// The pair of the first record that starts from `position` on, or nothing if none does.
    fn read_pair(&self, decoder: &dyn Decoder, position: u64) -> Result<Vec<u8>> {
        let extent = self.file.open()?;
        let start = self.after_terminator(&extent, decoder, position)?;
        if start == self.file.size() {
            return Ok(Vec::new());
        }
        let invalid = |cause: &str| {
            Error::invalid_input(&self.file.path, format!("the record at byte {start}: {cause}"))
        };
        let end = self.after_terminator(&extent, decoder, start + 1)?;
        if end - start > self.spec().largest_record() as u64 {
            return Err(invalid("it is too long for the budget"));
        }
        let mut pair = PairBatch::default();
        decoder.decode(&extent.read_to_vec(start..end)?, &mut pair).map_err(|e| invalid(&e))?;
        Ok(pair.bytes().to_vec())
    }
}

impl Searchable for FileProbe<'_> {
    fn record(&mut self, position: u64) -> Result<&[u8]> {
        if self.loaded != Some(position) {
            self.operation.runtime.stop.check()?;
            let size = self.spec().record_size as u64;
            self.record = match self.spec().decoder() {
                Some(decoder) => self.read_pair(decoder, position)?,
                None => self.file.open()?.read_to_vec(position * size..(position + 1) * size)?,
            };
            self.loaded = Some(position);
        }
        Ok(&self.record)
    }
}
