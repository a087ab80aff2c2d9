//! The header of an output: the first input's, with the counts and bounds of the output's points.

use std::path::PathBuf;
use std::sync::Arc;

use extsort_core::{AtEnd, Error, Excerpt, Frame, Result, Tally};

use super::head::Head;
use super::point::{RETURN_BYTE, return_mask};

/// Return numbers have four bits.
const RETURN_NUMBERS: usize = 16;

/// What a header says of its points.
#[derive(Clone, Copy, Default)]
pub struct Cloud {
    points: u64,
    /// The points with each return number. Headers leave out 0, which is not a valid one.
    by_return: [u64; RETURN_NUMBERS],
    least: [f64; 3],
    most: [f64; 3],
}

impl Cloud {
    pub fn stated_by(head: &Head) -> Self {
        let header = &head.header;
        let mut by_return = [0; RETURN_NUMBERS];
        match header.large_file.filter(|wide| wide.number_of_point_records > 0) {
            Some(wide) => by_return[1..].copy_from_slice(&wide.number_of_points_by_return),
            None => {
                by_return[1..6].copy_from_slice(&header.number_of_points_by_return.map(u64::from));
            }
        }
        Self {
            points: head.points,
            by_return,
            least: [header.min_x, header.min_y, header.min_z],
            most: [header.max_x, header.max_y, header.max_z],
        }
    }

    pub fn join(&mut self, other: &Self) {
        // The bounds of no points mean nothing.
        if self.points == 0 {
            *self = *other;
        } else if other.points > 0 {
            self.points = self.points.saturating_add(other.points);
            for (count, more) in self.by_return.iter_mut().zip(other.by_return) {
                *count = count.saturating_add(more);
            }
            for axis in 0..3 {
                self.least[axis] = self.least[axis].min(other.least[axis]);
                self.most[axis] = self.most[axis].max(other.most[axis]);
            }
        }
    }
}

#[derive(Clone)]
pub struct LasFrame {
    /// The first input.
    pub name: PathBuf,
    pub head: Arc<Head>,
    /// What the headers of all inputs add up to.
    pub all_points: Cloud,
    pub trailer: AtEnd<Excerpt>,
}

impl LasFrame {
    fn header_of(&self, cloud: &Cloud) -> Result<Vec<Excerpt>> {
        let mut header = self.head.header.clone();
        [header.min_x, header.min_y, header.min_z] = cloud.least;
        [header.max_x, header.max_y, header.max_z] = cloud.most;

        // Version 1.4 fills in the narrow counts only for the sake of older readers.
        let has_narrow_counts = header.large_file.is_none() || header.number_of_point_records > 0;
        let narrow = u32::try_from(cloud.points).ok().filter(|_| has_narrow_counts);
        header.number_of_point_records = narrow.unwrap_or(0);
        header.number_of_points_by_return =
            std::array::from_fn(|index| narrow.map_or(0, |_| cloud.by_return[index + 1] as u32));
        if let Some(wide) = &mut header.large_file {
            wide.number_of_point_records = cloud.points;
            wide.number_of_points_by_return.copy_from_slice(&cloud.by_return[1..]);
        } else if narrow.is_none() {
            return Err(Error::overflow(format!(
                "LAS {} holds at most {} points, not {}; write parts, or convert the inputs to 1.4",
                header.version,
                u32::MAX,
                cloud.points
            )));
        }

        let old_end = self.head.end_of(self.head.points);
        let new_end = self.head.end_of(cloud.points);
        let waveforms = header.start_of_waveform_data_packet_record.as_mut();
        let extended = header.evlr.as_mut().map(|evlr| &mut evlr.start_of_first_evlr);
        for start in waveforms.into_iter().chain(extended).filter(|start| **start >= old_end) {
            *start = new_end.saturating_add(*start - old_end);
        }

        let mut bytes = Vec::new();
        header.write_to(&mut bytes).map_err(Error::other)?;
        Ok(vec![bytes.into(), self.head.vlrs.clone()])
    }
}

impl Frame for LasFrame {
    fn is_header_known(&self, records: Option<u64>) -> bool {
        records.is_some_and(|records| records >= self.all_points.points)
    }

    fn header(&self, records: u64) -> Result<Vec<Excerpt>> {
        self.header_of(&Cloud { points: records, ..self.all_points })
    }

    fn tally(&self) -> Option<Box<dyn Tally>> {
        Some(Box::new(PointTally {
            frame: self.clone(),
            by_return: [0; RETURN_NUMBERS],
            least: [i32::MAX; 3],
            most: [i32::MIN; 3],
        }))
    }

    fn trailer(&self, _: u64) -> Result<Vec<Excerpt>> {
        Ok(vec![self.trailer.get_for(&self.name)?.clone()])
    }
}

struct PointTally {
    frame: LasFrame,
    by_return: [u64; RETURN_NUMBERS],
    /// The bounds of the stored X, Y and Z.
    least: [i32; 3],
    most: [i32; 3],
}

impl Tally for PointTally {
    fn add(&mut self, _: u64, records: &[u8]) {
        let mask = return_mask(self.frame.head.header.point_data_record_format);
        let mut least = self.least;
        let mut most = self.most;
        for point in records.chunks_exact(self.frame.head.record_size()) {
            self.by_return[usize::from(point[RETURN_BYTE] & mask) % RETURN_NUMBERS] += 1;
            let position: [i32; 3] = bytemuck::pod_read_unaligned(&point[..size_of::<[i32; 3]>()]);
            for axis in 0..3 {
                least[axis] = least[axis].min(i32::from_le(position[axis]));
                most[axis] = most[axis].max(i32::from_le(position[axis]));
            }
        }
        self.least = least;
        self.most = most;
    }

    fn header(&self, records: u64) -> Result<Vec<Excerpt>> {
        let mut cloud = Cloud { points: records, by_return: self.by_return, ..Cloud::default() };
        let stated = &self.frame.all_points;
        for axis in (0..3).filter(|_| records > 0) {
            let scale = self.frame.head.scales()[axis];
            let offset = self.frame.head.offsets()[axis];
            let [a, b] = [self.least[axis], self.most[axis]].map(|n| f64::from(n) * scale + offset);
            // A stated bound that differs only by rounding stays, so a plain sort changes no header.
            let keep = |stated: f64, found: f64| {
                if (stated - found).abs() < scale.abs() * ROUNDING { stated } else { found }
            };
            cloud.least[axis] = keep(stated.least[axis], a.min(b));
            cloud.most[axis] = keep(stated.most[axis], a.max(b));
        }
        self.frame.header_of(&cloud)
    }
}

/// The share of one step of the scale that is taken for the rounding of floats.
const ROUNDING: f64 = 1e-3;
