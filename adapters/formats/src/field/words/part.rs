//! A part of a key word: one load from a record, ranked and moved into place.

use super::Words;
use crate::field::rank::{Ranker, rank};
use crate::field::{ByteOrder, binary, padded};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    pub load: Load,
    /// Whether NaN or NaT goes below all numbers, and not above.
    pub is_null_low: bool,
    pub offset: usize,
    pub rotation: u32,
    pub mask: u64,
    pub flip: u64,
}

/// The plain tag makes the choice of code one jump.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Load {
    Little1,
    Little2,
    Little4,
    Little8,
    Big2,
    Big4,
    Big8,
    Float2(ByteOrder),
    Float4(ByteOrder),
    Float8(ByteOrder),
    Time(ByteOrder),
    Morton(ByteOrder),
    /// One limb from the [`Ranker`] of the key field with this number.
    Computed {
        limb: u8,
        field: u16,
    },
    /// Eight bytes of the padded string that is the key field with this number.
    Padded {
        field: u16,
    },
}

impl Part {
    /// Chooses the code for this part, once for all the records.
    #[inline(always)]
    pub fn run<R: Records>(&self, words: &Words, records: R) -> R::Output {
        use ByteOrder::{Big, Little};
        // NaN and NaT have every bit of their rank set, so adding one wraps them round to zero.
        let nulls = |rank: u64| rank.wrapping_add(self.is_null_low.into());
        match self.load {
            Load::Little1 => records.run(self, |[byte]| byte.into()),
            Load::Little2 => records.run(self, |b| u16::from_le_bytes(b).into()),
            Load::Little4 => records.run(self, |b| u32::from_le_bytes(b).into()),
            Load::Little8 => records.run(self, u64::from_le_bytes),
            Load::Big2 => records.run(self, |b| u16::from_be_bytes(b).into()),
            Load::Big4 => records.run(self, |b| u32::from_be_bytes(b).into()),
            Load::Big8 => records.run(self, u64::from_be_bytes),
            Load::Float2(Little) => records.run(self, |b| nulls(half_rank(u16::from_le_bytes(b)))),
            Load::Float2(Big) => records.run(self, |b| nulls(half_rank(u16::from_be_bytes(b)))),
            Load::Float4(Little) => records.run(self, |b| nulls(rank(f32::from_le_bytes(b)))),
            Load::Float4(Big) => records.run(self, |b| nulls(rank(f32::from_be_bytes(b)))),
            Load::Float8(Little) => records.run(self, |b| nulls(rank(f64::from_le_bytes(b)))),
            Load::Float8(Big) => records.run(self, |b| nulls(rank(f64::from_be_bytes(b)))),
            Load::Time(Little) => records.run(self, |b| nulls(time_rank(i64::from_le_bytes(b)))),
            Load::Time(Big) => records.run(self, |b| nulls(time_rank(i64::from_be_bytes(b)))),
            Load::Morton(Little) => records.run(self, |b| binary::morton(b, Little)),
            Load::Morton(Big) => records.run(self, |b| binary::morton(b, Big)),
            Load::Computed { limb, field } => {
                self.run_computed(&words.rankers[usize::from(field)], limb.into(), records)
            }
            Load::Padded { field } => self.run_padded(words, field.into(), records),
        }
    }

    /// Out of line, since it holds all the parsers.
    #[inline(never)]
    fn run_computed<R: Records>(&self, ranker: &Ranker, limb: usize, records: R) -> R::Output {
        records.each(
            #[inline(always)]
            |record| self.place(ranker.limb(record, self.offset, limb)),
        )
    }

    #[inline(never)]
    fn run_padded<R: Records>(&self, words: &Words, field: usize, records: R) -> R::Output {
        let string = &words.fields[field].bytes;
        let start = self.offset - string.start;
        records.each(
            #[inline(always)]
            |record| self.place(padded::key_word(&record[string.clone()], start)),
        )
    }

    /// The same part, for bytes that lie this much further into the record.
    #[inline(always)]
    pub fn moved(&self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..*self }
    }

    #[inline(always)]
    fn place(&self, rank: u64) -> u64 {
        rank.rotate_left(self.rotation) & self.mask ^ self.flip
    }

    #[inline(always)]
    fn bytes<const N: usize>(&self, record: &[u8]) -> [u8; N] {
        *record
            .get(self.offset..)
            .and_then(<[u8]>::first_chunk)
            .expect("the field lies within the record")
    }
}

/// NaT is the smallest integer, and wraps around to the largest rank.
#[inline(always)]
fn time_rank(time: i64) -> u64 {
    rank(time).wrapping_sub(1)
}

#[inline(always)]
fn half_rank(bits: u16) -> u64 {
    const INFINITY: u16 = 0x7C00;
    u64::from(match bits & 0x7FFF {
        magnitude if magnitude > INFINITY => u16::MAX,
        magnitude if magnitude == bits => 0x8000 + magnitude,
        magnitude => 0x8000 - magnitude,
    })
}

/// One record or many, for a part to run on.
pub trait Records: Sized {
    type Output;

    fn each(self, value: impl Fn(&[u8]) -> u64) -> Self::Output;

    /// Runs a part that ranks `N` bytes.
    fn run<const N: usize>(self, part: &Part, rank: impl Fn([u8; N]) -> u64) -> Self::Output;
}

pub struct One<'a>(pub &'a [u8]);

impl Records for One<'_> {
    type Output = u64;

    #[inline(always)]
    fn each(self, value: impl Fn(&[u8]) -> u64) -> u64 {
        value(self.0)
    }

    #[inline(always)]
    fn run<const N: usize>(self, part: &Part, rank: impl Fn([u8; N]) -> u64) -> u64 {
        part.place(rank(part.bytes(self.0)))
    }
}

pub struct Many<'a> {
    pub records: &'a [u8],
    pub record_size: usize,
    pub out: &'a mut [u64],
    /// Whether `out` is to be overwritten, or holds the word's earlier parts.
    pub first: bool,
}

impl Records for Many<'_> {
    type Output = ();

    #[inline(always)]
    fn each(self, value: impl Fn(&[u8]) -> u64) {
        let pairs = self.records.chunks_exact(self.record_size).zip(self.out);
        if self.first {
            for (record, out) in pairs {
                *out = value(record);
            }
        } else {
            for (record, out) in pairs {
                *out ^= value(record);
            }
        }
    }

    /// Out of line, so that each loop has the registers to itself.
    #[inline(never)]
    fn run<const N: usize>(self, &part: &Part, rank: impl Fn([u8; N]) -> u64) {
        // Each arm fixes what it can as a constant; the first two then vectorise.
        let alone = Part { offset: 0, ..part };
        let whole = Part { rotation: 0, mask: u64::MAX, ..part };
        match (self.record_size == N, N == 8 && (part.rotation, part.mask) == (0, u64::MAX)) {
            (true, true) => {
                Self { record_size: N, ..self }.each(|r| whole.place(rank(alone.bytes(r))));
            }
            (true, false) => {
                Self { record_size: N, ..self }.each(|r| part.place(rank(alone.bytes(r))));
            }
            (false, true) => self.each(|r| whole.place(rank(part.bytes(r)))),
            (false, false) => self.each(|r| part.place(rank(part.bytes(r)))),
        }
    }
}
