//! Copies of a few bytes, whose number varies.

/// A block that holds most keys, and small pairs.
pub const SHORT: usize = 32;
/// A block that one vector moves, at best.
pub const MEDIUM: usize = 64;
/// A block that holds nearly all pairs.
pub const LONG: usize = 3 * MEDIUM;

/// Copies the first `size` bytes of `from` to the start of `to`, and may overwrite more of `to`.
///
/// A call of `memcpy` branches on the size, which is hard to predict for pairs. Up to `BLOCK` bytes,
/// it is faster to make the same moves whatever the size is.
#[inline(always)]
pub fn copy_over<const BLOCK: usize>(to: &mut [u8], from: &[u8], size: usize) {
    let step = BLOCK.min(MEDIUM);
    if size > BLOCK || to.len().min(from.len()) < BLOCK {
        return to[..size].copy_from_slice(&from[..size]);
    }
    // The moves overlap, so that they touch no more cache lines than they must.
    let last = size.saturating_sub(step);
    for start in (0..BLOCK).step_by(step).map(|start| start.min(last)) {
        to[start..][..step].copy_from_slice(&from[start..][..step]);
    }
}

/// Evaluates `$body` with `$block` as the block that suits copies of `$average` bytes on average.
macro_rules! with_block {
    ($average:expr, |$block:ident| $body:expr) => {{
        use $crate::pairs::{LONG, MEDIUM, SHORT};
        // Sizes vary, so a block has some room to spare.
        match $average * 5 / 4 {
            ..=SHORT => with_block!(SHORT, $block, $body),
            ..=MEDIUM => with_block!(MEDIUM, $block, $body),
            _ => with_block!(LONG, $block, $body),
        }
    }};
    ($size:ident, $block:ident, $body:expr) => {{
        const $block: usize = $size;
        $crate::strategy::vectorised!(|| $body)
    }};
}
pub(crate) use with_block;

/// Appends `bytes` to `out`. Up to 8 take no call of `memcpy`, which would cost more than the copy.
#[inline(always)]
pub fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    let end = out.len() + bytes.len();
    match bytes {
        [byte] => out.push(*byte),
        _ => match short_word(bytes) {
            Some(word) => {
                out.extend_from_slice(&word.to_le_bytes());
                out.truncate(end);
            }
            None => out.extend_from_slice(bytes),
        },
    }
}

/// From 4 to 8 bytes as a little-endian number, with no branch on how many they are.
#[inline(always)]
fn short_word(bytes: &[u8]) -> Option<u64> {
    let first = u32::from_le_bytes(*bytes.first_chunk()?);
    let last = u32::from_le_bytes(*bytes.last_chunk()?);
    let between = bytes.len() - size_of::<u32>();
    (bytes.len() <= size_of::<u64>()).then(|| u64::from(first) | u64::from(last) << (8 * between))
}
