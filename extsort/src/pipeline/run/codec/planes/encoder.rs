//! From records to stored bytes.

use super::block::{
    self, Aligned, BLOCK, GROUP, LANE_BYTES, Lane, MAX_STRIDE, Plane, Planes, ROW, STRIP_LANES,
    Strip, StripPlace,
};
use super::header::{Header, PlaneForm};
use super::kernels::Kernels;
use super::survey::survey;
use super::transform::Transform;

/// The records that share one survey, which then takes a few percent of the time.
const STRETCH: usize = 16 * BLOCK;

#[inline(always)]
pub(super) fn encode(
    kernels: impl Kernels,
    records: &[u8],
    record_size: usize,
    out: &mut [u8],
) -> Option<usize> {
    let stride = block::stride(records.len(), record_size);
    let (records, tail) = records.split_at(records.len() - records.len() % stride);
    let mut transforms = [Transform::Identity; MAX_STRIDE / LANE_BYTES];
    let transforms = &mut transforms[..stride.div_ceil(LANE_BYTES)];
    let mut strip: Aligned<Strip> = Aligned([[0; BLOCK]; STRIP_LANES]);
    let mut encoder = BlockCompressor {
        kernels,
        planes: Aligned([[0; BLOCK]; LANE_BYTES]),
        last_plane: Aligned([0; BLOCK]),
        out,
        written: 0,
    };
    let mut left = records.len();
    for stretch in records.chunks(STRETCH * stride) {
        let estimate = kernels.survey_step(
            #[inline(always)]
            || survey(kernels, stretch, stride, transforms),
        );
        if is_hopeless(estimate, stretch.len(), left, encoder.out.len() - encoder.written) {
            return None;
        }
        left -= stretch.len();
        for block in stretch.chunks(BLOCK * stride) {
            let count = block.len() / stride;
            for (place, transforms) in StripPlace::all(stride).zip(transforms.chunks(STRIP_LANES)) {
                kernels.gather(block, place, count, &mut strip.0);
                for (lane, &transform) in strip.0.iter_mut().zip(transforms) {
                    encoder.lane(lane, count, transform)?;
                }
            }
        }
    }
    let end = encoder.written + tail.len();
    encoder.out.get_mut(encoder.written..end)?.copy_from_slice(tail);
    Some(end)
}

/// Whether a stretch of `len` bytes shrinks by less than a quarter, and at that rate the `left`
/// bytes that start with it would overflow `room`.
fn is_hopeless(estimate: usize, len: usize, left: usize, room: usize) -> bool {
    estimate > len - len / 4 && estimate as u128 * left as u128 > room as u128 * len as u128
}

struct BlockCompressor<'a, K> {
    kernels: K,
    planes: Aligned<Planes>,
    /// What a lane's first plane may repeat.
    last_plane: Aligned<Plane>,
    out: &'a mut [u8],
    written: usize,
}

impl<K: Kernels> BlockCompressor<'_, K> {
    /// Stores the first `count` values of `lane`, and leaves residuals in it.
    #[inline(always)]
    fn lane(&mut self, lane: &mut Lane, count: usize, transform: Transform) -> Option<()> {
        let len = count.next_multiple_of(ROW);
        let first = lane[0];
        let last = lane[count - 1];
        lane[count..len].fill(last);
        let groups = len.div_ceil(GROUP);
        self.kernels.differ(transform, lane, groups);
        let stats = self.kernels.plane_stats(&lane[..len]);

        let mut header = Header::constant(transform, first, 0);
        let start = self.written;
        let mut end = start + header.size();
        if stats.min == stats.max {
            header = Header::constant(transform, first, lane[0]);
        } else {
            self.last_plane.0 = self.planes.0[LANE_BYTES - 1];
            self.kernels.to_planes(lane, groups, &mut self.planes.0);
            let mut before = &self.last_plane.0;
            for (number, plane) in self.planes.0.iter().enumerate() {
                let min = stats.min[number];
                let max = stats.max[number];
                let form = if min == max {
                    PlaneForm::Packed { base: min, width: 0 }
                } else if self.kernels.equal(plane, before, len) {
                    PlaneForm::Repeat
                } else {
                    let form = smallest_form(min, max, stats.nonzero[number], len);
                    write_plane(self.kernels, plane, len, form, self.out.get_mut(end..)?)?;
                    end += form.size(len);
                    form
                };
                header.set_form(number, form);
                before = plane;
            }
        }
        header.write(self.out.get_mut(start..start + header.size())?);
        self.written = end;
        Some(())
    }
}

#[inline(always)]
fn smallest_form(min: u8, max: u8, nonzero: u8, len: usize) -> PlaneForm {
    let width = (u8::BITS - (max - min).leading_zeros()) as u8;
    let packed = PlaneForm::Packed { base: min, width };
    // A count that stopped at 255 is too large to win.
    let sparse = PlaneForm::Sparse { count: nonzero };
    if sparse.size(len) < packed.size(len) { sparse } else { packed }
}

#[inline(always)]
fn write_plane(
    kernels: impl Kernels,
    plane: &Plane,
    len: usize,
    form: PlaneForm,
    out: &mut [u8],
) -> Option<()> {
    let exact = out.get_mut(..form.size(len))?;
    match form {
        PlaneForm::Packed { width: 8, .. } => kernels.copy(&plane[..len], exact),
        PlaneForm::Packed { base, width } => kernels.pack(plane, len, base, width, out),
        PlaneForm::Sparse { count } => {
            let (positions, bytes) = exact.split_at_mut(count.into());
            kernels.list_nonzero(plane, len, positions, bytes);
        }
        PlaneForm::Repeat => {}
    }
    Some(())
}
