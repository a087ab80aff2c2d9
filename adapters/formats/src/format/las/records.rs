//! Variable-length records (VLRs): those in front of the points, and the extended ones after them.

use std::collections::BTreeSet;
use std::ops::Range;

use extsort_core::{Error, LazyBytes, Result, Source};

use super::extra;
use super::head::inconsistent;
use super::point::until_nul;
use crate::format::join::Digest;
use crate::limits::MAX_HEADER_SIZE;

/// A record starts with 2 reserved bytes, an owner of 16, a number of 2, a size of 2, and a
/// description of 32. An extended one has a size of 8.
const HEADER_SIZE: u64 = 54;
const EXTENDED_HEADER_SIZE: u64 = 60;
const OWNER: Range<usize> = 2..18;
const NUMBER_AT: usize = 18;
const SIZE_AT: usize = 20;

/// The owner of the records that give the coordinate system, and the number of its text form.
const PROJECTION: &[u8] = b"LASF_Projection";
const WELL_KNOWN_TEXT: u16 = 2112;

/// What a record has to do with the points.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    CoordinateSystem,
    /// The names of the classes.
    Classes,
    /// How waveforms were sampled.
    WaveformDescriptor,
    ExtraBytes,
    /// It finds points by their place in the file, so a sort outdates it.
    SpatialIndex,
    /// The extent of one tile of a larger cloud, so a join outdates it.
    Tile,
    /// It says nothing any more.
    Obsolete,
    /// Text, waveforms, or a vendor's own.
    Other,
}

impl Kind {
    fn of(owner: &[u8], number: u16) -> Self {
        match (owner, number) {
            (PROJECTION, _) => Self::CoordinateSystem,
            (b"LASF_Spec", 0) => Self::Classes,
            (b"LASF_Spec", 4) => Self::ExtraBytes,
            (b"LASF_Spec", 100..=354) => Self::WaveformDescriptor,
            (b"copc" | b"copc_temporal", _) | (b"LAStools", 30) | (b"liblas", 42 | 43) => {
                Self::SpatialIndex
            }
            (b"LAStools", 10 | 20) => Self::Tile,
            (b"LASF_Spec", 7) | (b"laszip encoded", _) => Self::Obsolete,
            _ => Self::Other,
        }
    }
}

/// What a record says. Records that say the same are equal, wherever they are.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Statement {
    pub kind: Kind,
    pub owner: Vec<u8>,
    pub number: u16,
    /// Empty unless inputs are compared.
    digest: Digest,
}

#[derive(Clone)]
struct Record {
    statement: Statement,
    /// Its bytes with its header, counted from the start of the first record.
    place: Range<u64>,
    /// The contents of a record of extra bytes.
    descriptions: Vec<u8>,
    is_left_out: bool,
}

/// The records on one side of the points.
#[derive(Clone, Default)]
pub struct Records(Vec<Record>);

impl Records {
    /// Reads the `count` records that follow the header, within these `bytes` of the source. Their
    /// places count from the start of those. Leaves the source where it is.
    pub fn read(
        source: &mut Source<'_>,
        bytes: Range<u64>,
        count: u32,
        compares: bool,
    ) -> Result<Self> {
        let mut records = Vec::new();
        let mut start = bytes.start;
        for _ in 0..count {
            let contents = start + HEADER_SIZE;
            let header = source.peek(start..contents.min(bytes.end))?;
            let size = number_at(&header, SIZE_AT).map_or(0, u16::from_le_bytes);
            let end = contents + u64::from(size);
            if end > bytes.end {
                let cause = inconsistent("its variable-length records run into its points".into());
                return Err(Error::invalid_input(source.name(), cause));
            }
            let mut record = Record::new(&header, start - bytes.start..end - bytes.start);
            if compares || record.statement.kind == Kind::ExtraBytes {
                record.take_in(source.peek(contents..end)?);
            }
            records.push(record);
            start = end;
        }
        Ok(Self(records))
    }

