//! The layout: all that the engine knows about records.

use std::any::TypeId;
use std::cmp::Ordering;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use crate::{FixedKey, Key, KeyEncoder};

/// The largest record: 64 MiB.
pub const MAX_RECORD_SIZE: usize = 64 << 20;

/// The longest encoded key: 64 MiB.
pub const MAX_KEY_SIZE: usize = MAX_RECORD_SIZE;

/// The size of a record, and its key as comparable 64-bit words.
///
/// Records order as their words do, word 0 first. Record bytes have no particular alignment.
/// The engine holds a `dyn Layout` and asks for keys in bulk, so that it is compiled once and a
/// layout built at run time is as fast as a type.
pub trait Layout: Send + Sync {
    /// The bytes in one record, from 1 to [`MAX_RECORD_SIZE`].
    fn record_size(&self) -> usize;

    /// The bytes in the encoded key, from 1 to [`MAX_KEY_SIZE`].
    fn key_size(&self) -> usize;

    /// Bytes `8 * word..` of the encoded key, as a big-endian number. Bytes of the last word that
    /// lie past the key's end must be the same in every record.
    fn key_word(&self, record: &[u8], word: usize) -> u64;

    /// [`key_word`](Layout::key_word) of each of `out.len()` consecutive records. This is the hot
    /// path: override it to choose specialised code once for all of them.
    fn key_words(&self, records: &[u8], word: usize, out: &mut [u64]) {
        for (record, out) in records.chunks_exact(self.record_size()).zip(out) {
            *out = self.key_word(record, word);
        }
    }

    /// Compares the keys of two records, as their words compare.
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        (0..self.key_size().div_ceil(8))
            .map(|word| self.key_word(a, word).cmp(&self.key_word(b, word)))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    /// The first word, from `from` on, in which the keys of two records differ. Override it if keys
    /// are long, and the layout can skip what they share faster than a word at a time.
    fn first_difference(&self, a: &[u8], b: &[u8], from: usize) -> Option<usize> {
        let words = self.key_size().div_ceil(8);
        (from..words).find(|&word| self.key_word(a, word) != self.key_word(b, word))
    }

    /// The layout whose order a reversed sort turns round, if that is not this one. It is for
    /// values that keep their end of the output in both directions, as nulls do, and has the same
    /// record size and key size. A layout that wraps another must pass this call on.
    fn for_reverse(&self) -> Option<&dyn Layout> {
        None
    }

    /// `Some` if each record is one integer of up to 8 bytes, in this machine's byte order, and is
    /// its own key. Records must then order as unsigned numbers do once the bits of the mask are
    /// flipped in them: the sign bit of a signed integer, and all bits of a descending one.
    ///
    /// Such records are sorted as they are, with no index and no call for their keys. Floats do not
    /// qualify, since `-0` ties with `+0`. A layout that wraps another should pass this call on.
    fn integer_mask(&self) -> Option<u64> {
        None
    }

    /// Whether a key word has to be parsed, so that a strategy should ask for it only once.
    fn has_costly_words(&self) -> bool {
        false
    }

    /// Checks whole records of one input before they are sorted; `first` is the number of the
    /// first of them in that input, from 0. The message names the first bad record, counting from
    /// 1, and the cause; the engine adds the file.
    fn validate(&self, records: &[u8], first: u64) -> Result<(), String> {
        let _ = (records, first);
        Ok(())
    }
}

/// The layout of a [`FixedKey`] type.
#[derive(Debug)]
pub struct Typed<T>(PhantomData<fn(&T)>);

impl<T> Default for Typed<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: FixedKey> Layout for Typed<T> {
    fn record_size(&self) -> usize {
        size_of::<T>()
    }
    fn key_size(&self) -> usize {
        T::Key::SIZE
    }
    #[inline]
    fn key_word(&self, record: &[u8], word: usize) -> u64 {
        typed_word(record, word, &T::encode_key)
    }
    fn key_words(&self, records: &[u8], word: usize, out: &mut [u64]) {
        typed_words(records, word, out, &T::encode_key);
    }
    fn integer_mask(&self) -> Option<u64> {
        let unsigned = [TypeId::of::<u32>(), TypeId::of::<u64>(), TypeId::of::<usize>()];
        let signed = [TypeId::of::<i32>(), TypeId::of::<i64>(), TypeId::of::<isize>()];
        match TypeId::of::<T>() {
            id if unsigned.contains(&id) => Some(0),
            id if signed.contains(&id) => Some(1 << (8 * size_of::<T>().clamp(1, 8) - 1)),
            _ => None,
        }
    }
    fn validate(&self, records: &[u8], first: u64) -> Result<(), String> {
        T::validate(records, first)?;
        check_key_sizes::<T, T::Key>(records, first, &T::encode_key)
    }
}

/// The layout of a plain-data type under a key closure.
pub struct ByKey<T, F>(F, PhantomData<fn(&T)>);

