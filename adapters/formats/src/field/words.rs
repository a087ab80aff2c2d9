//! Compiles key fields into the few steps that make each 64-bit word of the encoded key.
//!
//! A word is the XOR of at most eight parts. A part loads some bytes of the record, ranks them as
//! an unsigned number, rotates that into place and masks it. One more XOR flips sign bits and
//! descending fields. Neighbouring fields that one load can serve share a part.

use std::cmp::Ordering;

use extsort_core::{Key, KeyEncoder};

use super::{ByteOrder, Field, FieldType, decimal};

/// The words whose parts are kept in a table. Later words, which only long ties reach, are
/// compiled when they are asked for, so a key of any length takes little memory.
const TABLE_WORDS: usize = 64;

#[derive(Clone, Debug)]
pub struct Words {
    record_size: usize,
    key_size: usize,
    /// Each field, after the place in the encoded key where it starts.
    fields: Vec<(usize, Field)>,
    /// The first part of each word, and its others.
    table: Vec<(Part, Box<[Part]>)>,
}

#[derive(Clone, Copy, Debug)]
struct Part {
    load: Load,
    offset: usize,
    rotation: u32,
    mask: u64,
    flip: u64,
}

/// The plain tag makes the choice of code one jump.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
enum Load {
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
    /// A decimal's rank, less this many low bits.
    Decimal(FieldType, u32),
}

/// The bytes that one value takes in the encoded key.
fn encoded_size(field_type: FieldType) -> usize {
    match field_type.digits() {
        Some(digits) => (2 * decimal::largest(digits)).ilog2() as usize / 8 + 1,
        None => field_type.size(),
    }
}

impl Words {
    /// Compiles fields that lie within the record.
    pub fn new(record_size: usize, key: &[Field]) -> Self {
        let mut words = Self { record_size, key_size: 0, fields: Vec::new(), table: Vec::new() };
        for &field in key {
            words.fields.push((words.key_size, field));
            let size = encoded_size(field.field_type) * field.elements.unwrap_or(1);
            words.key_size = words.key_size.saturating_add(size);
        }
        for word in 0..words.key_size.div_ceil(8).min(TABLE_WORDS) {
            let mut parts = Vec::new();
            words.compile(word, |part| parts.push(*part));
            words.table.push((parts[0], parts[1..].into()));
        }
        words
    }

    pub fn record_size(&self) -> usize {
        self.record_size
    }

    pub fn key_size(&self) -> usize {
        self.key_size
    }

    #[inline]
    pub fn of_one(&self, record: &[u8], word: usize) -> u64 {
        match self.table.get(word) {
            Some((part, others)) if others.is_empty() => part.run(One(record)),
            _ => self.of_one_in_parts(record, word),
        }
    }

    #[inline(never)]
    fn of_one_in_parts(&self, record: &[u8], word: usize) -> u64 {
        let mut value = 0;
        self.parts(
            word,
            #[inline(always)]
            |part| value ^= part.run(One(record)),
        );
        value
    }

    pub fn of_many(&self, records: &[u8], word: usize, out: &mut [u64]) {
        let mut first = true;
        self.parts(word, |part| {
            part.run(Many { records, record_size: self.record_size, out, first });
            first = false;
        });
    }

    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let by_words = |words: std::ops::Range<usize>| {
            words.map(|word| self.of_one(a, word).cmp(&self.of_one(b, word))).find(|o| o.is_ne())
        };
        if self.key_size <= 8 * TABLE_WORDS {
            return by_words(0..self.table.len()).unwrap_or(Ordering::Equal);
        }
        // Equal bytes have equal words, so a long key skips them at the speed of memcmp.
        let by_field = |&(start, field): &(usize, Field)| {
            let (x, y) = (&a[field.range()], &b[field.range()]);
            match field.field_type {
                _ if x == y => None,
                FieldType::Bytes(_) => Some(if field.descending { y.cmp(x) } else { x.cmp(y) }),
                other => {
                    let end = start + encoded_size(other) * field.elements.unwrap_or(1);
                    by_words(start / 8..end.div_ceil(8))
                }
            }
        };
        self.fields.iter().find_map(by_field).unwrap_or(Ordering::Equal)
    }

    #[inline(always)]
    fn parts(&self, word: usize, mut each: impl FnMut(&Part)) {
        match self.table.get(word) {
            Some((first, others)) => {
                each(first);
                others.iter().for_each(each);
            }
            None => self.compile(word, &mut each as &mut dyn FnMut(&Part)),
        }
    }

    #[inline(never)]
    fn compile(&self, word: usize, mut each: impl FnMut(&Part)) {
        let mut pending: Option<Part> = None;
        let (mut position, end) = (8 * word, self.key_size.min(8 * word + 8));
        while position < end {
            let (start, field) = self.fields[self.fields.partition_point(|f| f.0 <= position) - 1];
            let (part, size) = self.part(field, position - start, position % 8);
            position += size;
            match &mut pending {
                Some(last)
                    if (last.load, last.offset, last.rotation)
                        == (part.load, part.offset, part.rotation) =>
                {
                    last.mask |= part.mask;
                    last.flip |= part.flip;
                }
                _ => pending.replace(part).iter().for_each(&mut each),
            }
        }
        pending.iter().for_each(each);
    }

    /// The part that puts a field's encoding, from its byte `done` on, at byte `place` of a word,
    /// and how many bytes it supplies.
    fn part(&self, field: Field, done: usize, place: usize) -> (Part, usize) {
        let field_type = field.field_type;
        let encoded = encoded_size(field_type);
        let (start, done) = (field.offset + done / encoded * field_type.size(), done % encoded);
        // The widest load that stays within a record.
        let width = 1 << self.record_size.min(8).ilog2();
        let size = (encoded - done).min(8 - place).min(width);
        // These count bytes from the least significant end: of the word, and of the value.
        let (target, below) = (8 - place - size, encoded - done - size);
        // Of the loads that cover `from..from + size`, the nearest to `ideal`.
        let window = |from: usize, ideal: usize| {
            ideal.clamp((from + size).saturating_sub(width), from.min(self.record_size - width))
        };
        let (load, offset, source) = match field_type {
            FieldType::Unsigned(2.., ByteOrder::Little)
            | FieldType::Signed(2.., ByteOrder::Little) => {
                let from = start + below;
                let offset = window(from, from.saturating_sub(target));
                let loads = [Load::Little1, Load::Little2, Load::Little4, Load::Little8];
                (loads[width.ilog2() as usize], offset, from - offset)
            }
            FieldType::Bytes(_) | FieldType::Unsigned(..) | FieldType::Signed(..) => {
                let from = start + done;
                let offset = window(from, (from + size + target).saturating_sub(width));
                let loads = [Load::Little1, Load::Big2, Load::Big4, Load::Big8];
                (loads[width.ilog2() as usize], offset, offset + width - from - size)
            }
            FieldType::Float(2, order) => (Load::Float2(order), start, below),
            FieldType::Float(4, order) => (Load::Float4(order), start, below),
            FieldType::Float(_, order) => (Load::Float8(order), start, below),
            FieldType::Time(order) => (Load::Time(order), start, below),
            FieldType::Decimal(_) | FieldType::Packed(_) | FieldType::Zoned(_) => {
                (Load::Decimal(field_type, 8 * below as u32), start, 0)
            }
        };
        let mask = u64::MAX >> (64 - 8 * size) << (8 * target);
        let has_sign = done == 0 && matches!(field_type, FieldType::Signed(..));
        let flip =
            u64::from(has_sign) << (63 - 8 * place) ^ if field.descending { mask } else { 0 };
        let rotation = 8 * ((8 + target - source) % 8) as u32;
        (Part { load, offset, rotation, mask, flip }, size)
    }
}

