//! Gathers the records that one thread pushes, and passes them on in bulk.

use extsort_core::pairs::{Pair, PairLimit};
use extsort_core::pipeline::Intake;

use crate::records::{Records, check_size};
use crate::{Error, Result};

/// Records gather in a buffer of this size, so that the lock is taken rarely.
const BUFFER_SIZE: usize = 32 << 10;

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
    pair_limit: Option<PairLimit>,
    /// The pairs that have been offered, whether or not they were taken.
    pairs: u64,
    bytes: Vec<u8>,
    /// Where one record is encoded, so that one which is refused leaves no trace in `bytes`.
    scratch: Vec<u8>,
}

impl Buffer {
    pub fn new(intake: &Intake) -> Self {
        Self::empty(intake.record_size(), intake.pair_limit())
    }

    /// An empty buffer for the same sort.
    pub fn another(&self) -> Self {
        Self::empty(self.record_size, self.pair_limit)
    }

    fn empty(record_size: usize, pair_limit: Option<PairLimit>) -> Self {
        Self { record_size, pair_limit, pairs: 0, bytes: Vec::new(), scratch: Vec::new() }
    }

    #[inline]
    pub fn push_fixed<R: Records>(
        &mut self,
        records: &R,
        record: &R::Record,
        mut inlet: impl Inlet,
    ) -> Result<()> {
        let bytes = records.encode(record, &mut self.scratch)?;
        check_size(bytes, self.record_size)?;
        if bytes.len() > BUFFER_SIZE / 2 {
            return inlet.enter(|intake| intake.push(bytes));
        }
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() + bytes.len() > BUFFER_SIZE { self.flush(inlet) } else { Ok(()) }
    }

    #[inline]
    pub fn push_pair(&mut self, pair: Pair<'_>, mut inlet: impl Inlet) -> Result<()> {
        self.pairs += 1;
        if let Some(limit) = self.pair_limit.filter(|limit| pair.size() > limit.pair_size()) {
            return Err(Error::overflow(limit.refuse_pair(self.pairs - 1, pair.size())));
        }
        if self.bytes.len() + pair.size() > BUFFER_SIZE {
            self.pass_on(&mut inlet)?;
            if pair.size() > BUFFER_SIZE {
                return inlet.enter(|intake| intake.push_pair(pair));
            }
        }
        pair.append_to(&mut self.bytes);
        Ok(())
    }

    /// Pushes the pair that `encode` writes: a key, whose size it returns, and then a value.
    #[cfg(feature = "serde")]
    #[inline]
    pub fn push_encoding(
        &mut self,
        encode: impl FnOnce(&mut Vec<u8>) -> Result<usize>,
        inlet: impl Inlet,
    ) -> Result<()> {
        let mut scratch = std::mem::take(&mut self.scratch);
        let key_size = encode(&mut scratch).inspect_err(|_| self.pairs += 1)?;
        let (key, value) = scratch.split_at(key_size);
        self.push_pair(Pair { key, value }, inlet)?;
        // The budget does not cover it, so the room for a large record is not kept.
        if scratch.capacity() <= BUFFER_SIZE {
            scratch.clear();
            self.scratch = scratch;
        }
        Ok(())
    }

    pub fn flush(&mut self, mut inlet: impl Inlet) -> Result<()> {
        self.pass_on(&mut inlet)
    }

    fn pass_on(&mut self, inlet: &mut impl Inlet) -> Result<()> {
        let outcome = inlet.enter(|intake| intake.push(&self.bytes));
        self.bytes.clear();
        outcome
    }
}