impl<T, K, F: Fn(&T) -> K> ByKey<T, F> {
    /// Orders records by what `key` returns.
    pub fn new(key: F) -> Self {
        Self(key, PhantomData)
    }
}

impl<T: Pod, K: Key, F: Fn(&T) -> K + Send + Sync> Layout for ByKey<T, F> {
    fn record_size(&self) -> usize {
        size_of::<T>()
    }
    fn key_size(&self) -> usize {
        K::SIZE
    }
    #[inline]
    fn key_word(&self, record: &[u8], word: usize) -> u64 {
        typed_word(record, word, &|record, out| self.0(record).encode(out))
    }
    fn key_words(&self, records: &[u8], word: usize, out: &mut [u64]) {
        typed_words(records, word, out, &|record, out| self.0(record).encode(out));
    }
    fn validate(&self, records: &[u8], first: u64) -> Result<(), String> {
        if K::IS_BUILT_IN {
            return Ok(());
        }
        check_key_sizes::<T, K>(records, first, &|record, out| self.0(record).encode(out))
    }
}

/// Refuses a record for which `encode` does not write a `K`. Where every key has the right size,
/// the compiler removes the loop.
#[inline(always)]
fn check_key_sizes<T: Pod, K: Key>(
    records: &[u8],
    first: u64,
    encode: &impl Fn(&T, &mut KeyEncoder),
) -> Result<(), String> {
    for (index, bytes) in records.chunks_exact(size_of::<T>()).enumerate() {
        with_record(bytes, |record| KeyEncoder::check_size::<K>(|out| encode(record, out)))
            .map_err(|wrong| format!("record {}: {wrong}", first + index as u64 + 1))?;
    }
    Ok(())
}

/// Up to this size the compiler reduces a copy of the record to loads of the key's fields.
const CHEAP_TO_COPY: usize = 64;

#[inline(always)]
fn typed_word<T: Pod>(bytes: &[u8], word: usize, encode: &impl Fn(&T, &mut KeyEncoder)) -> u64 {
    with_record(
        bytes,
        #[inline(always)]
        |record| KeyEncoder::word(word, |out| encode(record, out)),
    )
}

/// Calls `look` with the record in `bytes`, which may have any alignment.
#[inline(always)]
fn with_record<T: Pod, R>(bytes: &[u8], look: impl FnOnce(&T) -> R) -> R {
    if size_of::<T>() <= CHEAP_TO_COPY {
        return look(&bytemuck::pod_read_unaligned(bytes));
    }
    match bytemuck::try_from_bytes(bytes) {
        Ok(record) => look(record),
        Err(_) => with_copy(bytes, look),
    }
}

/// Out of line, so that only a misaligned large record costs a large stack frame.
#[inline(never)]
fn with_copy<T: Pod, R>(bytes: &[u8], look: impl FnOnce(&T) -> R) -> R {
    look(&bytemuck::pod_read_unaligned(bytes))
}

#[inline(always)]
fn typed_words<T: Pod>(
    records: &[u8],
    word: usize,
    out: &mut [u64],
    encode: &impl Fn(&T, &mut KeyEncoder),
) {
    macro_rules! each_record {
        ($word:expr) => {
            for (record, out) in records.chunks_exact(size_of::<T>()).zip(out) {
                *out = typed_word(record, $word, encode);
            }
        };
    }
    // A constant word lets the compiler drop every field that lies outside it.
    match word {
        0 => each_record!(0),
        1 => each_record!(1),
        _ => each_record!(word),
    }
}

/// Another layout's order, backwards. Equal keys stay equal, so the sort stays stable.
pub(crate) struct Reversed(pub Arc<dyn Layout>);

impl Reversed {
    /// The order that is turned round.
    fn forwards(&self) -> &dyn Layout {
        self.0.for_reverse().unwrap_or(&*self.0)
    }
}

impl Layout for Reversed {
    fn record_size(&self) -> usize {
        self.0.record_size()
    }
    fn key_size(&self) -> usize {
        self.0.key_size()
    }
    fn key_word(&self, record: &[u8], word: usize) -> u64 {
        !self.forwards().key_word(record, word)
    }
    fn key_words(&self, records: &[u8], word: usize, out: &mut [u64]) {
        self.forwards().key_words(records, word, out);
        out.iter_mut().for_each(|word| *word = !*word);
    }
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        self.forwards().compare(b, a)
    }
    fn first_difference(&self, a: &[u8], b: &[u8], from: usize) -> Option<usize> {
        self.forwards().first_difference(a, b, from)
    }
    fn integer_mask(&self) -> Option<u64> {
        self.forwards().integer_mask().map(|mask| !mask)
    }
    fn has_costly_words(&self) -> bool {
        self.forwards().has_costly_words()
    }
    fn validate(&self, records: &[u8], first: u64) -> Result<(), String> {
        self.0.validate(records, first)
    }
}
