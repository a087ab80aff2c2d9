//! Moves between records and lanes, a row of eight records at a time.

use std::arch::x86_64::*;

use super::super::super::block::{LANE_BYTES, ROW, STRIP_BYTES, Strip, StripPlace};
use super::super::portable;
use super::memory::{VECTOR, array, first, load, load_front, store_front, table};
use super::{EVEN_QUARTERS, ODD_QUARTERS, avx512};

/// A row of records up to this size fits two vectors, so that one permute picks a lane.
const NARROW: usize = 2 * VECTOR / ROW;

/// For each size less one, where each byte of a row's first lane is in the records.
static LANE_SOURCES: [[u8; VECTOR]; NARROW] =
    table!(NARROW, |less, byte| byte / LANE_BYTES * (less + 1) + byte % LANE_BYTES);

/// For each size less one and each of a row's two vectors, where its bytes are in the two lanes.
static RECORD_SOURCES: [[u8; VECTOR]; 2 * NARROW] = table!(2 * NARROW, |number, byte| {
    let size = number / 2 + 1;
    let offset = number % 2 * VECTOR + byte;
    let column = offset % size;
    column / LANE_BYTES * VECTOR + offset / size * LANE_BYTES + column % LANE_BYTES
});

/// The rows that vectors move. A single lane of a wide record is faster a value at a time.
fn vector_rows(place: StripPlace, count: usize) -> usize {
    if place.stride > NARROW && place.lanes() == 1 { 0 } else { count / ROW }
}

