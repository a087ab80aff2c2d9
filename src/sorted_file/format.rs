//! The bytes of a sorted file, version 1. Every number is little-endian. docs/sorted-files.md describes
//! the format for other programs.
//!
//! ```text
//! | header | block | block | ... | root block | footer |
//! ```
//!
//! A block of level 0 has pairs. One of a higher level is a piece of the index: its pairs are the first key
//! and the offset of each of some blocks of the level below, all of which come before it.

use bytemuck::{Pod, Zeroable};
use unsigned_varint::{decode, encode};

pub const MAGIC: [u8; 8] = *b"\x89XSORT\r\n";
pub const VERSION: u32 = 1;

/// A block ends with the pair that takes it to this size.
pub const BLOCK_SIZE: usize = 16 << 10;

/// A longer key is left out of the index, so that each of its blocks has many.
pub const LONGEST_INDEXED_KEY: usize = 1 << 10;

/// Each level has at least 15 times fewer blocks than the one below.
pub const MOST_LEVELS: u32 = 16;

/// A number as the file has it.
macro_rules! little_endian {
    ($($name:ident $type:ty),*) => {$(
        #[derive(Clone, Copy, Default, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name([u8; size_of::<$type>()]);

        impl $name {
            pub fn new(value: $type) -> Self {
                Self(value.to_le_bytes())
            }

            pub fn get(self) -> $type {
                <$type>::from_le_bytes(self.0)
            }
        }
    )*};
}
little_endian!(U32 u32, U64 u64);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub magic: [u8; 8],
    pub version: U32,
    pub order: U32,
}

/// The order of the keys.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FileOrder {
    pub is_reversed: bool,
    /// Whether it is a comparator's, and not that of their bytes.
    pub has_comparator: bool,
}

impl FileOrder {
    const REVERSED: u32 = 1;
    const COMPARATOR: u32 = 2;

    pub fn from_bits(bits: u32) -> Option<Self> {
        let order = Self {
            is_reversed: bits & Self::REVERSED != 0,
            has_comparator: bits & Self::COMPARATOR != 0,
        };
        (order.bits() == bits).then_some(order)
    }

    pub fn bits(self) -> u32 {
        u32::from(self.is_reversed) * Self::REVERSED
            + u32::from(self.has_comparator) * Self::COMPARATOR
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct BlockHeader {
    /// The bytes of its pairs.
    pub size: U64,
    pub level: U32,
    pub checksum: U32,
}

impl BlockHeader {
    /// It covers the block's `offset` too, so that a block in the wrong place is noticed.
    pub fn new(offset: u64, level: u32, pairs: &[u8]) -> Self {
        let (size, level) = (U64::new(pairs.len() as u64), U32::new(level));
        Self { size, level, checksum: checksum(&[&offset.to_le_bytes(), &size.0, &level.0, pairs]) }
    }
}

/// What the file holds.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Summary {
    /// The offset of the last block.
    pub root: U64,
    pub pairs: U64,
    /// The bytes of all keys and values.
    pub bytes: U64,
    /// The most bytes in one key and its value.
    pub largest_pair: U64,
    /// The largest size that the header of a block states.
    pub largest_block: U64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Footer {
    pub summary: Summary,
    pub checksum: U32,
    pub magic: [u8; 8],
}

impl Footer {
    pub fn new(header: Header, summary: Summary) -> Self {
        let checksum = checksum(&[bytemuck::bytes_of(&header), bytemuck::bytes_of(&summary)]);
        Self { summary, checksum, magic: MAGIC }
    }
}

fn checksum(pieces: &[&[u8]]) -> U32 {
    let mut hasher = crc32fast::Hasher::new();
    pieces.iter().for_each(|piece| hasher.update(piece));
    // A fuzzer would never get past a true one.
    U32::new(if cfg!(fuzzing) { 0 } else { hasher.finalize() })
}

/// The value of a pair in the index.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Child {
    pub offset: U64,
    /// 1 if the pair has the block's first key, and 0 if that is too long.
    pub has_key: u8,
}

/// A pair is the sizes of its key and its value in LEB128, and then both.
#[inline(always)]
pub fn append_pair(key: &[u8], value: &[u8], block: &mut Vec<u8>) {
    if key.len() | value.len() < 0x80 {
        block.extend_from_slice(&[key.len() as u8, value.len() as u8]);
    } else {
        for size in [key.len(), value.len()] {
            block.extend_from_slice(encode::usize(size, &mut encode::usize_buffer()));
        }
    }
    extsort_core::pairs::append(block, key);
    extsort_core::pairs::append(block, value);
}

/// Where the key of the first pair in `bytes` starts, where its value does, and where that ends.
#[inline(always)]
pub fn first_pair(bytes: &[u8]) -> Option<[usize; 3]> {
    let (key_size, value_size, rest) = match bytes {
        [key @ ..0x80, value @ ..0x80, rest @ ..] => (usize::from(*key), usize::from(*value), rest),
        _ => {
            let (key_size, rest) = decode::usize(bytes).ok()?;
            decode::usize(rest).map(|(value_size, rest)| (key_size, value_size, rest)).ok()?
        }
    };
    let start = bytes.len() - rest.len();
    let size = key_size.checked_add(value_size).filter(|&size| size <= rest.len())?;
    Some([start, start + key_size, start + size])
}
