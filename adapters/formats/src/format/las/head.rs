//! What stands in front of the points of a LAS file, and whether the rest of the file fits it.

use extsort_core::{Error, LazyBytes, Result, Source};

use super::header::{self, Header, VERSION_AT};
use super::point;
use super::records::Records;
use crate::format::magic;

/// LAZ sets these bits of the point format.
const COMPRESSED: u8 = 0xC0;

/// Bits of the global encoding.
const STANDARD_GPS_TIME: u16 = 1;
const INTERNAL_WAVEFORMS: u16 = 2;
const EXTERNAL_WAVEFORMS: u16 = 4;
const SYNTHETIC_RETURN_NUMBERS: u16 = 8;
const HAS_TIME_OFFSET: u16 = 64;

#[derive(Clone)]
pub struct Head {
    pub header: Header,
    /// What a writer has added to the header that its version defines.
    pub header_extension: LazyBytes,
    /// All between the header and the points.
    pub stored_vlrs: LazyBytes,
    pub vlrs: Records,
    pub points: u64,
}

impl Head {
    /// Leaves the source where it is. `compares` says that its records will be compared.
    pub fn read(source: &mut Source<'_>, compares: bool) -> Result<Self> {
        let name = source.name().to_owned();
        let invalid = |cause: String| Error::invalid_input(&name, cause);
        let header = read_header(source)?;
        let defined_size = header.0.len() as u64;
        let vlrs_start = u64::from(header.get(header::HEADER_SIZE));
        let points_start = u64::from(header.get(header::POINTS_START));
        if vlrs_start < defined_size || points_start < vlrs_start {
            return Err(invalid(inconsistent(format!(
                "it states {vlrs_start} bytes for a header of version {}, and points from byte \
                 {points_start}",
                header.version()
            ))));
        }
        let front = source.lazy_bytes(points_start, "its variable-length records take")?;
        if front.size() < points_start {
            return Err(invalid("it is cut off before its points".into()));
        }
        let count = header.get(header::VLR_COUNT);
        let vlrs = Records::read(source, vlrs_start..points_start, count, compares)?;
        check_point_format(&header).map_err(invalid)?;
        Ok(Self {
            points: count_points(&header).map_err(invalid)?,
            header,
            header_extension: front.slice(defined_size..vlrs_start),
            stored_vlrs: front.slice(vlrs_start..points_start),
            vlrs,
        })
    }

    pub fn point_format(&self) -> u8 {
        self.header.get(header::POINT_FORMAT)
    }

    pub fn record_size(&self) -> usize {
        self.header.get(header::POINT_SIZE).into()
    }

    /// Where this many points would end in the file.
    pub fn end_of(&self, points: u64) -> u64 {
        let size = points.saturating_mul(self.record_size() as u64);
        size.saturating_add(self.header.get(header::POINTS_START).into())
    }

    pub fn scales(&self) -> [f64; 3] {
        std::array::from_fn(|axis| self.header.get(header::SCALES.nth(axis)))
    }

    pub fn offsets(&self) -> [f64; 3] {
        std::array::from_fn(|axis| self.header.get(header::OFFSETS.nth(axis)))
    }

    fn has_any(&self, bits: u16) -> bool {
        self.header.get(header::GLOBAL_ENCODING) & bits != 0
    }

    pub fn has_external_waveforms(&self) -> bool {
        self.has_any(EXTERNAL_WAVEFORMS) && point::has_waveform(self.point_format())
    }

    /// Whether the GPS times count on from one week to the next, and the offset that they have.
    fn time_origin(&self) -> (bool, Option<u16>) {
        let has_offset = self.has_any(HAS_TIME_OFFSET) && self.header.has(header::TIME_OFFSET);
        (self.has_any(STANDARD_GPS_TIME), has_offset.then(|| self.header.get(header::TIME_OFFSET)))
    }

    /// Where the extended records start, and how many there are. Version 1.3 has one, for waveforms.
    pub fn extended(&self) -> Option<(u64, u32)> {
        let start = self.header.get(header::EXTENDED_START);
        let count = self.header.get(header::EXTENDED_COUNT);
        let waveforms = self.header.get(header::WAVEFORMS_START);
        let has_waveforms = waveforms > 0
            && (self.has_any(INTERNAL_WAVEFORMS) || waveforms >= self.end_of(self.points));
        if has_waveforms && (count == 0 || waveforms < start) {
            return Some((waveforms, count.saturating_add(1)));
        }
        (count > 0).then_some((start, count))
    }

