//! What the processor offers beyond portable Rust. Each use has a portable path.

#![allow(unsafe_code)]

use std::hint::select_unpredictable;

/// A set of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vectors {
    /// Whatever the compiler's target has.
    Portable,
    /// AVX2 and BMI2.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// AVX-512 F, BW and VL, and BMI2.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// What every 64-bit ARM has.
    #[cfg(target_arch = "aarch64")]
    Neon,
}

/// Proof that this processor has some [`Vectors`]: only this module makes one, after it has checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Supported(Vectors);

impl Supported {
    /// The widest vectors that this processor has.
    #[inline]
    pub fn best() -> Self {
        static BEST: std::sync::LazyLock<Supported> =
            std::sync::LazyLock::new(|| *Supported::all().last().expect("one is portable"));
        *BEST
    }

    /// All that this processor has, from the portable to the widest.
    pub fn all() -> Vec<Self> {
        let all = std::iter::once(Vectors::Portable);
        #[cfg(target_arch = "x86_64")]
        let all = {
            let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2");
            let has_avx512 = has_avx2
                && is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vl");
            all.chain(has_avx2.then_some(Vectors::Avx2))
                .chain(has_avx512.then_some(Vectors::Avx512))
        };
        #[cfg(target_arch = "aarch64")]
        let all = all.chain([Vectors::Neon]);
        all.map(Self).collect()
    }

    pub fn vectors(self) -> Vectors {
        self.0
    }
}

/// Runs a closure compiled for the widest vectors that this processor has. Only code that is inlined
/// into it gains, so mark what it calls `#[inline(always)]`. All of that is compiled three times, so
/// leave out what has no loop over records.
///
/// It is a macro so that each kernel has symbols of its own: a profiler shows the function that uses
/// it, and then `avx2` or `avx512`.
macro_rules! vectorised {
    (|| $kernel:expr) => {{
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,bmi2")]
        fn avx2<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx512f,avx512bw,avx512vl,bmi2")]
        fn avx512<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        #[allow(unsafe_code)]
        #[inline(always)]
        fn dispatch<T>(kernel: impl FnOnce() -> T) -> T {
            #[cfg(target_arch = "x86_64")]
            use $crate::strategy::cpu::Vectors;
            #[allow(clippy::match_single_binding)]
            match $crate::strategy::cpu::Supported::best().vectors() {
                #[cfg(target_arch = "x86_64")]
                // SAFETY: `Supported` has checked that the processor has these features.
                Vectors::Avx2 => unsafe { avx2(kernel) },
                #[cfg(target_arch = "x86_64")]
                // SAFETY: as above.
                Vectors::Avx512 => unsafe { avx512(kernel) },
                // The compiler uses NEON unasked.
                _ => kernel(),
            }
        }
        dispatch(
            #[inline(always)]
            || $kernel,
        )
    }};
}
pub(crate) use vectorised;

/// The bytes that [`shared_bytes`] compares at once.
pub(crate) const COMPARED: usize = 32;

/// How many first bytes `a` and `b` have in common.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn shared_bytes(a: &[u8; COMPARED], b: &[u8; COMPARED]) -> usize {
    use std::arch::x86_64::{__m128i, _mm_cmpeq_epi8, _mm_movemask_epi8};
    let a: [__m128i; 2] = bytemuck::cast(*a);
    let b: [__m128i; 2] = bytemuck::cast(*b);
    // SAFETY: every x86-64 has SSE2.
    let equal_in = |half: usize| unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(a[half], b[half])) };
    (equal_in(0) | equal_in(1) << size_of::<__m128i>()).trailing_ones() as usize
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use portable_shared_bytes as shared_bytes;

/// How many first bytes `a` and `b` have in common, with no branch.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
pub(crate) fn portable_shared_bytes(a: &[u8; COMPARED], b: &[u8; COMPARED]) -> usize {
    const HALF: usize = size_of::<u128>();
    let shared_in = |half: usize| {
        let number = |bytes: &[u8]| u128::from_le_bytes(bytes.as_chunks().0[half]);
        (number(a) ^ number(b)).trailing_zeros() as usize / 8
    };
    select_unpredictable(shared_in(0) < HALF, shared_in(0), HALF + shared_in(1))
}

/// The bytes that the processor fetches at once.
pub(super) const CACHE_LINE: usize = 64;

/// Asks for the cache line at `address`, which need not exist.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch neither reads nor faults, at any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch neither reads nor faults, at any address.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Asks for every cache line of the `len` bytes at `start`, which need not exist.
#[inline(always)]
pub(crate) fn prefetch_span(start: *const u8, len: usize) {
    for offset in (0..len - 1).step_by(CACHE_LINE) {
        prefetch(start.wrapping_add(offset));
    }
    prefetch(start.wrapping_add(len - 1));
}

/// The smaller and the larger, without a branch.
#[inline(always)]
pub(super) fn min_max<T: Copy + Ord>(a: T, b: T) -> (T, T) {
    (select_unpredictable(a < b, a, b), select_unpredictable(a < b, b, a))
}

/// Tells the compiler that the branch which calls this is seldom taken.
#[cold]
pub(super) fn rarely() {}

/// Keeps the compiler from joining the end of this branch with the like ends of others. It is no
/// instruction.
#[inline(always)]
pub(super) fn keep_branch_apart() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: it does nothing.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shared_bytes_end_at_the_first_difference() {
        let a: [u8; COMPARED] = std::array::from_fn(|i| (37 * i) as u8);
        for first in 0..=COMPARED {
            for (later, bit) in (first..=COMPARED).zip((0..8).cycle()) {
                let differs = |i: usize| u8::from(i == first || i == later);
                let b = std::array::from_fn(|i| a[i] ^ differs(i) << bit);
                assert_eq!(shared_bytes(&a, &b), first);
                assert_eq!(portable_shared_bytes(&a, &b), first);
            }
        }
    }
}
