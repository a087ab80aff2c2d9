//! The kinds of records: how values of yours become the engine's bytes, and come back.
//!
//! You meet these types only as the parameter of a [`Sort`].

use std::sync::Arc;

use bytemuck::Pod;

use crate::buffer::{Buffer, Inlet};
use crate::{Error, Key, KeyEncoder, Layout, Result, Sort};
#[cfg(feature = "serde")]
pub use crate::{slots::Serde, values::Values};

/// A kind of fixed-width records, which files can hold. It cannot be implemented outside this crate.
pub trait Records: Send + Sync + Sized + 'static + sealed::Sealed {
    /// What is pushed, and what `combine` sees.
    type Record: ?Sized;
    /// What an iterator yields.
    type Item;
    /// What a lookup takes, and a part reports.
    type Key;

    /// The bytes of `record`, built in `space` if it has none of its own.
    #[doc(hidden)]
    fn encode<'a>(&self, record: &'a Self::Record, space: &'a mut Vec<u8>) -> Result<&'a [u8]>;
    #[doc(hidden)]
    fn decode(&self, bytes: &[u8]) -> Result<Self::Item>;
    #[doc(hidden)]
    fn combine(
        &self,
        first: &mut [u8],
        next: &[u8],
        combine: impl FnOnce(&mut Self::Record, &Self::Record),
    ) -> Result<()>;
    #[doc(hidden)]
    fn key_of(&self, bytes: &[u8]) -> Result<Self::Key>;
    #[doc(hidden)]
    fn key_words(key: &Self::Key, layout: &dyn Layout) -> Result<Vec<u64>>;
}

/// A kind of records that can be pushed, and taken from an iterator: all [`Records`], and serde values
/// of any length. It cannot be implemented outside this crate.
pub trait Pushable: Send + Sync + Sized + 'static + sealed::Sealed {
    /// What is pushed, and what `combine` sees.
    type Record: ?Sized;
    /// What an iterator yields.
    type Item;

    #[doc(hidden)]
    fn push(&self, record: &Self::Record, buffer: &mut Buffer, inlet: impl Inlet) -> Result<()>;
    #[doc(hidden)]
    fn item(&self, bytes: &[u8]) -> Result<Self::Item>;
    #[doc(hidden)]
    fn combining(
        sort: Sort<Self>,
        combine: impl Fn(&mut Self::Record, &Self::Record) + Send + Sync + 'static,
    ) -> Sort<Self>;
}

impl<R: Records> Pushable for R {
    type Record = R::Record;
    type Item = R::Item;

    #[inline]
    fn push(&self, record: &R::Record, buffer: &mut Buffer, inlet: impl Inlet) -> Result<()> {
        buffer.push_fixed(self, record, inlet)
    }
    #[inline]
    fn item(&self, bytes: &[u8]) -> Result<R::Item> {
        self.decode(bytes)
    }
    fn combining(
        sort: Sort<R>,
        combine: impl Fn(&mut R::Record, &R::Record) + Send + Sync + 'static,
    ) -> Sort<R> {
        let records = sort.records().clone();
        sort.combine_records(move |first, next| records.combine(first, next, &combine))
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// Plain-data records of type `T`, with keys of type `K`. They are stored as they are in memory.
pub struct Plain<T, K>(Arc<dyn Fn(&T) -> K + Send + Sync>);

impl<T, K> Plain<T, K> {
    pub(crate) fn new(key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self {
        Self(Arc::new(key))
    }
}

impl<T, K> sealed::Sealed for Plain<T, K> {}

impl<T: Pod, K: Key> Records for Plain<T, K> {
    type Record = T;
    type Item = T;
    type Key = K;

    #[inline]
    fn encode<'a>(&self, record: &'a T, _: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        Ok(bytemuck::bytes_of(record))
    }
    #[inline]
    fn decode(&self, bytes: &[u8]) -> Result<T> {
        Ok(bytemuck::pod_read_unaligned(bytes))
    }
    #[inline]
    fn combine(
        &self,
        first: &mut [u8],
        next: &[u8],
        combine: impl FnOnce(&mut T, &T),
    ) -> Result<()> {
        let mut record = self.decode(first)?;
        combine(&mut record, &self.decode(next)?);
        first.copy_from_slice(bytemuck::bytes_of(&record));
        Ok(())
    }
    fn key_of(&self, bytes: &[u8]) -> Result<K> {
        Ok(self.0(&self.decode(bytes)?))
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

impl sealed::Sealed for Bytes {}

impl Records for Bytes {
    type Record = [u8];
    type Item = Vec<u8>;
    type Key = Vec<u8>;

    #[inline]
    fn encode<'a>(&self, record: &'a [u8], _: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        Ok(record)
    }
    fn decode(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        Ok(bytes.to_vec())
    }
    fn combine(
        &self,
        first: &mut [u8],
        next: &[u8],
        combine: impl FnOnce(&mut [u8], &[u8]),
    ) -> Result<()> {
        combine(first, next);
        Ok(())
    }
    fn key_of(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        self.decode(bytes)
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
