//! Batches: pairs that lie side by side.

use super::{Form, HEADER_SIZE, MEDIUM, Pair, WALK_AHEAD, append};
use crate::amount::Amount;
use crate::strategy::prefetch;

/// The pairs that a [`Decoder`](crate::Decoder) has made of some records.
///
/// The default one is never full, which suits the tests of a decoder.
#[derive(Debug, Default)]
pub struct PairBatch {
    bytes: Vec<u8>,
    count: u64,
    /// The records that have no pair.
    skipped: u64,
    /// The size of its largest pair.
    largest: usize,
    /// The size from which it is full.
    enough: Option<usize>,
}

impl PairBatch {
    /// A batch that is full at `size` bytes.
    pub(crate) fn of_size(size: usize) -> Self {
        Self { bytes: Vec::with_capacity(capacity(size)), enough: Some(size), ..Self::default() }
    }

    /// Adds a pair.
    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) {
        let pair = Pair { key, value };
        pair.append_to(&mut self.bytes);
        self.count_in(pair.size());
    }

    /// Adds a pair whose key is the first `key_size` bytes of `record`, and whose value is the rest.
    ///
    /// # Panics
    ///
    /// If `record` is shorter than the key.
    #[inline]
    pub fn push_split(&mut self, record: &[u8], key_size: usize) {
        prefetch(record.as_ptr().wrapping_add(WALK_AHEAD));
        prefetch(record.as_ptr().wrapping_add(WALK_AHEAD + MEDIUM));
        self.bytes.extend_from_slice(&Pair::header(key_size, record[key_size..].len()));
        self.bytes.extend_from_slice(record);
        self.count_in(HEADER_SIZE + record.len());
    }

    /// Adds a pair whose key is written in its place. `write_key` must only append to the vector, as
    /// [`KeyWriter::append_to`](crate::KeyWriter::append_to) does. If it fails, no pair is added.
    #[inline]
    pub fn push_with<E>(
        &mut self,
        write_key: impl FnOnce(&mut Vec<u8>) -> Result<(), E>,
        value: &[u8],
    ) -> Result<(), E> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&[0; HEADER_SIZE]);
        write_key(&mut self.bytes).inspect_err(|_| self.bytes.truncate(start))?;
        let key_size = self.bytes[start + HEADER_SIZE..].len();
        self.bytes[start..][..HEADER_SIZE].copy_from_slice(&Pair::header(key_size, value.len()));
        append(&mut self.bytes, value);
        self.count_in(HEADER_SIZE + key_size + value.len());
        Ok(())
    }

    /// Adds a pair whose key is what `write_key` appends, and then the first `overlap` bytes of `record`.
    /// Only a decoder whose [keys overlap](crate::Decoder::key_overlaps_record) may call it, and it
    /// must add all its pairs so. The value is the rest of the record, and a few bytes of the engine's.
    ///
    /// # Panics
    ///
    /// If `record` is shorter than the overlap.
    #[inline]
    pub fn push_overlapping<E>(
        &mut self,
        write_key: impl FnOnce(&mut Vec<u8>) -> Result<(), E>,
        record: &[u8],
        overlap: usize,
    ) -> Result<(), E> {
        assert!(overlap <= record.len(), "a key overlaps only its own record");
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&[0; HEADER_SIZE]);
        write_key(&mut self.bytes).inspect_err(|_| self.bytes.truncate(start))?;
        let written = self.bytes[start + HEADER_SIZE..].len();
        self.bytes.extend_from_slice(record);
        Form::mark_record_start(&mut self.bytes, written);
        let size = self.bytes.len() - start;
        let header = Pair::header(written + overlap, size - HEADER_SIZE - written - overlap);
        self.bytes[start..][..HEADER_SIZE].copy_from_slice(&header);
        self.count_in(size);
        Ok(())
    }

    /// Counts a record that gets no pair, such as a comment, so that errors number the next ones right.
    #[inline]
    pub fn skip_record(&mut self) {
        self.skipped += 1;
    }

    /// Whether it has had its share of the budget, and should get no more pairs.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.enough.is_some_and(|size| self.bytes.len() >= size)
    }

    /// Its pairs, in the order in which they were added.
    pub fn pairs(&self) -> Pairs<'_> {
        pairs(&self.bytes)
    }

    #[inline]
    fn count_in(&mut self, size: usize) {
        self.count += 1;
        self.largest = self.largest.max(size);
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn amount(&self) -> Amount {
        Amount { records: self.count, bytes: self.bytes.len() as u64 }
    }

    /// The records that it was made from.
    pub(crate) fn records(&self) -> u64 {
        self.count + self.skipped
    }

    pub(crate) fn largest_pair(&self) -> usize {
        self.largest
    }

    /// Drops the first pair of more than `most` bytes, and all after it. Returns its size.
    pub(crate) fn cut_at_pair_beyond(&mut self, most: usize) -> Option<usize> {
        if self.largest <= most {
            return None;
        }
        let sizes = self.pairs().map(Pair::size);
        let kept: Amount = sizes.take_while(|&size| size <= most).map(Amount::one).sum();
        let refused = Pair::size_of_first(&self.bytes[kept.size()..]);
        self.bytes.truncate(kept.size());
        self.count = kept.records;
        self.largest = most;
        Some(refused)
    }

    /// Empties it, and gives back the memory that a large pair took.
    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.bytes.shrink_to(self.enough.map_or(0, capacity));
        self.count = 0;
        self.skipped = 0;
        self.largest = 0;
    }
}

/// The pair that fills a batch goes beyond its size, so there is a quarter to spare.
fn capacity(size: usize) -> usize {
    size + size / 4
}

/// An iterator over pairs that lie side by side.
#[derive(Clone, Debug)]
pub struct Pairs<'a>(&'a [u8]);

impl<'a> Iterator for Pairs<'a> {
    type Item = Pair<'a>;

    #[inline]
    fn next(&mut self) -> Option<Pair<'a>> {
        let pair = (!self.0.is_empty()).then(|| Pair::first_in(self.0))?;
        prefetch(self.0.as_ptr().wrapping_add(WALK_AHEAD));
        self.0 = &self.0[pair.size()..];
        Some(pair)
    }
}

/// The pairs in `bytes`, which has only whole ones.
#[inline]
pub fn pairs(bytes: &[u8]) -> Pairs<'_> {
    Pairs(bytes)
}

/// The first pairs of `bytes`, as far as they `fit` together.
pub(crate) fn first_pairs(bytes: &[u8], fit: impl Fn(Amount) -> bool) -> Amount {
    let mut first = Amount::default();
    for pair in pairs(bytes) {
        let mut more = first;
        more += Amount::one(pair.size());
        if !fit(more) {
            break;
        }
        first = more;
    }
    first
}
