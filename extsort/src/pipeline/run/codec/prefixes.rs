//! The codec for pairs: a key is stored without the start that it shares with the key before.
//!
//! A stored segment is three columns, since each packs better alone:
//!
//! | Column | For each pair |
//! |---|---|
//! | Sizes | Those of the shared start, of the key's suffix and of the value, as varints |
//! | Suffixes | The rest of the key |
//! | Values | The value |

use unsigned_varint::{decode, encode};

use super::column::{self, Packer};
use super::{Effort, Malformed};
use crate::pairs::{HEADER_SIZE, KeyBytes, LONG, MEDIUM, Pair, SHORT, copy_over};
use crate::strategy::vectorised;

/// The sizes of a pair. Mostly each takes one byte.
const SIZES_PER_PAIR: usize = 3;

/// Values of one size up to this are packed as records of that size.
const LARGEST_UNIFORM_VALUE: usize = 256;

/// Values of several sizes may be lists of numbers, which have at most so many bytes.
const LARGEST_NUMBER: usize = size_of::<u64>();

/// Keeps its buffers, and what it has learnt of the columns, from one segment to the next.
#[derive(Default)]
pub struct PairCompressor {
    sizes: Vec<u8>,
    suffixes: Vec<u8>,
    values: Vec<u8>,
    packers: [Packer; 3],
    pub(super) effort: Effort,
}

impl PairCompressor {
    /// Puts the stored form of `records`, which are whole pairs, into the start of `out`. Returns its
    /// size, unless it does not fit.
    pub fn encode(&mut self, records: &[u8], out: &mut [u8]) -> Option<usize> {
        if self.suffixes.len() < records.len() {
            self.suffixes = vec![0; records.len()];
            self.values = vec![0; records.len()];
        }
        let (suffixes_size, values_size, value_sizes) =
            vectorised!(|| match has_long_keys(records) {
                true => self.separate::<LONG, SHORT>(records),
                false => self.separate::<SHORT, MEDIUM>(records),
            });
        let Self { sizes, suffixes, values, packers, effort } = self;
        let columns = [
            (&sizes[..], SIZES_PER_PAIR),
            (&suffixes[..suffixes_size], 1),
            (&values[..values_size], value_sizes.width()),
        ];
        let mut filled = 0;
        for (packer, (bytes, width)) in packers.iter_mut().zip(columns) {
            filled += packer.pack(bytes, width, *effort, &mut out[filled..])?;
        }
        Some(filled)
    }

    /// Fills the columns, in blocks of these sizes. Returns the sizes of the suffixes and the values.
    #[inline(always)]
    fn separate<const SUFFIX: usize, const VALUE: usize>(
        &mut self,
        mut records: &[u8],
    ) -> (usize, usize, ValueSizes) {
        let mut sizes = std::mem::take(&mut self.sizes);
        sizes.clear();
        let mut suffixes = &mut self.suffixes[..];
        let mut values = &mut self.values[..];
        let room = suffixes.len();
        let mut value_sizes = ValueSizes::NONE;
        let mut previous = KeyBytes { tail: records, size: 0 };
        while !records.is_empty() {
            let key = KeyBytes::of_first(records);
            let shared = key.shared_with(previous, 0);
            let suffix = key.size - shared;
            let value = Pair::size_of_first(records) - HEADER_SIZE - key.size;
            write_sizes([shared, suffix, value], &mut sizes);
            copy_over::<SUFFIX>(suffixes, &key.tail[shared..], suffix);
            copy_over::<VALUE>(values, &key.tail[key.size..], value);
            suffixes = &mut suffixes[suffix..];
            values = &mut values[value..];
            value_sizes.add(value);
            previous = key;
            records = &key.tail[key.size + value..];
        }
        self.sizes = sizes;
        (room - suffixes.len(), room - values.len(), value_sizes)
    }
}

/// Whether the keys of `records` are likely to be long. The first stands for all.
fn has_long_keys(records: &[u8]) -> bool {
    !records.is_empty() && KeyBytes::of_first(records).size > SHORT
}