impl Part {
    /// Chooses the code for this part, once for all the records.
    #[inline(always)]
    fn run<R: Records>(&self, records: R) -> R::Output {
        use ByteOrder::{Big, Little};
        match self.load {
            Load::Little1 => records.run(self, |[byte]| byte.into()),
            Load::Little2 => records.run(self, |b| u16::from_le_bytes(b).into()),
            Load::Little4 => records.run(self, |b| u32::from_le_bytes(b).into()),
            Load::Little8 => records.run(self, u64::from_le_bytes),
            Load::Big2 => records.run(self, |b| u16::from_be_bytes(b).into()),
            Load::Big4 => records.run(self, |b| u32::from_be_bytes(b).into()),
            Load::Big8 => records.run(self, u64::from_be_bytes),
            Load::Float2(Little) => records.run(self, |b| half_rank(u16::from_le_bytes(b))),
            Load::Float2(Big) => records.run(self, |b| half_rank(u16::from_be_bytes(b))),
            Load::Float4(Little) => records.run(self, |b| rank(f32::from_le_bytes(b))),
            Load::Float4(Big) => records.run(self, |b| rank(f32::from_be_bytes(b))),
            Load::Float8(Little) => records.run(self, |b| rank(f64::from_le_bytes(b))),
            Load::Float8(Big) => records.run(self, |b| rank(f64::from_be_bytes(b))),
            Load::Time(Little) => records.run(self, |b| time_rank(i64::from_le_bytes(b))),
            Load::Time(Big) => records.run(self, |b| time_rank(i64::from_be_bytes(b))),
            Load::Decimal(field_type, shift) => {
                records.each(|record| self.decimal(field_type, shift, record))
            }
        }
    }

    /// A field without a number ranks as zero does; validation keeps it from being sorted.
    #[inline(never)]
    fn decimal(&self, field_type: FieldType, shift: u32, record: &[u8]) -> u64 {
        let value = decimal::read(field_type, &record[self.offset..][..field_type.size()]);
        let bias = field_type.digits().map_or(0, decimal::largest);
        self.place((bias.wrapping_add_signed(value.unwrap_or(0)) >> shift) as u64)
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

#[inline(always)]
fn rank<K: Key>(key: K) -> u64 {
    KeyEncoder::word(0, |out| key.encode(out)) >> (64 - 8 * K::SIZE)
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
trait Records: Sized {
    type Output;

    fn each(self, value: impl Fn(&[u8]) -> u64) -> Self::Output;

    /// Runs a part that ranks `N` bytes.
    fn run<const N: usize>(self, part: &Part, rank: impl Fn([u8; N]) -> u64) -> Self::Output;
}

struct One<'a>(&'a [u8]);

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

struct Many<'a> {
    records: &'a [u8],
    record_size: usize,
    out: &'a mut [u64],
    /// Whether `out` is to be overwritten, or holds the word's earlier parts.
    first: bool,
}

impl Records for Many<'_> {
    type Output = ();

    #[inline(always)]
    fn each(self, value: impl Fn(&[u8]) -> u64) {
        let pairs = self.records.chunks_exact(self.record_size).zip(self.out);
        if self.first {
            pairs.for_each(|(record, out)| *out = value(record));
        } else {
            pairs.for_each(|(record, out)| *out ^= value(record));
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
