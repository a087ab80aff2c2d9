//! Loads and stores of vectors that stay within their slices.

use std::arch::x86_64::*;

use super::avx512;

/// The bytes of a vector.
pub(super) const VECTOR: usize = 64;

/// An array of [`VECTOR`] bytes, for which `$index` gives `$byte`, made at compile time.
macro_rules! table {
    (|$index:ident| $byte:expr) => {{
        let mut table = [0_u8; VECTOR];
        let mut $index = 0;
        while $index < VECTOR {
            table[$index] = $byte as u8;
            $index += 1;
        }
        table
    }};
    ($count:expr, |$row:ident, $index:ident| $byte:expr) => {{
        let mut tables = [[0_u8; VECTOR]; $count];
        let mut $row = 0;
        while $row < $count {
            tables[$row] = table!(|$index| $byte);
            $row += 1;
        }
        tables
    }};
}
pub(super) use table;

avx512! {
    /// The mask of a vector's first `count` bytes, or of all if there are more.
    pub(super) fn first(count: usize) -> u64 {
        _bzhi_u64(u64::MAX, count.min(VECTOR) as u32)
    }

    pub(super) fn load<T: bytemuck::Pod>(array: &T) -> __m512i {
        const { assert!(size_of::<T>() == VECTOR) };
        // SAFETY: `array` is as large as a vector, and has no padding.
        unsafe { _mm512_loadu_si512(std::ptr::from_ref(array).cast()) }
    }

    /// The vector as an array.
    pub(super) fn array<T: bytemuck::Pod>(vector: __m512i) -> T {
        const { assert!(size_of::<T>() == VECTOR) };
        // SAFETY: the sizes are equal, and any bytes are a `Pod`.
        unsafe { std::mem::transmute_copy(&vector) }
    }

    /// As many of `bytes` as fit a vector, and then zeros.
    pub(super) fn load_front(bytes: &[u8]) -> __m512i {
        // SAFETY: only bytes in the mask are read, and they are in the slice.
        unsafe { _mm512_maskz_loadu_epi8(first(bytes.len()), bytes.as_ptr().cast()) }
    }

    /// Stores as much of `vector` as fits `bytes`.
    pub(super) fn store_front(bytes: &mut [u8], vector: __m512i) {
        // SAFETY: only bytes in the mask are written, and they are in the slice.
        unsafe { _mm512_mask_storeu_epi8(bytes.as_mut_ptr().cast(), first(bytes.len()), vector) }
    }
}
