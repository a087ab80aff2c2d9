//! What the processor offers beyond portable Rust. Each use has a portable path.

#![allow(unsafe_code)]

use std::hint::select_unpredictable;

/// Runs `kernel` compiled for AVX2 and BMI2, if this processor has them: vector minima and maxima,
/// and variable shifts in one instruction. Only code that is inlined into `kernel` gains.
#[inline(always)]
pub(super) fn vectorised<T>(kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi2")]
        fn with_avx2<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
            // SAFETY: the processor has both features, as was just checked.
            return unsafe { with_avx2(kernel) };
        }
    }
    kernel()
}

/// Asks for the cache line of `bytes[at]`, which need not exist.
#[inline(always)]
pub(super) fn prefetch(bytes: &[u8], at: usize) {
    let address = bytes.as_ptr().wrapping_add(at);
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

/// The smaller and the larger, without a branch.
#[inline(always)]
pub(super) fn min_max<T: Copy + Ord>(a: T, b: T) -> (T, T) {
    (select_unpredictable(a < b, a, b), select_unpredictable(a < b, b, a))
}

/// Tells the compiler that the branch which calls this is seldom taken.
#[cold]
pub(super) fn rarely() {}