    /// Reads and drops `count` extended records. The place of the first is `start`.
    pub fn read_extended(
        rest: &mut Source<'_>,
        mut start: u64,
        count: u32,
        compares: bool,
    ) -> Result<Self> {
        let cut_off = |rest: &Source<'_>| {
            let cause = "it is cut off within the extended records after its points";
            Error::invalid_input(rest.name(), cause)
        };
        let mut records = Vec::new();
        for _ in 0..count {
            let header = rest.peek(0..EXTENDED_HEADER_SIZE)?;
            if rest.skip_up_to(EXTENDED_HEADER_SIZE)? < EXTENDED_HEADER_SIZE {
                return Err(cut_off(rest));
            }
            let size = number_at(&header, SIZE_AT).map_or(0, u64::from_le_bytes);
            let end = (start + EXTENDED_HEADER_SIZE).saturating_add(size);
            let mut record = Record::new(&header, start..end);
            let is_extra_bytes = record.statement.kind == Kind::ExtraBytes;
            let passed = if size <= MAX_HEADER_SIZE && (compares || is_extra_bytes) {
                record.take_in(rest.peek(0..size)?);
                rest.skip_up_to(size)?
            } else if compares {
                record.statement.digest = Digest::consume(rest, size)?;
                record.statement.digest.size
            } else {
                rest.skip_up_to(size)?
            };
            if passed < size {
                return Err(cut_off(rest));
            } else if is_extra_bytes && size > MAX_HEADER_SIZE {
                let cause =
                    format!("its extra bytes record is larger than {MAX_HEADER_SIZE} bytes");
                return Err(Error::invalid_input(rest.name(), cause));
            }
            records.push(record);
            start = end;
        }
        Ok(Self(records))
    }

    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.0.iter().map(|record| &record.statement)
    }

    /// The contents of each record of extra bytes.
    pub fn descriptions(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(|record| &*record.descriptions).filter(|bytes| !bytes.is_empty())
    }

    /// Leaves out the extent of a tile, unless the points of `other` lie in the same one.
    pub fn join(&mut self, other: &Self) {
        let shared: BTreeSet<_> = other.statements().collect();
        for record in self.0.iter_mut().filter(|record| record.statement.kind == Kind::Tile) {
            record.is_left_out |= !shared.contains(&record.statement);
        }
    }

    /// How many records an output lacks.
    pub fn count_left_out(&self) -> u32 {
        self.0.iter().filter(|record| record.is_left_out).count() as u32
    }

    /// The bytes that an output lacks in front of this place.
    pub fn size_left_out(&self, before: u64) -> u64 {
        let left_out = self.0.iter().filter(|record| record.is_left_out);
        let places = left_out.map(|record| &record.place).filter(|place| place.end <= before);
        places.map(|place| place.end - place.start).sum()
    }

    /// What an output gets of the `stored` bytes that hold these records. The bounds of extra
    /// fields are unset, unless it has the `same_points` that they were written for.
    pub fn for_output(&self, stored: &LazyBytes, same_points: bool) -> Vec<LazyBytes> {
        let mut pieces = Vec::new();
        let mut done = 0;
        for Record { place, descriptions, is_left_out, .. } in &self.0 {
            if *is_left_out {
                pieces.push(stored.slice(done..place.start));
                done = place.end;
            } else if !same_points && !descriptions.is_empty() {
                pieces.push(stored.slice(done..place.end - descriptions.len() as u64));
                pieces.push(extra::without_bounds(descriptions).into());
                done = place.end;
            }
        }
        pieces.push(stored.slice(done..u64::MAX));
        pieces
    }
}

impl Record {
    fn new(header: &[u8], place: Range<u64>) -> Self {
        let number = number_at(header, NUMBER_AT).map_or(0, u16::from_le_bytes);
        let owner = match until_nul(&header[OWNER]) {
            // libLAS and PDAL repeat the coordinate system under this name.
            b"liblas" if number == WELL_KNOWN_TEXT => PROJECTION,
            owner => owner,
        };
        let kind = Kind::of(owner, number);
        Self {
            statement: Statement { kind, owner: owner.into(), number, digest: Digest::default() },
            place,
            descriptions: Vec::new(),
            is_left_out: kind == Kind::SpatialIndex,
        }
    }

    fn take_in(&mut self, contents: Vec<u8>) {
        let Statement { kind, number, digest, .. } = &mut self.statement;
        // Writers differ in what they end a text with.
        let is_text = *kind == Kind::CoordinateSystem && *number == WELL_KNOWN_TEXT;
        *digest = Digest::of(if is_text { until_nul(&contents).trim_ascii() } else { &contents });
        if *kind == Kind::ExtraBytes {
            self.descriptions = contents;
        }
    }
}

fn number_at<const N: usize>(header: &[u8], offset: usize) -> Option<[u8; N]> {
    header.get(offset..)?.first_chunk().copied()
}
