//! What stands in front of the points of a LAS file, and whether the rest of the file fits it.

use extsort_core::{AtEnd, Error, Excerpt, Result, Source};

use super::point;
use crate::format::magic;

/// The bytes of the header up to and with its version.
const VERSION_END: usize = 26;

/// The header's own size is a `u16`.
const MAX_HEADER_SIZE: u64 = u16::MAX as u64;

/// A VLR starts with 2 reserved bytes, an owner of 16, a number of 2, a size of 2, and a
/// description of 32. An extended one has a size of 8.
const VLR_HEADER_SIZE: u64 = 54;
const EXTENDED_VLR_HEADER_SIZE: u64 = 60;

/// The VLR that describes the bytes after a point's own fields.
const EXTRA_BYTES_VLR: (&[u8], u16) = (b"LASF_Spec", 4);

/// LAZ sets these bits of the point format.
const COMPRESSED: u8 = 0xC0;

/// Bits of the global encoding.
const STANDARD_GPS_TIME: u16 = 1;
const INTERNAL_WAVEFORMS: u16 = 2;
const EXTERNAL_WAVEFORMS: u16 = 4;

pub struct Head {
    pub header: las::raw::Header,
    /// All between the header and the points.
    pub vlrs: Excerpt,
    /// The contents of the extra bytes VLR.
    pub extra_fields: Vec<u8>,
    pub points: u64,
}

impl Head {
    /// Leaves the source where it is.
    pub fn read(source: &mut Source<'_>) -> Result<Self> {
        let name = source.name().to_owned();
        let invalid = |cause: String| Error::invalid_input(&name, cause);
        let start = source.peek(0..VERSION_END as u64)?;
        if !start.starts_with(magic::LAS) {
            magic::refuse_any(source, "inputs must have one format")?;
            return Err(invalid("it does not start as a LAS file does; check the format".into()));
        }
        if let [major, minor] = start[start.len().min(VERSION_END - 2)..]
            && (major != 1 || minor > 4)
        {
            return Err(invalid(format!("it is LAS version {major}.{minor}, not 1.0 to 1.4")));
        }
        let header = las::raw::Header::read_from(&source.peek(0..MAX_HEADER_SIZE)?[..])
            .map_err(|_| invalid("it is cut off within its LAS header".into()))?;
        let vlrs_start = u64::from(header.header_size);
        let points_start = u64::from(header.offset_to_point_data);
        if header.header_size < header.version.header_size() || points_start < vlrs_start {
            return Err(invalid(inconsistent(format!(
                "it states {vlrs_start} bytes for a header of version {}, and points from byte \
                 {points_start}",
                header.version
            ))));
        }
        let front = source.excerpt(points_start, "its variable-length records take")?;
        if front.size() < points_start {
            return Err(invalid("it is cut off before its points".into()));
        }
        let extra_fields = read_vlrs(source, &header)?;
        check_point_format(&header).map_err(invalid)?;
        let points = count_points(&header).map_err(invalid)?;
        Ok(Self { vlrs: front.slice(vlrs_start..points_start), header, extra_fields, points })
    }

    pub fn record_size(&self) -> usize {
        self.header.point_data_record_length.into()
    }

    /// Where this many points would end in the file.
    pub fn end_of(&self, points: u64) -> u64 {
        let size = points.saturating_mul(self.record_size() as u64);
        size.saturating_add(self.header.offset_to_point_data.into())
    }

    pub fn scales(&self) -> [f64; 3] {
        [self.header.x_scale_factor, self.header.y_scale_factor, self.header.z_scale_factor]
    }

    pub fn offsets(&self) -> [f64; 3] {
        [self.header.x_offset, self.header.y_offset, self.header.z_offset]
    }

    /// Where the extended VLRs start, and how many there are. Version 1.3 has one, for waveforms.
    fn extended(&self) -> Option<(u64, u32)> {
        let is_internal = self.header.global_encoding & INTERNAL_WAVEFORMS != 0;
        let waveforms = self.header.start_of_waveform_data_packet_record;
        let waveforms = waveforms.filter(|&start| is_internal || start >= self.end_of(self.points));
        match (self.header.evlr, waveforms) {
            (Some(evlr), Some(start)) if start < evlr.start_of_first_evlr => {
                Some((start, evlr.number_of_evlrs.saturating_add(1)))
            }
            (Some(evlr), _) => Some((evlr.start_of_first_evlr, evlr.number_of_evlrs)),
            (None, start) => Some((start?, 1)),
        }
    }

    pub fn extended_records(&self) -> u32 {
        self.extended().map_or(0, |(_, count)| count)
    }

