//! Moving records: sizes known at compile time, and the gather.

use super::cpu::prefetch;

/// A record size. Where it is a constant, a copy is one or two instructions instead of a call.
pub(super) trait Width: Copy + Send + Sync {
    fn bytes(self) -> usize;
}

#[derive(Clone, Copy)]
pub(super) struct Fixed<const BYTES: usize>;

impl<const BYTES: usize> Width for Fixed<BYTES> {
    #[inline(always)]
    fn bytes(self) -> usize {
        BYTES
    }
}

impl Width for usize {
    #[inline(always)]
    fn bytes(self) -> usize {
        self
    }
}

/// Evaluates `$body` with `$width` as the best [`Width`] for `$size`.
macro_rules! with_width {
    ($size:expr, |$width:ident| $body:expr) => {
        with_width!($size, $width, $body, 4 8 12 16)
    };
    ($size:expr, $width:ident, $body:expr, $($bytes:literal)*) => {
        match $size {
            $($bytes => {
                let $width = $crate::strategy::moves::Fixed::<$bytes>;
                $body
            })*
            $width => $body,
        }
    };
}
pub(super) use with_width;

pub(super) const CACHE_LINE: usize = 64;

/// How many records ahead a random access is announced: about one memory latency's worth.
pub(super) const PREFETCH_AHEAD: usize = 16;

/// Fills `out` with the records whose numbers are in the `mask` bits of `entries`.
pub(crate) fn gather(records: &[u8], size: usize, entries: &[u64], mask: u64, out: &mut [u8]) {
    /// Past this, the processor's own prefetcher has caught on.
    const PREFETCHED: usize = 4 * CACHE_LINE;
    let entries = &entries[..out.len() / size];
    with_width!(size, |width| {
        let size = width.bytes();
        for (i, (entry, out)) in entries.iter().zip(out.chunks_exact_mut(size)).enumerate() {
            // Small records are gathered only within a leaf, which is in the cache.
            if let (17.., Some(ahead)) = (size, entries.get(i + PREFETCH_AHEAD)) {
                let (start, span) = ((ahead & mask) as usize * size, size.min(PREFETCHED));
                (0..span).step_by(CACHE_LINE).for_each(|at| prefetch(records, start + at));
                prefetch(records, start + span - 1);
            }
            out.copy_from_slice(&records[(entry & mask) as usize * size..][..size]);
        }
    });
}
