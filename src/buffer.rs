//! Gathers the records that one thread pushes, and passes them on in bulk.

use extsort_core::pairs::{Pair, PairCap};
use extsort_core::pipeline::Intake;

use crate::records::check_size;
use crate::{Error, Result};

/// Records gather in a buffer of this size, so that the lock is taken rarely.
const BUFFER_SIZE: usize = 32 << 10;
/// The budget does not cover a buffer, so the room that a large value took is not kept.
const KEPT_CAPACITY: usize = 2 * BUFFER_SIZE;

/// Where a buffer's records go: the intake itself, or the lock around it.
pub trait Inlet {
    /// Calls `push` with the intake. If that fails, so has the sort.
    fn enter(&mut self, push: impl FnOnce(&mut Intake) -> Result<()>) -> Result<()>;
}

impl Inlet for &mut Intake {
    fn enter(&mut self, push: impl FnOnce(&mut Intake) -> Result<()>) -> Result<()> {
        push(self)
    }
}

pub struct Buffer {
    /// The size of a fixed-width record.
    record_size: usize,
    pair_cap: Option<PairCap>,
    /// The pairs that have been offered, whether or not they were taken.
    offered: u64,
    bytes: Vec<u8>,
    /// The pairs in the buffer, and their size. Any bytes beyond are of a value whose encoding panicked.
    pair_count: u64,
    pairs_size: usize,
    /// Where a fixed-width record is encoded, so that one which is refused leaves no trace.
    #[cfg(feature = "serde")]
    encoded_record: Vec<u8>,
}

impl Buffer {
    pub fn new(intake: &Intake) -> Self {
        Self::empty(intake.record_size(), intake.pair_cap())
    }

    /// An empty buffer for the same sort.
    pub fn another(&self) -> Self {
        Self::empty(self.record_size, self.pair_cap)
    }

    fn empty(record_size: usize, pair_cap: Option<PairCap>) -> Self {
        Self {
            record_size,
            pair_cap,
            offered: 0,
            bytes: Vec::new(),
            pair_count: 0,
            pairs_size: 0,
            #[cfg(feature = "serde")]
            encoded_record: Vec::new(),
        }
    }

    /// Pushes a fixed-width record.
    #[inline]
    pub fn push_record(&mut self, bytes: &[u8], mut inlet: impl Inlet) -> Result<()> {
        check_size(bytes, self.record_size)?;
        if bytes.len() > BUFFER_SIZE / 2 {
            return inlet.enter(|intake| intake.push(bytes));
        }
        let buffer = &mut self.bytes;
        buffer.extend_from_slice(bytes);
        if buffer.len() + bytes.len() > BUFFER_SIZE { self.flush(inlet) } else { Ok(()) }
    }

    /// Pushes the fixed-width record that `encode` writes. It must write all of its bytes.
    #[cfg(feature = "serde")]
    #[inline]
    pub fn push_encoded_record(
        &mut self,
        encode: impl FnOnce(&mut [u8]) -> Result<()>,
        inlet: impl Inlet,
    ) -> Result<()> {
        let mut record = std::mem::take(&mut self.encoded_record);
        record.resize(self.record_size, 0);
        let outcome = encode(&mut record).and_then(|()| self.push_record(&record, inlet));
        self.encoded_record = record;
        outcome
    }

    #[inline]
    pub fn push_pair(&mut self, pair: Pair<'_>, mut inlet: impl Inlet) -> Result<()> {
        self.offered += 1;
        self.check_size(pair.size())?;
        if self.pairs_size + pair.size() > BUFFER_SIZE {
            self.flush_to(&mut inlet)?;
            if pair.size() > BUFFER_SIZE {
                return inlet.enter(|intake| intake.push_pair(pair));
            }
        }
        pair.append_to(&mut self.bytes);
        self.pair_count += 1;
        self.pairs_size += pair.size();
        Ok(())
    }

    /// Pushes the pair that `encode` appends: a key, whose end it returns, and then a value.
    #[inline]
    pub fn push_encoded_pair(
        &mut self,
        encode: impl FnOnce(&mut Vec<u8>) -> Result<usize>,
        inlet: impl Inlet,
    ) -> Result<()> {
        use extsort_core::pairs::HEADER_SIZE;

        self.offered += 1;
        let start = self.pairs_size;
        self.bytes.truncate(start);
        self.bytes.extend_from_slice(&[0; HEADER_SIZE]);
        let key_end = encode(&mut self.bytes).inspect_err(|_| self.drop_refused())?;
        let end = self.bytes.len();
        self.check_size(end - start).inspect_err(|_| self.drop_refused())?;
        let header = Pair::header(key_end - start - HEADER_SIZE, end - key_end);
        self.bytes[start..][..HEADER_SIZE].copy_from_slice(&header);
        self.pair_count += 1;
        self.pairs_size = end;
        if end > BUFFER_SIZE / 2 { self.flush(inlet) } else { Ok(()) }
    }

    #[cold]
    fn drop_refused(&mut self) {
        self.bytes.truncate(self.pairs_size);
        self.bytes.shrink_to(KEPT_CAPACITY);
    }

    /// Refuses the pair that was offered last, if its `size` is beyond the limit.
    #[inline]
    fn check_size(&self, size: usize) -> Result<()> {
        match self.pair_cap {
            Some(limit) if size > limit.pair_size() => {
                Err(Error::overflow(limit.refuse_pair(self.offered - 1, size)))
            }
            _ => Ok(()),
        }
    }

    pub fn flush(&mut self, mut inlet: impl Inlet) -> Result<()> {
        self.flush_to(&mut inlet)
    }

    fn flush_to(&mut self, inlet: &mut impl Inlet) -> Result<()> {
        let buffer = &mut self.bytes;
        let outcome = inlet.enter(|intake| match self.pair_cap {
            Some(_) => intake.push_pairs(&buffer[..self.pairs_size], self.pair_count),
            None => intake.push(buffer),
        });
        buffer.clear();
        buffer.shrink_to(KEPT_CAPACITY);
        self.pair_count = 0;
        self.pairs_size = 0;
        outcome
    }
}