    /// Narrows the source to its points. What follows them is checked, and put in `trailer`.
    pub fn narrow(&self, source: &mut Source<'_>, trailer: Option<AtEnd<Excerpt>>) -> Result<()> {
        let start = self.end_of(0);
        let end = self.end_of(self.points);
        let points = self.points;
        let record_size = self.record_size() as u64;
        let extended = self.extended();
        source.skip(start)?;
        source.truncate_then(end - start, move |rest| {
            if let Some(trailer) = trailer {
                let all = rest.excerpt(u64::MAX, "its waveforms and extended records take")?;
                trailer.set(all);
            }
            let (next, count) = extended.unwrap_or((u64::MAX, 0));
            if next < end {
                let cause = format!("its {points} points run into its extended records");
                return Err(Error::invalid_input(rest.name(), inconsistent(cause)));
            }
            let gap = rest.skip_up_to(next - end)?;
            if gap >= record_size {
                let cause = format!("{gap} more bytes follow the {points} points that it states");
                return Err(Error::invalid_input(rest.name(), inconsistent(cause)));
            }
            (0..count).try_for_each(|_| skip_extended_vlr(rest))
        })
    }

    /// Why its points cannot join those of `first`, in words that the name of `first` completes.
    pub fn conflict_with(&self, first: &Self) -> Option<String> {
        let has_waveforms = |head: &Self| {
            head.header.global_encoding & (INTERNAL_WAVEFORMS | EXTERNAL_WAVEFORMS) != 0
        };
        let format = self.header.point_data_record_format;
        let first_format = first.header.point_data_record_format;
        let encodings = self.header.global_encoding ^ first.header.global_encoding;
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
        } else if !point::describe(self).is_like(&point::describe(first)) {
            "its extra bytes differ from those of".into()
        } else if encodings & STANDARD_GPS_TIME != 0 && point::has_gps_time(format) {
            "its GPS times count from another start than those of".into()
        } else if has_waveforms(self) && point::has_waveform(format) {
            "its points refer to waveforms of its own, which cannot be joined with".into()
        } else {
            return None;
        })
    }

    pub fn has_same_vlrs_as(&self, other: &Self) -> Result<bool> {
        let checksum = |head: &Self| {
            let mut hasher = crc32fast::Hasher::new();
            head.vlrs.read(|bytes| {
                hasher.update(bytes);
                Ok(())
            })?;
            Ok::<_, Error>(hasher.finalize())
        };
        Ok(self.header.number_of_variable_length_records == 0
            || checksum(self)? == checksum(other)?)
    }
}

fn inconsistent(cause: String) -> String {
    format!("its LAS header is inconsistent: {cause}")
}

/// Walks through the VLRs, and returns the contents of the one for extra bytes.
fn read_vlrs(source: &mut Source<'_>, header: &las::raw::Header) -> Result<Vec<u8>> {
    let points_start = u64::from(header.offset_to_point_data);
    let mut extra_fields = Vec::new();
    let mut start = u64::from(header.header_size);
    for _ in 0..header.number_of_variable_length_records {
        let contents = start + VLR_HEADER_SIZE;
        let vlr = source.peek(start..contents.min(points_start))?;
        let u16_at = |at: usize| Some(u16::from_le_bytes(*vlr.get(at..)?.first_chunk()?));
        let end = contents + u64::from(u16_at(20).unwrap_or(0));
        if end > points_start {
            let cause = inconsistent("its variable-length records run into its points".into());
            return Err(Error::invalid_input(source.name(), cause));
        }
        let owner = point::until_nul(&vlr[2..18]);
        if owner == b"copc" {
            let cause = "it is COPC, which is compressed as LAZ; decompress it with laszip or pdal";
            return Err(Error::invalid_input(source.name(), cause));
        } else if u16_at(18).is_some_and(|number| (owner, number) == EXTRA_BYTES_VLR) {
            extra_fields = source.peek(contents..end)?;
        }
        start = end;
    }
    Ok(extra_fields)
}

fn skip_extended_vlr(rest: &mut Source<'_>) -> Result<()> {
    let header = rest.peek(0..EXTENDED_VLR_HEADER_SIZE)?;
    let contents = header.get(20..).and_then(<[u8]>::first_chunk).copied().map(u64::from_le_bytes);
    let size = EXTENDED_VLR_HEADER_SIZE.saturating_add(contents.unwrap_or(0));
    if rest.skip_up_to(size)? < size {
        let cause = "it is cut off within the extended records after its points";
        return Err(Error::invalid_input(rest.name(), cause));
    }
    Ok(())
}

fn check_point_format(header: &las::raw::Header) -> Result<(), String> {
    let format = header.point_data_record_format;
    let size = usize::from(header.point_data_record_length);
    if format & COMPRESSED != 0 {
        return Err("it is compressed as LAZ; decompress it with laszip or pdal".into());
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
fn count_points(header: &las::raw::Header) -> Result<u64, String> {
    let legacy = u64::from(header.number_of_point_records);
    let wide = header.large_file.map_or(0, |counts| counts.number_of_point_records);
    if legacy != 0 && wide != 0 && legacy != wide {
        return Err(inconsistent(format!("it states both {legacy} and {wide} points")));
    }
    Ok(legacy.max(wide))
}
