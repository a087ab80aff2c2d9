//! Builds small LAS files, and takes them apart.

/// Point format 6 has this many bytes, with the GPS time in the last eight.
const OWN_SIZE: usize = 30;
const TIME_AT: usize = 22;

pub const GLOBAL_ENCODING: usize = 6;
pub const DAY_OF_YEAR: usize = 90;
pub const POINT_FORMAT: usize = 104;
pub const WAVEFORMS_START: usize = 227;
pub const EXTENDED_START: usize = 235;
pub const LATEST_TIME: usize = 375;
pub const EARLIEST_TIME: usize = 383;
pub const TIME_OFFSET: usize = 391;

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub owner: String,
    pub number: u16,
    pub contents: Vec<u8>,
}

pub fn record(owner: &str, number: u16, contents: &[u8]) -> Record {
    Record { owner: owner.into(), number, contents: contents.into() }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Las {
    pub is_version_1_5: bool,
    pub vlrs: Vec<Record>,
    pub points: Vec<Vec<u8>>,
    pub extended: Vec<Record>,
}

/// A point whose X is `x`, and whose GPS time is ten times that.
pub fn point(x: i32, extra: &[u8]) -> Vec<u8> {
    let mut point = padded(&x.to_le_bytes(), TIME_AT);
    point.extend((f64::from(x) * 10.0).to_le_bytes());
    point.extend(extra);
    point
}

pub fn cloud(xs: &[i32]) -> Las {
    Las { points: xs.iter().map(|&x| point(x, &[])).collect(), ..Las::default() }
}

pub fn padded(bytes: &[u8], size: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.resize(size, 0);
    bytes
}

/// The little-endian integer of `size` bytes at `offset`.
pub fn integer(file: &[u8], offset: usize, size: usize) -> usize {
    file[offset..][..size].iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}

impl Las {
    pub fn xs(&self) -> Vec<i32> {
        self.points.iter().map(|point| i32::from_le_bytes(*point.first_chunk().unwrap())).collect()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let header_size = if self.is_version_1_5 { 393 } else { 375 };
        let vlrs = write_records(&self.vlrs, 2);
        let points = self.points.concat();
        let points_start = header_size + vlrs.len();
        let extended_start = if self.extended.is_empty() { 0 } else { points_start + points.len() };
        let mut header = padded(b"LASF", header_size);
        for (offset, size, number) in [
            (24, 1, 1),
            (25, 1, 4 + usize::from(self.is_version_1_5)),
            (94, 2, header_size),
            (96, 4, points_start),
            (100, 4, self.vlrs.len()),
            (POINT_FORMAT, 1, 6),
            (105, 2, self.points.first().map_or(OWN_SIZE, Vec::len)),
            (EXTENDED_START, 8, extended_start),
            (243, 4, self.extended.len()),
            (247, 8, self.points.len()),
        ] {
            header[offset..][..size].copy_from_slice(&(number as u64).to_le_bytes()[..size]);
        }
        header[131..155].copy_from_slice(&1f64.to_le_bytes().repeat(3));
        if self.is_version_1_5 {
            let xs = self.xs();
            let times = [xs.iter().max(), xs.iter().min()].map(|x| f64::from(*x.unwrap()) * 10.0);
            header[LATEST_TIME..TIME_OFFSET].copy_from_slice(&times.map(f64::to_le_bytes).concat());
        }
        [header, vlrs, points, write_records(&self.extended, 8)].concat()
    }

    /// Asserts that the header's counts and offsets account for every byte.
    pub fn parse(file: &[u8]) -> Self {
        let at = |offset, size| integer(file, offset, size);
        let (vlrs, points_start) = read_records(file, at(94, 2), at(100, 4), 2);
        assert_eq!(points_start, at(96, 4));
        let points_end = points_start + at(247, 8) * at(105, 2);
        let (extended, end) = read_records(file, points_end, at(243, 4), 8);
        assert_eq!(at(EXTENDED_START, 8), if extended.is_empty() { 0 } else { points_end });
        assert_eq!(end, file.len());
        let points = file[points_start..points_end].chunks(at(105, 2)).map(Vec::from).collect();
        Self { is_version_1_5: file[25] == 5, vlrs, points, extended }
    }
}

/// Each record states its size in `width` bytes.
fn write_records(records: &[Record], width: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    for Record { owner, number, contents } in records {
        bytes.extend([0; 2]);
        bytes.extend(padded(owner.as_bytes(), 16));
        bytes.extend(number.to_le_bytes());
        bytes.extend(&(contents.len() as u64).to_le_bytes()[..width]);
        bytes.extend([0; 32]);
        bytes.extend(contents);
    }
    bytes
}

/// Returns the records, and where they end.
fn read_records(file: &[u8], mut start: usize, count: usize, width: usize) -> (Vec<Record>, usize) {
    let mut records = Vec::new();
    for _ in 0..count {
        let owner = str::from_utf8(&file[start + 2..][..16]).unwrap().trim_end_matches('\0');
        let contents = &file[start + 52 + width..][..integer(file, start + 20, width)];
        records.push(record(owner, integer(file, start + 18, 2) as u16, contents));
        start += 52 + width + contents.len();
    }
    (records, start)
}