    /// Reads and drops the extended records of `rest`, which starts where the points end.
    pub fn read_extended(&self, rest: &mut Source<'_>, compares: bool) -> Result<Records> {
        let points = self.points;
        let (start, count) = self.extended().unwrap_or((u64::MAX, 0));
        let Some(stated_gap) = start.checked_sub(self.end_of(points)) else {
            let cause = format!("its {points} points run into its extended records");
            return Err(Error::invalid_input(rest.name(), inconsistent(cause)));
        };
        let gap = rest.skip_up_to(stated_gap)?;
        if gap >= self.record_size() as u64 {
            let cause = format!("{gap} more bytes follow the {points} points that it states");
            return Err(Error::invalid_input(rest.name(), inconsistent(cause)));
        }
        Records::read_extended(rest, gap, count, compares)
    }

    /// Why its points cannot join those of `first`, in words that the name of `first` completes.
    pub fn conflict_with(&self, first: &Self) -> Option<String> {
        let format = self.point_format();
        let first_format = first.point_format();
        let has_waveforms = self.has_any(INTERNAL_WAVEFORMS | EXTERNAL_WAVEFORMS);
        Some(if format != first_format {
            format!("its point format is {format}, not {first_format} as in")
        } else if self.record_size() != first.record_size() {
            format!(
                "its points have {} bytes, not {} as in",
                self.record_size(),
                first.record_size()
            )
        } else if self.scales() != first.scales() {
            format!("its scale is {:?}, not {:?} as in", self.scales(), first.scales())
        } else if self.offsets() != first.offsets() {
            format!("its offset is {:?}, not {:?} as in", self.offsets(), first.offsets())
        } else if self.time_origin() != first.time_origin() && point::time_offset(format).is_some()
        {
            "its GPS times count from another start than those of".into()
        } else if has_waveforms && point::has_waveform(format) {
            "its points refer to waveforms of its own, which cannot be joined with".into()
        } else {
            return None;
        })
    }

    /// What the header of `first` would say wrongly of its points.
    pub fn difference_from(&self, first: &Self) -> Option<&'static str> {
        match [self, first].map(|head| head.has_any(SYNTHETIC_RETURN_NUMBERS)) {
            [true, false] => {
                Some("its return numbers are synthetic, and the first input's are not")
            }
            [false, true] => {
                Some("the first input's return numbers are synthetic, and its are not")
            }
            _ => None,
        }
    }
}

pub fn inconsistent(cause: String) -> String {
    format!("its LAS header is inconsistent: {cause}")
}

fn read_header(source: &mut Source<'_>) -> Result<Header> {
    let largest = header::SIZES[header::SIZES.len() - 1];
    let mut bytes = source.peek(0..largest as u64)?;
    if !bytes.starts_with(magic::LAS) {
        magic::refuse_any(source, "inputs must have one format")?;
        let cause = "it does not start as a LAS file does; check the format";
        return Err(Error::invalid_input(source.name(), cause));
    }
    let size = match bytes.get(VERSION_AT..) {
        Some(&[1, minor, ..]) if usize::from(minor) < header::SIZES.len() => {
            header::SIZES[usize::from(minor)]
        }
        Some([major, minor, ..]) => {
            let cause = format!("it is LAS version {major}.{minor}, not 1.0 to 1.5");
            return Err(Error::invalid_input(source.name(), cause));
        }
        _ => largest,
    };
    if bytes.len() < size {
        return Err(Error::invalid_input(source.name(), "it is cut off within its LAS header"));
    }
    bytes.truncate(size);
    Ok(Header(bytes))
}

fn check_point_format(header: &Header) -> Result<(), String> {
    let format = header.get(header::POINT_FORMAT);
    let size = usize::from(header.get(header::POINT_SIZE));
    if format & COMPRESSED != 0 {
        return Err("it is compressed as LAZ or COPC; decompress it with laszip or pdal".into());
    }
    match point::size(format) {
        None => Err(format!("its point format is {format}, and LAS has 0 to 10")),
        Some(least) if size < least => {
            Err(inconsistent(format!("a point of format {format} has {least} bytes, not {size}")))
        }
        Some(_) => Ok(()),
    }
}

/// Version 1.4 has a second, wider count. Writers leave either one 0.
fn count_points(header: &Header) -> Result<u64, String> {
    let narrow = u64::from(header.get(header::NARROW_COUNT));
    let wide = header.get(header::WIDE_COUNT);
    if narrow != 0 && wide != 0 && narrow != wide {
        return Err(inconsistent(format!("it states both {narrow} and {wide} points")));
    }
    Ok(narrow.max(wide))
}
