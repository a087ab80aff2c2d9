//! How a segment is cut into blocks, strips and lanes, and the buffers that hold them.

/// The records of a block. A position in it fits a byte, and a strip fits the first-level cache.
pub(super) const BLOCK: usize = 256;
/// The records that are packed together: eight values of any width in bits fill whole bytes.
pub(super) const ROW: usize = 8;
/// The records whose plane fills the widest vector.
pub(super) const GROUP: usize = 64;
/// The bytes of a record that belong to one lane, and so the planes of a lane.
pub(super) const LANE_BYTES: usize = 8;
/// The lanes that are moved out of the records at once.
pub(super) const STRIP_LANES: usize = 4;
/// The bytes of a record that belong to one strip.
pub(super) const STRIP_BYTES: usize = STRIP_LANES * LANE_BYTES;
/// The widest record that is stored by columns. It bounds the table of transforms.
pub(super) const MAX_STRIDE: usize = 8192;
/// With fewer records than this, the headers of the lanes cost more than columns gain.
const MIN_RECORDS: usize = 32;

pub(super) type Lane = [u64; BLOCK];
pub(super) type Strip = [Lane; STRIP_LANES];
pub(super) type Plane = [u8; BLOCK];
pub(super) type Planes = [Plane; LANE_BYTES];

/// A buffer that starts on a cache line, so that no vector in it straddles two.
#[repr(align(64))]
pub(super) struct Aligned<T>(pub T);

/// The size of record that a segment of `len` bytes is stored as.
///
/// A few large records are stored as a sequence of 8-byte words, which still finds the zeros and
/// the small numbers in them. Bytes after the last whole word end the stored segment as they are.
pub(super) fn stride(len: usize, record_size: usize) -> usize {
    let by_columns = (1..=MAX_STRIDE).contains(&record_size) && len / record_size >= MIN_RECORDS;
    if by_columns { record_size } else { LANE_BYTES }
}

/// Where a strip lies in the bytes of a block.
#[derive(Clone, Copy)]
pub(super) struct StripPlace {
    /// The size of a record.
    pub stride: usize,
    /// The strip's first byte in a record.
    pub start: usize,
}

impl StripPlace {
    /// The strips of a record, in order.
    pub fn all(stride: usize) -> impl Iterator<Item = Self> {
        (0..stride).step_by(STRIP_BYTES).map(move |start| Self { stride, start })
    }

    /// The bytes of a record that are in the strip.
    pub fn width(self) -> usize {
        (self.stride - self.start).min(STRIP_BYTES)
    }

    pub fn lanes(self) -> usize {
        self.width().div_ceil(LANE_BYTES)
    }
}
