//! What the processor offers beyond portable Rust. Each use has a portable path.

#![allow(unsafe_code)]

use std::hint::select_unpredictable;

/// A set of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Vectors {
    /// Whatever the compiler's target has.
    Portable,
    /// AVX2 and BMI2.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// AVX-512 F, BW and VL, and BMI2.
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// Proof that this processor has some [`Vectors`]: only this module makes one, after it has checked.
#[derive(Clone, Copy, Debug)]
pub(super) struct Supported(Vectors);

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
        all.map(Self).collect()
    }

    pub fn vectors(self) -> Vectors {
        self.0
    }
}

/// Runs `kernel` compiled for the widest vectors that this processor has. Only code that is
/// inlined into `kernel` gains, so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorised<T>(kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi2")]
    fn with_avx2<T>(kernel: impl FnOnce() -> T) -> T {
        kernel()
    }
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512bw,avx512vl,bmi2")]
    fn with_avx512<T>(kernel: impl FnOnce() -> T) -> T {
        kernel()
    }
    match Supported::best().vectors() {
        Vectors::Portable => kernel(),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: `Supported` has checked that the processor has these features.
        Vectors::Avx2 => unsafe { with_avx2(kernel) },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        Vectors::Avx512 => unsafe { with_avx512(kernel) },
    }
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
