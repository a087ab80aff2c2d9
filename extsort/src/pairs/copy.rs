//! Copies of a few bytes, whose number varies.

/// Copies the first `size` bytes of `from` to the start of `to`, and may overwrite more of `to`.
///
/// A call of `memcpy` branches on the size, which is hard to predict for pairs. Up to `BLOCK` bytes,
/// it is faster to copy that many whatever the size is.
#[inline(always)]
pub fn copy_over<const BLOCK: usize>(to: &mut [u8], from: &[u8], size: usize) {
    match (to.first_chunk_mut::<BLOCK>(), from.first_chunk::<BLOCK>()) {
        (Some(to), Some(from)) if size <= BLOCK => *to = *from,
        _ => to[..size].copy_from_slice(&from[..size]),
    }
}

/// A block that holds most keys, and small pairs.
pub const SHORT: usize = 32;
/// A block that holds most lines. It suits bytes that are in the cache.
pub const LONG: usize = 128;