/// What the sizes of some values have in common.
struct ValueSizes {
    set_in_any: usize,
    set_in_all: usize,
}

impl ValueSizes {
    const NONE: Self = Self { set_in_any: 0, set_in_all: usize::MAX };

    #[inline]
    fn add(&mut self, size: usize) {
        self.set_in_any |= size;
        self.set_in_all &= size;
    }

    /// The size of the records or the numbers that the values are likely to be made of.
    fn width(&self) -> usize {
        match self.set_in_any {
            size @ 1..=LARGEST_UNIFORM_VALUE if size == self.set_in_all => size,
            sizes => 1 << (sizes | LARGEST_NUMBER).trailing_zeros(),
        }
    }
}

#[inline(always)]
fn write_sizes(sizes: [usize; SIZES_PER_PAIR], out: &mut Vec<u8>) {
    if u8::try_from(sizes[0] | sizes[1] | sizes[2]).is_ok_and(decode::is_last) {
        return out.extend_from_slice(&sizes.map(|size| size as u8));
    }
    for size in sizes {
        out.extend_from_slice(encode::usize(size, &mut encode::usize_buffer()));
    }
}

#[inline(always)]
fn read_sizes(bytes: &mut &[u8]) -> Result<[usize; SIZES_PER_PAIR], Malformed> {
    if let Some((small, rest)) = bytes.split_first_chunk::<SIZES_PER_PAIR>()
        && decode::is_last(small[0] | small[1] | small[2])
    {
        *bytes = rest;
        return Ok(small.map(usize::from));
    }
    let mut sizes = [0; SIZES_PER_PAIR];
    for size in &mut sizes {
        let (number, rest) = decode::u32(bytes).map_err(|_| Malformed)?;
        *size = number as usize;
        *bytes = rest;
    }
    Ok(sizes)
}

/// Fills `records` from `stored`. Any bytes are safe, and give whole pairs or an error.
pub fn decode(mut stored: &[u8], records: &mut [u8]) -> Result<(), Malformed> {
    // No column is longer than this: a pair's sizes take under twice its header.
    let most = 2 * records.len();
    let sizes = column::unpack(&mut stored, most)?;
    let suffixes = column::unpack(&mut stored, most)?;
    let values = column::unpack(&mut stored, most)?;
    if !stored.is_empty() {
        return Err(Malformed);
    }
    let columns = [&*sizes, &*suffixes, &*values];
    vectorised!(|| match suffixes.len() > values.len() {
        true => join::<MEDIUM, LONG, SHORT>(columns, records),
        false => join::<SHORT, SHORT, MEDIUM>(columns, records),
    })
}

/// Fills `records` from the columns, in blocks of these sizes.
#[inline(always)]
fn join<const SHARED: usize, const SUFFIX: usize, const VALUE: usize>(
    columns: [&[u8]; 3],
    records: &mut [u8],
) -> Result<(), Malformed> {
    let [mut sizes, mut suffixes, mut values] = columns;
    let mut previous_key = 0..0;
    let mut filled = 0;
    while !sizes.is_empty() {
        let [shared, suffix, value] = read_sizes(&mut sizes)?;
        let key = filled + HEADER_SIZE..filled + HEADER_SIZE + shared + suffix;
        let is_there =
            shared <= previous_key.len() && suffix <= suffixes.len() && value <= values.len();
        if !is_there || key.end + value > records.len() {
            return Err(Malformed);
        }
        records[filled..key.start].copy_from_slice(&Pair::header(key.len(), value));
        let (before, from_key) = records.split_at_mut(key.start);
        copy_over::<SHARED>(from_key, &before[previous_key.start..], shared);
        copy_over::<SUFFIX>(&mut from_key[shared..], suffixes, suffix);
        copy_over::<VALUE>(&mut from_key[key.len()..], values, value);
        suffixes = &suffixes[suffix..];
        values = &values[value..];
        filled = key.end + value;
        previous_key = key;
    }
    let is_used_up = suffixes.is_empty() && values.is_empty();
    if filled == records.len() && is_used_up { Ok(()) } else { Err(Malformed) }
}
