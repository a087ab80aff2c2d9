//! What goes around the points of an output: the first input's other bytes, made to fit them.

use std::path::PathBuf;
use std::sync::Arc;

use extsort_core::{AtEnd, Destination, Envelope, HeaderBuilder, LazyBytes, Result};

use super::cloud::{Cloud, RETURN_NUMBERS};
use super::companions;
use super::compare::Description;
use super::head::Head;
use super::header::{self, Header};
use super::point::{self, RETURN_BYTE};
use super::records::Records;
use crate::format::join::Join;

/// The share of one step of the scale that is taken for the rounding of floats.
const ROUNDING: f64 = 1e-3;

/// All that follows the points of an input.
#[derive(Clone, Default)]
pub struct Tail {
    pub stored: LazyBytes,
    pub records: Records,
}

#[derive(Clone)]
pub struct LasEnvelope {
    /// The first input.
    pub name: PathBuf,
    pub head: Arc<Head>,
    pub tail: AtEnd<Tail>,
    pub is_only_input: bool,
    /// What the headers of all inputs add up to.
    pub all_points: Cloud,
    pub join: Join<Description>,
}

impl LasEnvelope {
    /// Whether an output of this many points has just those of the first input.
    fn has_same_points(&self, points: u64) -> bool {
        self.is_only_input && points == self.head.points
    }

    fn header_of(&self, cloud: &Cloud) -> Result<Vec<LazyBytes>> {
        let head = &self.head;
        let mut header = head.header.clone();
        cloud.write_to(&mut header)?;
        self.place_records(&mut header, cloud.points);
        let mut pieces = vec![header.0.into(), head.header_extension.clone()];
        pieces.extend(head.vlrs.for_output(&head.stored_vlrs, self.has_same_points(cloud.points)));
        Ok(pieces)
    }

    /// Counts and places the records that are kept, around this many points.
    fn place_records(&self, header: &mut Header, points: u64) {
        let head = &self.head;
        let saved = head.vlrs.size_left_out(u64::MAX);
        header.set(header::POINTS_START, header.get(header::POINTS_START) - saved as u32);
        header.set(header::VLR_COUNT, header.get(header::VLR_COUNT) - head.vlrs.count_left_out());

        // Before a stream has ended, only the size of the header is asked for.
        let Ok(Tail { records, .. }) = self.tail.get_for(&self.name) else { return };
        let new_end = head.end_of(points) - saved;
        for place in [header::WAVEFORMS_START, header::EXTENDED_START] {
            if let Some(distance) = header.get(place).checked_sub(head.end_of(head.points)) {
                header
                    .set(place, new_end.saturating_add(distance - records.size_left_out(distance)));
            }
        }
        let count = header.get(header::EXTENDED_COUNT);
        let kept = count.saturating_sub(records.count_left_out());
        header.set(header::EXTENDED_COUNT, kept);
        if count > 0 && kept == 0 {
            header.set(header::EXTENDED_START, 0);
        }
    }

    /// Where a point has its GPS time, if the header has bounds for that.
    fn bounded_time(&self) -> Option<usize> {
        let has_bounds = self.head.header.has(header::LATEST_TIME);
        point::time_offset(self.head.point_format()).filter(|_| has_bounds)
    }
}

impl Envelope for LasEnvelope {
    fn is_header_known(&self, records: Option<u64>) -> bool {
        let lacks_times = self.bounded_time().is_some() && self.all_points.times.is_none();
        !lacks_times && records.is_some_and(|records| records >= self.all_points.points)
    }

    fn header(&self, records: u64) -> Result<Vec<LazyBytes>> {
        self.header_of(&Cloud { points: records, ..self.all_points })
    }

    fn header_builder(&self) -> Option<Box<dyn HeaderBuilder>> {
        Some(Box::new(PointSummary {
            envelope: self.clone(),
            return_mask: point::return_mask(self.head.point_format()),
            time_offset: self.bounded_time(),
            by_return: [0; RETURN_NUMBERS],
            least: [i32::MAX; 3],
            most: [i32::MIN; 3],
            earliest: f64::INFINITY,
            latest: f64::NEG_INFINITY,
        }))
    }

    fn trailer(&self, records: u64) -> Result<Vec<LazyBytes>> {
        let tail = self.tail.get_for(&self.name)?;
        Ok(tail.records.for_output(&tail.stored, self.has_same_points(records)))
    }

    fn check_count(&self, _: u64, _: u64) -> Result<Option<String>> {
        Ok(self.join.warning())
    }

    fn check_destination(&self, destination: &Destination<'_>) -> Result<()> {
        companions::refuse_index(destination)?;
        if self.head.has_external_waveforms() {
            companions::require_waveforms(destination, &self.name)?;
        }
        self.join.protect_inputs(destination)
    }
}

struct PointSummary {
    envelope: LasEnvelope,
    return_mask: u8,
    time_offset: Option<usize>,
    by_return: [u64; RETURN_NUMBERS],
    /// The bounds of the stored X, Y and Z.
    least: [i32; 3],
    most: [i32; 3],
    earliest: f64,
    latest: f64,
}

impl HeaderBuilder for PointSummary {
    fn add(&mut self, _: u64, records: &[u8]) {
        let points = records.chunks_exact(self.envelope.head.record_size());
        let mask = self.return_mask;
        let mut least = self.least;
        let mut most = self.most;
        for point in points.clone() {
            self.by_return[usize::from(point[RETURN_BYTE] & mask) % RETURN_NUMBERS] += 1;
            let position: [i32; 3] = bytemuck::pod_read_unaligned(&point[..size_of::<[i32; 3]>()]);
            for axis in 0..3 {
                least[axis] = least[axis].min(i32::from_le(position[axis]));
                most[axis] = most[axis].max(i32::from_le(position[axis]));
            }
        }
        self.least = least;
        self.most = most;

        let Some(offset) = self.time_offset else { return };
        for bytes in points.filter_map(|point| point[offset..].first_chunk()) {
            let time = f64::from_le_bytes(*bytes);
            self.earliest = self.earliest.min(time);
            self.latest = self.latest.max(time);
        }
    }

    fn header(&self, records: u64) -> Result<Vec<LazyBytes>> {
        let mut cloud = Cloud { points: records, by_return: self.by_return, ..Cloud::default() };
        cloud.times = (self.earliest <= self.latest).then_some((self.earliest, self.latest));
        let stated = &self.envelope.all_points;
        for axis in (0..3).filter(|_| records > 0) {
            let scale = self.envelope.head.scales()[axis];
            let offset = self.envelope.head.offsets()[axis];
            let [a, b] = [self.least[axis], self.most[axis]].map(|n| f64::from(n) * scale + offset);
            // A stated bound that differs only by rounding stays, so a plain sort changes no header.
            let keep = |stated: f64, found: f64| {
                if (stated - found).abs() < scale.abs() * ROUNDING { stated } else { found }
            };
            cloud.least[axis] = keep(stated.least[axis], a.min(b));
            cloud.most[axis] = keep(stated.most[axis], a.max(b));
        }
        self.envelope.header_of(&cloud)
    }
}
