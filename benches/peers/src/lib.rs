//! What the comparison's programs share. None of it comes from typed-extsort, so that a fault
//! there cannot hide itself here.

pub mod blocks;
pub mod page_cache;
pub mod pairs;
pub mod random;

/// Scrambles a number, one to one (the finaliser of SplitMix64).
#[inline]
pub fn mix(n: u64) -> u64 {
    let n = (n ^ n >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let n = (n ^ n >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    n ^ n >> 31
}
