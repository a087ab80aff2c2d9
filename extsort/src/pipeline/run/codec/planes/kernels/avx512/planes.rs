//! Work on a plane: its stored forms.

use std::arch::x86_64::*;

use super::super::super::block::{GROUP, Plane, ROW};
use super::avx512;
use super::memory::{VECTOR, array, first, load, load_front, store_front, table};

const POSITIONS: [u8; VECTOR] = table!(|byte| byte);
/// For each width less one, what joins the first `width` bytes of every row.
static JOIN_ROWS: [[u8; VECTOR]; 8] =
    table!(8, |less, byte| byte / (less + 1) * ROW + byte % (less + 1));
/// For each width less one, what gives every packed row a 64-bit value of its own.
static PART_ROWS: [[u8; VECTOR]; 8] = table!(8, |less, byte| byte / ROW * (less + 1) + byte % ROW);
/// For each width less one, the bit of its row at which each byte starts.
static BIT_OFFSETS: [[u8; VECTOR]; 8] = table!(8, |less, byte| byte % ROW * (less + 1));

avx512! {
    pub(super) fn equal(plane: &Plane, other: &Plane, len: usize) -> bool {
        if plane[..ROW] != other[..ROW] {
            return false;
        }
        let pairs = plane.as_chunks::<GROUP>().0.iter().zip(other.as_chunks::<GROUP>().0);
        let mut differing = 0;
        for (group, (bytes, others)) in pairs.enumerate() {
            let wanted = first(len.saturating_sub(group * GROUP));
            differing |= wanted & _mm512_cmpneq_epi8_mask(load(bytes), load(others));
        }
        differing == 0
    }

    pub(super) fn copy(from: &[u8], to: &mut [u8]) {
        match (<&Plane>::try_from(from), <&mut Plane>::try_from(&mut *to)) {
            (Ok(from), Ok(to)) => *to = *from,
            _ => to.copy_from_slice(from),
        }
    }

    pub(super) fn pack(plane: &Plane, len: usize, base: u8, width: u8, out: &mut [u8]) {
        let width = usize::from(width);
        let bases = _mm512_set1_epi8(base.cast_signed());
        // Neighbours are joined by multiplying the upper one and adding: bytes, and then pairs.
        let byte_factors = _mm512_set1_epi16((1_u16 | 0x100 << width).cast_signed());
        let pair_factors = _mm512_set1_epi32(1 | 0x1_0000 << (2 * width));
        let gap = _mm512_set1_epi64(32 - 4 * width as i64);
        let lower_four = _mm512_set1_epi64((1 << (4 * width)) - 1);
        let join_rows = load(&JOIN_ROWS[width - 1]);
        for (group, bytes) in plane.as_chunks::<GROUP>().0[..len.div_ceil(GROUP)].iter().enumerate()
        {
            let pairs = _mm512_maddubs_epi16(byte_factors, _mm512_sub_epi8(load(bytes), bases));
            let fours = _mm512_madd_epi16(pairs, pair_factors);
            let upper_four = _mm512_srlv_epi64(fours, gap);
            let rows = _mm512_ternarylogic_epi64::<SELECT>(lower_four, fours, upper_four);
            let packed = _mm512_permutexvar_epi8(join_rows, rows);
            let out = &mut out[group * width * (GROUP / ROW)..];
            match out.first_chunk_mut::<VECTOR>() {
                Some(whole) => *whole = array(packed),
                None => store_front(out, packed),
            }
        }
    }

    pub(super) fn unpack(stored: &[u8], len: usize, base: u8, width: u8, plane: &mut Plane) {
        let width = usize::from(width);
        let bases = _mm512_set1_epi8(base.cast_signed());
        let mask = _mm512_set1_epi8(first(width) as i8);
        let part_rows = load(&PART_ROWS[width - 1]);
        let bit_offsets = load(&BIT_OFFSETS[width - 1]);
        let groups = &mut plane.as_chunks_mut::<GROUP>().0[..len.div_ceil(GROUP)];
        for (group, bytes) in groups.iter_mut().enumerate() {
            let stored = &stored[group * width * (GROUP / ROW)..];
            let packed = match stored.first_chunk::<VECTOR>() {
                Some(whole) => load(whole),
                None => load_front(stored),
            };
            let rows = _mm512_permutexvar_epi8(part_rows, packed);
            let shifted = _mm512_multishift_epi64_epi8(bit_offsets, rows);
            *bytes = array(_mm512_add_epi8(_mm512_and_si512(shifted, mask), bases));
        }
    }

    pub(super) fn list_nonzero(plane: &Plane, len: usize, positions: &mut [u8], bytes: &mut [u8]) {
        let mut listed = 0;
        for (group, values) in plane.as_chunks::<GROUP>().0.iter().enumerate() {
            let values = load(values);
            let wanted = first(len.saturating_sub(group * GROUP));
            let nonzero = _mm512_mask_test_epi8_mask(wanted, values, values);
            let places = _mm512_add_epi8(load(&POSITIONS), _mm512_set1_epi8((group * GROUP) as i8));
            // Compressing straight to memory is very slow on Zen 4.
            store_front(&mut positions[listed..], _mm512_maskz_compress_epi8(nonzero, places));
            store_front(&mut bytes[listed..], _mm512_maskz_compress_epi8(nonzero, values));
            listed += nonzero.count_ones() as usize;
        }
    }
}

/// The truth table of "the second operand where the first has a 1, and otherwise the third".
const SELECT: i32 = 0xCA;
