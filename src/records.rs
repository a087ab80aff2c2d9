//! The kinds of records: how values of yours become the engine's bytes, and come back.
//!
//! You meet these types only as the parameter of a [`Sort`].

use std::sync::Arc;

use bytemuck::Pod;

use crate::buffer::{Buffer, Inlet};
#[cfg(feature = "serde")]
pub use crate::slots::Serde;
pub use crate::values::Values;
use crate::{Error, Key, KeyEncoder, Layout, Result, Sort};

/// Any kind of records: they can be pushed, combined, and taken from an iterator. It cannot be
/// implemented outside this crate.
pub trait Pushable:
    Send + Sync + 'static + sealed::Convert<<Self as Pushable>::Record, <Self as Pushable>::Item>
{
    /// What is pushed, and what `combine` sees.
    type Record: ?Sized;
    /// What an iterator yields.
    type Item;
}

/// A kind of records that files can hold too: all but values of any length. It cannot be
/// implemented outside this crate.
pub trait Records: Pushable + sealed::ConvertKey<<Self as Records>::Key> {
    /// What a lookup takes, and a part reports.
    type Key;
}

/// The methods behind the public traits, which no other crate can name.
pub(crate) mod sealed {
    use extsort_core::pairs::PairSchema;

    use super::{Buffer, Inlet, Layout, Result, Sort};

    /// Any kind of records, byte pairs too.
    pub trait Kind {
        /// What the engine is told of them, if they are pushed as pairs.
        fn pair_schema(&self) -> Option<PairSchema> {
            None
        }
    }

    /// Turns a `Record` into the engine's bytes, and those into an `Item`.
    pub trait Convert<Record: ?Sized, Item>: Kind + Sized {
        /// Adds the bytes of `record` to `buffer`, which empties into `inlet` when it is full.
        fn push(&self, record: &Record, buffer: &mut Buffer, inlet: impl Inlet) -> Result<()>;

        /// The same bytes on their own, for a record that stands for its key.
        fn encode(&self, record: &Record) -> Result<Vec<u8>>;

        /// The item in the bytes of one record.
        fn decode(&self, bytes: &[u8]) -> Result<Item>;

        /// Gives `sort` the fold that calls `combine` on records of this kind.
        fn with_combine(
            sort: Sort<Self>,
            combine: impl Fn(&mut Record, &Record) -> Result<()> + Send + Sync + 'static,
        ) -> Sort<Self>;
    }

    /// Turns a record's bytes into a `Key`, and that into the engine's words.
    pub trait ConvertKey<Key> {
        /// The key of a record.
        fn key_of(&self, record: Vec<u8>) -> Result<Key>;

        /// The words that `layout` gives for a record with this key.
        fn key_words(key: &Key, layout: &dyn Layout) -> Result<Vec<u64>>;
    }
}

/// Plain-data records of type `T`, with keys of type `K`. They are stored as they are in memory.
pub struct Plain<T, K>(Arc<dyn Fn(&T) -> K + Send + Sync>);

impl<T, K> Plain<T, K> {
    pub(crate) fn new(key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self {
        Self(Arc::new(key))
    }
}

impl<T, K> sealed::Kind for Plain<T, K> {}

impl<T: Pod, K: Key> Pushable for Plain<T, K> {
    type Record = T;
    type Item = T;
}

impl<T: Pod, K: Key> Records for Plain<T, K> {
    type Key = K;
}

impl<T: Pod, K: Key> sealed::Convert<T, T> for Plain<T, K> {
    #[inline]
    fn push(&self, record: &T, buffer: &mut Buffer, inlet: impl Inlet) -> Result<()> {
        buffer.push_record(bytemuck::bytes_of(record), inlet)
    }

    fn encode(&self, record: &T) -> Result<Vec<u8>> {
        Ok(bytemuck::bytes_of(record).into())
    }

    #[inline]
    fn decode(&self, bytes: &[u8]) -> Result<T> {
        Ok(bytemuck::pod_read_unaligned(bytes))
    }

    fn with_combine(
        sort: Sort<Self>,
        combine: impl Fn(&mut T, &T) -> Result<()> + Send + Sync + 'static,
    ) -> Sort<Self> {
        sort.combine_records(move |first, next| {
            let mut total = bytemuck::pod_read_unaligned(first);
            combine(&mut total, &bytemuck::pod_read_unaligned(next))?;
            first.copy_from_slice(bytemuck::bytes_of(&total));
            Ok(())
        })
    }
}

impl<T: Pod, K: Key> sealed::ConvertKey<K> for Plain<T, K> {
    fn key_of(&self, record: Vec<u8>) -> Result<K> {
        Ok(self.0(&bytemuck::pod_read_unaligned(&record)))
    }

    fn key_words(key: &K, _: &dyn Layout) -> Result<Vec<u64>> {
        key_words(key)
    }
}

pub(crate) fn key_words<K: Key>(key: &K) -> Result<Vec<u64>> {
    check_key_size(key)?;
    Ok((0..K::SIZE.div_ceil(8)).map(|i| KeyEncoder::word(i, |out| key.encode(out))).collect())
}

#[inline]
pub(crate) fn check_key_size<K: Key>(key: &K) -> Result<()> {
    KeyEncoder::check_size::<K>(|out| key.encode(out))
        .map_err(|wrong| Error::invalid_option(wrong.to_string()))
}

/// Records as bytes, under a run-time layout or a format. A key is given as a whole record that has
/// that key; its other bytes do not matter.
pub struct Bytes(pub(crate) ());

impl sealed::Kind for Bytes {}

impl Pushable for Bytes {
    type Record = [u8];
    type Item = Vec<u8>;
}

impl Records for Bytes {
    type Key = Vec<u8>;
}

impl sealed::Convert<[u8], Vec<u8>> for Bytes {
    #[inline]
    fn push(&self, record: &[u8], buffer: &mut Buffer, inlet: impl Inlet) -> Result<()> {
        buffer.push_record(record, inlet)
    }

    fn encode(&self, record: &[u8]) -> Result<Vec<u8>> {
        Ok(record.into())
    }

    fn decode(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        Ok(bytes.to_vec())
    }

    fn with_combine(
        sort: Sort<Self>,
        combine: impl Fn(&mut [u8], &[u8]) -> Result<()> + Send + Sync + 'static,
    ) -> Sort<Self> {
        sort.combine_records(combine)
    }
}

impl sealed::ConvertKey<Vec<u8>> for Bytes {
    fn key_of(&self, record: Vec<u8>) -> Result<Vec<u8>> {
        Ok(record)
    }

    fn key_words(record: &Vec<u8>, layout: &dyn Layout) -> Result<Vec<u64>> {
        check_size(record, layout.record_size())?;
        layout.validate(record, 0).map_err(|reason| Error::invalid_input("the key", reason))?;
        Ok((0..layout.key_size().div_ceil(8)).map(|i| layout.key_word(record, i)).collect())
    }
}

#[inline]
pub(crate) fn check_size(record: &[u8], size: usize) -> Result<()> {
    match record.len() {
        len if len == size => Ok(()),
        len => Err(Error::invalid_option(format!("a record has {size} bytes, not {len}"))),
    }
}
