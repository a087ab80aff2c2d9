//! One column of a segment of pairs, packed in the way that pays.
//!
//! ```text
//! | method: u16 | width: u16 | size: u32 | stored size: u32 | stored bytes |
//! ```

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};
use lz4_flex::block as lz4;

use super::{Effort, Malformed, planes};

/// Planes must save this share of a column.
const PLANES_SHARE: usize = 8;
/// LZ4 is several times as slow, so it must save this share of what is otherwise stored.
const LZ4_SHARE: usize = 3;
/// The methods are tried on this many bytes from the middle of a column...
const SAMPLE_SIZE: usize = 4 << 10;
/// ...and the best is kept for this many segments.
pub const SEGMENTS_PER_TRIAL: usize = 16;

#[derive(Clone, Copy, Default)]
enum Method {
    #[default]
    Raw,
    /// As [planes] of records of the column's width, which suits numbers.
    Planes,
    Lz4,
}

impl Method {
    /// In the order of their numbers.
    const ALL: [Self; 3] = [Self::Raw, Self::Planes, Self::Lz4];

    /// Puts `bytes` into the start of `out`. Returns the stored size, unless they do not fit.
    fn pack(self, bytes: &[u8], width: usize, out: &mut [u8]) -> Option<usize> {
        let put = |bytes: &[u8], out: &mut [u8]| {
            out.get_mut(..bytes.len())?.copy_from_slice(bytes);
            Some(bytes.len())
        };
        match self {
            Self::Raw => put(bytes, out),
            Self::Lz4 => put(&lz4::compress(bytes), out),
            Self::Planes => {
                let (odd, whole) = bytes.split_at(bytes.len() % width);
                Some(put(odd, out)? + planes::encode(whole, width, &mut out[odd.len()..])?)
            }
        }
    }

    /// The one that pays for a sample of `bytes`.
    fn best_for(bytes: &[u8], width: usize, effort: Effort) -> Self {
        let start = bytes.len().saturating_sub(SAMPLE_SIZE) / 2;
        let sample = &bytes[start - start % width..];
        let sample = &sample[..sample.len().min(SAMPLE_SIZE - SAMPLE_SIZE % width)];
        let out = &mut [0; SAMPLE_SIZE];
        let mut best = Self::Raw;
        let mut best_size = sample.len();
        for (method, share) in [(Self::Planes, PLANES_SHARE), (Self::Lz4, LZ4_SHARE)] {
            let suits = match method {
                Self::Lz4 => effort == Effort::Smallest,
                // Single bytes are mostly text, which planes hardly shrink.
                _ => width > 1,
            };
            let room = best_size - best_size.div_ceil(share);
            if suits && let Some(size) = method.pack(sample, width, &mut out[..room]) {
                best = method;
                best_size = size;
            }
        }
        best
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    method: u16,
    width: u16,
    size: u32,
    stored_size: u32,
}

/// Packs the same column of one segment after another.
#[derive(Default)]
pub struct Packer {
    method: Method,
    /// What that was chosen for.
    effort: Effort,
    segments: usize,
}

impl Packer {
    /// Puts the column of `bytes`, which are likely to be items of `width` bytes, into the start of
    /// `out`. Returns the stored size, unless it does not fit.
    pub fn pack(
        &mut self,
        bytes: &[u8],
        width: usize,
        effort: Effort,
        out: &mut [u8],
    ) -> Option<usize> {
        if self.segments.is_multiple_of(SEGMENTS_PER_TRIAL) || effort != self.effort {
            self.method = Method::best_for(bytes, width, effort);
            self.effort = effort;
        }
        self.segments += 1;
        let (place, out) = out.split_at_mut_checked(size_of::<Header>())?;
        let room = out.len().min(bytes.len());
        let mut attempt =
            |method: Method| Some((method, method.pack(bytes, width, &mut out[..room])?));
        let (method, stored_size) = attempt(self.method).or_else(|| attempt(Method::Raw))?;
        let header = Header {
            method: method as u16,
            width: width as u16,
            size: bytes.len() as u32,
            stored_size: stored_size as u32,
        };
        place.copy_from_slice(bytemuck::bytes_of(&header));
        Some(place.len() + stored_size)
    }
}

/// Takes a column of at `most` so many bytes off the front of `stored`.
pub fn unpack<'a>(stored: &mut &'a [u8], most: usize) -> Result<Cow<'a, [u8]>, Malformed> {
    let header = stored.split_off(..size_of::<Header>()).ok_or(Malformed)?;
    let header: Header = bytemuck::pod_read_unaligned(header);
    let packed = stored.split_off(..header.stored_size as usize).ok_or(Malformed)?;
    let size = header.size as usize;
    let width = usize::from(header.width);
    if size > most || width == 0 {
        return Err(Malformed);
    }
    match Method::ALL.get(usize::from(header.method)).ok_or(Malformed)? {
        Method::Raw => Ok(packed.into()),
        Method::Lz4 => lz4::decompress(packed, size).map(Cow::from).map_err(|_| Malformed),
        Method::Planes => {
            let (odd, whole) = packed.split_at_checked(size % width).ok_or(Malformed)?;
            let mut bytes = odd.to_vec();
            bytes.resize(size, 0);
            planes::decode(whole, width, &mut bytes[odd.len()..])?;
            Ok(bytes.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_gets_lz4_only_for_the_smallest_size() {
        let text = "and so on ".repeat(1000).into_bytes();
        let mut packer = Packer::default();
        let out = &mut [0; 20_000];
        for effort in [Effort::Fastest, Effort::Smallest, Effort::Fastest] {
            let size = packer.pack(&text, 1, effort, out).unwrap();
            assert_eq!(size < text.len(), effort == Effort::Smallest);
            assert_eq!(unpack(&mut &out[..size], text.len()).unwrap(), text);
        }
    }
}