avx512! {
    pub(super) fn span(bytes: &[u8], width: usize) -> [u64; 8] {
        array(load_front(&bytes[..width]))
    }

    pub(super) fn gather(block: &[u8], place: StripPlace, count: usize, strip: &mut Strip) {
        let rows = vector_rows(place, count);
        if place.stride == LANE_BYTES {
            for (values, records) in
                strip[0].as_chunks_mut::<ROW>().0.iter_mut().zip(block.as_chunks::<VECTOR>().0)
            {
                *values = array(load(records));
            }
        } else if place.stride <= NARROW {
            gather_narrow(block, place.stride, rows, strip);
        } else if place.width() == STRIP_BYTES {
            gather_wide::<true>(block, place, rows, strip);
        } else {
            gather_wide::<false>(block, place, rows, strip);
        }
        if rows * ROW < count {
            portable::gather(block, place, rows * ROW..count, strip);
        }
    }

    pub(super) fn scatter(strip: &Strip, count: usize, place: StripPlace, block: &mut [u8]) {
        let rows = vector_rows(place, count);
        if place.stride == LANE_BYTES {
            for (records, values) in
                block.as_chunks_mut::<VECTOR>().0.iter_mut().zip(strip[0].as_chunks::<ROW>().0)
            {
                *records = array(load(values));
            }
        } else if place.stride <= NARROW {
            scatter_narrow(strip, rows, place.stride, block);
        } else if place.width() == STRIP_BYTES {
            scatter_wide::<true>(strip, rows, place, block);
        } else {
            scatter_wide::<false>(strip, rows, place, block);
        }
        if rows * ROW < count {
            portable::scatter(strip, rows * ROW..count, place, block);
        }
    }

    fn gather_narrow(block: &[u8], size: usize, rows: usize, strip: &mut Strip) {
        let first_lane = load(&LANE_SOURCES[size - 1]);
        let second_lane = _mm512_add_epi8(first_lane, _mm512_set1_epi8(LANE_BYTES as i8));
        // The first `width` bytes of each value.
        let mask = |width: usize| u64::from_le_bytes([first(width) as u8; ROW]);
        for row in 0..rows {
            let records = &block[row * ROW * size..][..ROW * size];
            let low = load_front(records);
            if size <= LANE_BYTES {
                let values = _mm512_maskz_permutexvar_epi8(mask(size), first_lane, low);
                strip[0].as_chunks_mut::<ROW>().0[row] = array(values);
            } else {
                let high = load_front(&records[VECTOR..]);
                let values = _mm512_permutex2var_epi8(low, first_lane, high);
                strip[0].as_chunks_mut::<ROW>().0[row] = array(values);
                let rest = mask(size - LANE_BYTES);
                let values = _mm512_maskz_permutex2var_epi8(rest, low, second_lane, high);
                strip[1].as_chunks_mut::<ROW>().0[row] = array(values);
            }
        }
    }

    fn scatter_narrow(strip: &Strip, rows: usize, size: usize, block: &mut [u8]) {
        let low = load(&RECORD_SOURCES[2 * (size - 1)]);
        let high = load(&RECORD_SOURCES[2 * (size - 1) + 1]);
        for row in 0..rows {
            let records = &mut block[row * ROW * size..][..ROW * size];
            let first_lane = load(&strip[0].as_chunks::<ROW>().0[row]);
            if size <= LANE_BYTES {
                store_front(records, _mm512_permutexvar_epi8(low, first_lane));
            } else {
                let second_lane = load(&strip[1].as_chunks::<ROW>().0[row]);
                store_front(records, _mm512_permutex2var_epi8(first_lane, low, second_lane));
                let rest = &mut records[VECTOR..];
                store_front(rest, _mm512_permutex2var_epi8(first_lane, high, second_lane));
            }
        }
    }

    /// `WHOLE` says that the strip has its full width, and needs no mask.
    fn gather_wide<const WHOLE: bool>(
        block: &[u8],
        place: StripPlace,
        rows: usize,
        strip: &mut Strip,
    ) {
        let mask = first(place.width()) as u32;
        assert!(place.start < place.stride && (!WHOLE || mask == u32::MAX));
        for (row, records) in block.chunks_exact(ROW * place.stride).take(rows).enumerate() {
            let piece = |record: usize| {
                let address = records.as_ptr().wrapping_add(record * place.stride + place.start);
                // SAFETY: `records` holds eight records, and the bytes that are read are those of
                // the strip in one of them.
                unsafe {
                    match WHOLE {
                        true => _mm256_loadu_si256(address.cast()),
                        false => _mm256_maskz_loadu_epi8(mask, address.cast()),
                    }
                }
            };
            let pair = |low, high| {
                _mm512_inserti64x4::<1>(_mm512_castsi256_si512(piece(low)), piece(high))
            };
            let [front_even, front_odd] = interleave(pair(0, 2), pair(1, 3));
            let [back_even, back_odd] = interleave(pair(4, 6), pair(5, 7));
            let lanes = [
                _mm512_shuffle_i64x2::<EVEN_QUARTERS>(front_even, back_even),
                _mm512_shuffle_i64x2::<EVEN_QUARTERS>(front_odd, back_odd),
                _mm512_shuffle_i64x2::<ODD_QUARTERS>(front_even, back_even),
                _mm512_shuffle_i64x2::<ODD_QUARTERS>(front_odd, back_odd),
            ];
            for (lane, values) in strip.iter_mut().zip(lanes) {
                lane.as_chunks_mut::<ROW>().0[row] = array(values);
            }
        }
    }

    fn scatter_wide<const WHOLE: bool>(
        strip: &Strip,
        rows: usize,
        place: StripPlace,
        block: &mut [u8],
    ) {
        let mask = first(place.width()) as u32;
        assert!(place.start < place.stride && (!WHOLE || mask == u32::MAX));
        let front = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
        let back = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);
        for (row, records) in block.chunks_exact_mut(ROW * place.stride).take(rows).enumerate() {
            let mut put = |record: usize, piece: __m256i| {
                let address =
                    records.as_mut_ptr().wrapping_add(record * place.stride + place.start);
                // SAFETY: `records` holds eight records, and the bytes that are written are those
                // of the strip in one of them.
                unsafe {
                    match WHOLE {
                        true => _mm256_storeu_si256(address.cast(), piece),
                        false => _mm256_mask_storeu_epi8(address.cast(), mask, piece),
                    }
                }
            };
            let lane = |number: usize| load(&strip[number].as_chunks::<ROW>().0[row]);
            for (record, half) in [(0, front), (4, back)] {
                let even = _mm512_permutex2var_epi64(lane(0), half, lane(2));
                let odd = _mm512_permutex2var_epi64(lane(1), half, lane(3));
                let [first_and_third, second_and_fourth] = interleave(even, odd);
                put(record, _mm512_castsi512_si256(first_and_third));
                put(record + 1, _mm512_castsi512_si256(second_and_fourth));
                put(record + 2, _mm512_extracti64x4_epi64::<1>(first_and_third));
                put(record + 3, _mm512_extracti64x4_epi64::<1>(second_and_fourth));
            }
        }
    }

    /// The even values of `a` and `b` in turn, and likewise the odd ones.
    fn interleave(a: __m512i, b: __m512i) -> [__m512i; 2] {
        [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)]
    }
}
