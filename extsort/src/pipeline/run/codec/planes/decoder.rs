//! From stored bytes to records.

use super::Malformed;
use super::block::{
    self, Aligned, BLOCK, GROUP, LANE_BYTES, Lane, Planes, ROW, STRIP_LANES, Strip, StripPlace,
};
use super::header::{Header, PlaneForm};
use super::kernels::Kernels;

#[inline(always)]
pub(super) fn decode(
    kernels: impl Kernels,
    mut stored: &[u8],
    record_size: usize,
    records: &mut [u8],
) -> Result<(), Malformed> {
    let stride = block::stride(records.len(), record_size);
    let (records, tail) = records.split_at_mut(records.len() - records.len() % stride);
    let mut strip: Aligned<Strip> = Aligned([[0; BLOCK]; STRIP_LANES]);
    let mut planes: Aligned<Planes> = Aligned([[0; BLOCK]; LANE_BYTES]);
    for block in records.chunks_mut(BLOCK * stride) {
        let count = block.len() / stride;
        for place in StripPlace::all(stride) {
            for lane in &mut strip.0[..place.lanes()] {
                read_lane(kernels, &mut stored, count, &mut planes.0, lane)?;
            }
            kernels.scatter(&strip.0, count, place, block);
        }
    }
    if stored.len() != tail.len() {
        return Err(Malformed);
    }
    tail.copy_from_slice(stored);
    Ok(())
}

/// Takes `count` values off the front of `stored`. `planes` holds those of the lane before.
#[inline(always)]
fn read_lane(
    kernels: impl Kernels,
    stored: &mut &[u8],
    count: usize,
    planes: &mut Planes,
    lane: &mut Lane,
) -> Result<(), Malformed> {
    let len = count.next_multiple_of(ROW);
    let groups = len.div_ceil(GROUP);
    let header = Header::read(stored)?;
    if let Some(residual) = header.only_residual() {
        for group in &mut lane.as_chunks_mut::<GROUP>().0[..groups] {
            group.fill(residual);
        }
    } else {
        for number in 0..LANE_BYTES {
            let form = header.form(number)?;
            let (exact, rest) = stored.split_at_checked(form.size(len)).ok_or(Malformed)?;
            let plane = &mut planes[number];
            match form {
                PlaneForm::Packed { base, width: 0 } => plane.fill(base),
                PlaneForm::Packed { width: 8, .. } => kernels.copy(exact, &mut plane[..len]),
                PlaneForm::Packed { base, width } => {
                    kernels.unpack(stored, len, base, width, plane)
                }
                PlaneForm::Sparse { count } => {
                    plane.fill(0);
                    let (positions, bytes) = exact.split_at(count.into());
                    for (&position, &byte) in positions.iter().zip(bytes) {
                        plane[usize::from(position)] = byte;
                    }
                }
                PlaneForm::Repeat => {
                    planes[number] = planes[(number + LANE_BYTES - 1) % LANE_BYTES]
                }
            }
            *stored = rest;
        }
        kernels.to_lane(planes, groups, lane);
    }
    kernels.accumulate(header.transform, header.first, &mut lane[..len]);
    Ok(())
}
