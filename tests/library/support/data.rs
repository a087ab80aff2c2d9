//! Records with named patterns of keys, and the model that sorts them.

use std::ops::Range;

use extsort::formats::{Field, FieldLayout, FieldType};

/// SplitMix64. It fills megabytes far faster than an unoptimised `Gen`.
#[derive(Clone, Debug)]
pub struct Rng(pub u64);

impl Rng {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.next() % end as u64) as usize
    }

    pub fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.below(N)]
    }

    pub fn fill(&mut self, bytes: &mut [u8]) {
        let (words, rest) = bytes.as_chunks_mut();
        words.iter_mut().for_each(|word| *word = self.next().to_le_bytes());
        rest.iter_mut().for_each(|byte| *byte = self.next() as u8);
    }

    pub fn bytes(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.fill(&mut bytes);
        bytes
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    Random,
    AllEqual,
    /// One key holds 99% of the records.
    Dominant,
    FewDistinct,
    Zipf,
    /// Only the last three bytes differ.
    SharedPrefix,
    /// As `SharedPrefix`, but for a few records that a sample would miss.
    SharedPrefixWithOutliers,
    Sorted,
    Reversed,
    OrganPipe,
    /// Ascending stretches, so that one run wins for long and then another.
    Saw,
    /// Every key is all 0x00 or all 0xFF.
    Extremes,
    /// Each key comes twice, far apart.
    Pairs,
    LastByte,
    LowestBits,
    /// Each word of the key has one of three values, so there are ties at every depth.
    TiedWords,
    /// One bit is set, so every radix pass leaves one large bucket.
    OneBit,
    /// Neighbours on both sides of a carry: 0x7F..FF and 0x80..00.
    AroundCarry,
}

impl Pattern {
    pub const ALL: [Self; 18] = [
        Self::Random,
        Self::AllEqual,
        Self::Dominant,
        Self::FewDistinct,
        Self::Zipf,
        Self::SharedPrefix,
        Self::SharedPrefixWithOutliers,
        Self::Sorted,
        Self::Reversed,
        Self::OrganPipe,
        Self::Saw,
        Self::Extremes,
        Self::Pairs,
        Self::LastByte,
        Self::LowestBits,
        Self::TiedWords,
        Self::OneBit,
        Self::AroundCarry,
    ];

    /// Turns `key`, which is random, into that of record `i` of `len`.
    fn write(self, key: &mut [u8], i: usize, len: usize, seed: u64, rng: &mut Rng) {
        let size = key.len();
        let nth_key = |key: &mut [u8], n: usize| Rng(seed ^ (n as u64) << 20).fill(key);
        // Scaled down where the key is too short to count to `len`.
        let number = |key: &mut [u8], n: usize| {
            let tail = size.min(4);
            let n = (n as u64).min(((n as u64) << (8 * tail)) / (len as u64 + 1));
            key.fill(0);
            key[size - tail..].copy_from_slice(&n.to_be_bytes()[8 - tail..]);
        };
        match self {
            Self::Random => {}
            Self::AllEqual => nth_key(key, 0),
            Self::Dominant if rng.below(100) == 0 => {}
            Self::Dominant => nth_key(key, 0),
            Self::FewDistinct => nth_key(key, rng.below(5)),
            Self::Zipf => nth_key(key, len / (1 + rng.below(len))),
            Self::SharedPrefixWithOutliers if i == len - 1 || rng.below(len) == 0 => {}
            Self::SharedPrefix | Self::SharedPrefixWithOutliers => {
                nth_key(&mut key[..size.saturating_sub(3)], 0);
            }
            Self::Sorted => number(key, i),
            Self::Reversed => number(key, len - i),
            Self::OrganPipe => number(key, i.min(len - i)),
            Self::Saw => number(key, i % (len / 5 + 1)),
            Self::Extremes => key.fill(rng.pick([0x00, 0xFF])),
            Self::Pairs => nth_key(key, i % len.div_ceil(2)),
            Self::LastByte => nth_key(&mut key[..size - 1], 0),
            Self::LowestBits => {
                key.fill(0xFF);
                key[size - 1] -= rng.below(4) as u8;
            }
            Self::TiedWords => {
                for word in key.chunks_mut(8) {
                    word.fill(0x55);
                    word[rng.pick([0, word.len() - 1])] = rng.pick([0x55, 0x56]);
                }
            }
            Self::OneBit => {
                key.fill(0);
                key[rng.below(size)] = 1 << rng.below(8);
            }
            Self::AroundCarry => {
                let (head, rest) = rng.pick([(0x7F, 0xFF), (0x80, 0x00)]);
                key.fill(rest);
                key[0] = head;
                key[size - 1] ^= rng.below(16) as u8;
            }
        }
    }
}

/// Records whose key is a string of bytes.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub record_size: usize,
    pub key_offset: usize,
    pub key_size: usize,
}

impl Shape {
    pub const fn new(record_size: usize, key_offset: usize, key_size: usize) -> Self {
        Self { record_size, key_offset, key_size }
    }

    pub fn layout(self) -> FieldLayout {
        let key = Field::new(self.key_offset, FieldType::Bytes(self.key_size));
        FieldLayout::new(self.record_size, [key]).unwrap()
    }

    fn key_range(self) -> Range<usize> {
        self.key_offset..self.key_offset + self.key_size
    }

    pub fn key(self, record: &[u8]) -> &[u8] {
        &record[self.key_range()]
    }

    /// The bytes outside the key are random, so records with equal keys can be told apart.
    pub fn generate(self, pattern: Pattern, len: usize, seed: u64) -> Vec<u8> {
        let mut rng = Rng(seed);
        let mut bytes = rng.bytes(len * self.record_size);
        for (i, record) in bytes.chunks_mut(self.record_size).enumerate() {
            pattern.write(&mut record[self.key_range()], i, len, seed, &mut rng);
        }
        bytes
    }

    /// The model.
    pub fn sort(self, bytes: &[u8], reverse: bool) -> Vec<u8> {
        let mut records: Vec<_> = bytes.chunks(self.record_size).collect();
        match reverse {
            true => records.sort_by(|a, b| self.key(b).cmp(self.key(a))),
            false => records.sort_by(|a, b| self.key(a).cmp(self.key(b))),
        }
        records.concat()
    }
}

/// A fold that is associative and not commutative, so that it shows the order of its records.
///
/// Each pair of bytes outside the key is a map `x -> ax + b` with an odd `a`, and the maps are
/// composed. A byte without a partner takes the later value.
pub fn compose(shape: Shape, first: &mut [u8], next: &[u8]) {
    for side in [0..shape.key_offset, shape.key_range().end..shape.record_size] {
        for (f, g) in first[side.clone()].chunks_mut(2).zip(next[side].chunks(2)) {
            if let ([a, b], &[c, d]) = (&mut *f, g) {
                (*a, *b) = ((*a | 1).wrapping_mul(c | 1), b.wrapping_mul(c | 1).wrapping_add(d));
            } else {
                f.copy_from_slice(g);
            }
        }
    }
}
