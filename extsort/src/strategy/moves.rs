//! Moving records: sizes known at compile time, and the gather.

use super::cpu::{CACHE_LINE, keep_branch_apart, prefetch_span, vectorised};

/// A record size. Where it is a constant, a copy is one or two instructions.
pub(super) trait Width: Copy + Send + Sync {
    fn bytes(self) -> usize;

    /// Copies the record at the start of `from` to the start of `to`.
    #[inline(always)]
    fn copy(self, from: &[u8], to: &mut [u8]) {
        to[..self.bytes()].copy_from_slice(&from[..self.bytes()]);
    }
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

    /// Up to 128 bytes, a call of `memcpy` would cost more than the copy.
    #[inline(always)]
    fn copy(self, from: &[u8], to: &mut [u8]) {
        let from = &from[..self];
        let to = &mut to[..self];
        match self {
            65..=128 => copy_both_ends::<64>(from, to),
            33..=64 => copy_both_ends::<32>(from, to),
            17..=32 => copy_both_ends::<16>(from, to),
            8..=16 => copy_both_ends::<8>(from, to),
            _ => to.copy_from_slice(from),
        }
    }
}

/// Copies `N` to `2 * N` bytes as two pieces of `N`, which may overlap.
#[inline(always)]
fn copy_both_ends<const N: usize>(from: &[u8], to: &mut [u8]) {
    let last = from.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[last..][..N].copy_from_slice(&from[last..][..N]);
    // LLVM may otherwise turn the last copies for all `N` into one call of `memcpy`.
    keep_branch_apart();
}

/// Evaluates `$body` with `$width` as the best [`Width`] for `$size`.
macro_rules! with_width {
    ($size:expr, |$width:ident| $body:expr) => {
        with_width!($size, $width, $body, 4 8 16 32)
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

/// How many records ahead a random access is announced: about one memory latency's worth.
pub(super) const PREFETCH_AHEAD: usize = 64;

/// Past this many bytes of a record, the processor's own prefetcher has caught on.
const PREFETCHED: usize = 4 * CACHE_LINE;

/// Records of up to this size in all are taken to be in the cache.
pub(super) const CACHED: usize = 512 << 10;

/// Fills `out` with the records whose numbers are in the `mask` bits of `entries`. Entries past
/// those that `out` has room for are prefetched, for the next call.
pub(crate) fn gather(records: &[u8], size: usize, entries: &[u64], mask: u64, out: &mut [u8]) {
    assert!(entries.len() >= out.len() / size, "there is an entry for every record of the output");
    with_width!(size, |width| vectorised!(|| gather_width(records, width, entries, mask, out)));
}

#[inline(always)]
fn gather_width(records: &[u8], width: impl Width, entries: &[u64], mask: u64, out: &mut [u8]) {
    let size = width.bytes();
    let offset = |entry: u64| (entry & mask) as usize * size;
    let places = entries.iter().zip(out.chunks_exact_mut(size));
    if records.len() <= CACHED {
        for (&entry, place) in places {
            width.copy(&records[offset(entry)..], place);
        }
        return;
    }
    for (i, (&entry, place)) in places.enumerate() {
        if let Some(&ahead) = entries.get(i + PREFETCH_AHEAD) {
            prefetch_span(records.as_ptr().wrapping_add(offset(ahead)), size.min(PREFETCHED));
        }
        width.copy(&records[offset(entry)..], place);
    }
}

/// Copies `runs` to `out`, one after the other.
pub(super) fn concatenate(runs: &[&[u8]], mut out: &mut [u8]) {
    for run in runs {
        take(&mut out, run.len()).copy_from_slice(run);
    }
}

/// Splits the first `size` bytes off `out`.
#[inline(always)]
pub(super) fn take<'a>(out: &mut &'a mut [u8], size: usize) -> &'a mut [u8] {
    out.split_off_mut(..size).expect("the output is as long as its records")
}
