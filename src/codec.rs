//! Codecs: how values of any length become bytes, and come back.
//!
//! A sort of values has [`Postcard`] unless [`Sort::codec`](crate::Sort::codec) gives it another.

use std::io;

use crate::Result;

/// Turns values of type `T` into bytes and back. It needs no serde.
///
/// ```
/// use extsort::codec::{Codec, Encoding};
/// use extsort::{Error, Result};
///
/// struct Utf8;
///
/// impl Codec<String> for Utf8 {
///     fn encode(&self, word: &String, out: &mut Encoding<'_>) -> Result<()> {
///         out.extend_from_slice(word.as_bytes());
///         Ok(())
///     }
///     fn decode(&self, bytes: &[u8]) -> Result<String> {
///         String::from_utf8(bytes.into()).map_err(Error::other)
///     }
/// }
///
/// let sort = extsort::Sorter::new().ord::<String>().codec(Utf8);
/// let sorted = sort.sort_iter(["pear", "fig"].map(String::from)).into_iter();
/// assert_eq!(sorted.collect::<Result<Vec<_>>>()?, ["fig", "pear"]);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "the codec `{Self}` cannot store a `{T}`",
    note = "turn on the feature `serde` and derive `Serialize` and `Deserialize`, or give the sort a \
            codec of your own with `.codec(...)`"
)]
pub trait Codec<T>: Send + Sync + 'static {
    /// Writes `value`. An error refuses this value, and the sort goes on.
    fn encode(&self, value: &T, out: &mut Encoding<'_>) -> Result<()>;

    /// The value that `bytes` are the whole encoding of.
    fn decode(&self, bytes: &[u8]) -> Result<T>;

    /// Writes `value`, and returns it as it will be decoded. A codec that decodes each value anyway, to
    /// check it, can spare the second time.
    fn encode_and_copy(&self, value: &T, out: &mut Encoding<'_>) -> Result<T> {
        self.encode(value, out)?;
        self.decode(out.written())
    }

    /// Decodes what [`encode_and_copy`](Self::encode_and_copy) has written, and so has checked.
    #[inline]
    fn decode_checked(&self, bytes: &[u8]) -> Result<T> {
        self.decode(bytes)
    }
}

/// Takes the bytes of one value. It is a [`Write`](io::Write) that never fails.
#[derive(Debug)]
pub struct Encoding<'a> {
    /// The value follows whatever this had, so that it is written in its final place.
    bytes: &'a mut Vec<u8>,
    start: usize,
}

impl<'a> Encoding<'a> {
    /// One that appends to `bytes`, as the test of a codec needs.
    #[inline]
    pub fn new(bytes: &'a mut Vec<u8>) -> Self {
        Self { start: bytes.len(), bytes }
    }

    /// Appends `bytes`.
    #[inline]
    pub fn extend_from_slice(&mut self, bytes: &[u8]) {
        extsort_core::pairs::append(self.bytes, bytes);
    }

    fn written(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}

impl io::Write for Encoding<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Serde values in [postcard](https://docs.rs/postcard), which is small and fast, and stores no names or
/// types. It needs the feature `serde`.
///
/// A value that would not come back equal is refused at its push. Where only certain numbers or strings
/// go wrong, it may be an error in the iterator instead. `records::Serde` lists the attributes that
/// work, and what the checks cannot see. Here a value is always refused if `skip_serializing_if` leaves
/// out one of its fields.
#[derive(Default)]
pub struct Postcard {
    #[cfg(feature = "serde")]
    round_trip: crate::encoding::RoundTrip,
}

impl std::fmt::Debug for Postcard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Postcard")
    }
}

/// Serde values in MessagePack, with the names of their fields. It needs the feature `msgpack`.
///
/// It takes what must see names or types to be read: `serde_json::Value`, and types with `flatten`,
/// `tag`, `untagged` or `skip_serializing_if`. Each value is read back at its push, and refused if it
/// has changed, as `Some(None)` does. That cannot tell two variants of an untagged enum apart if they
/// are written alike; serde reads both as the first.
///
/// ```
/// #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
/// #[serde(untagged)]
/// enum Cell { Number(i64), Text(String) }
///
/// let sort = extsort::Sorter::new().ord::<Cell>().codec(extsort::codec::MessagePack);
/// let sorted = sort.sort_iter([Cell::Text("n/a".into()), Cell::Number(7)]);
/// assert_eq!(sorted.into_iter().next().transpose()?, Some(Cell::Number(7)));
/// # Ok::<(), extsort::Error>(())
/// ```
#[cfg(feature = "msgpack")]
#[derive(Clone, Copy, Debug, Default)]
pub struct MessagePack;

#[cfg(feature = "serde")]
mod with_serde {
    use serde::Serialize;
    use serde::de::DeserializeOwned;

    use super::*;
    use crate::encoding;

    impl<T: Serialize + DeserializeOwned> Codec<T> for Postcard {
        #[inline]
        fn encode(&self, value: &T, out: &mut Encoding<'_>) -> Result<()> {
            encoding::encode(value, out.bytes)?;
            self.round_trip.check(value, out.written(), out.written().len())
        }

        #[inline(always)]
        fn decode(&self, bytes: &[u8]) -> Result<T> {
            encoding::decode_unchanged(bytes)
        }

        #[inline]
        fn encode_and_copy(&self, value: &T, out: &mut Encoding<'_>) -> Result<T> {
            self.encode(value, out)?;
            encoding::decode_unchanged(out.written())
        }

        #[inline(always)]
        fn decode_checked(&self, bytes: &[u8]) -> Result<T> {
            encoding::decode(bytes)
        }
    }

    #[cfg(feature = "msgpack")]
    impl<T: Serialize + DeserializeOwned> Codec<T> for MessagePack {
        fn encode(&self, value: &T, out: &mut Encoding<'_>) -> Result<()> {
            self.encode_and_copy(value, out).map(drop)
        }

        fn decode(&self, bytes: &[u8]) -> Result<T> {
            let cause = |error| format!("cannot deserialize a value: {error}");
            rmp_serde::from_slice(bytes).map_err(|error| crate::Error::other(cause(error)))
        }

        fn encode_and_copy(&self, value: &T, out: &mut Encoding<'_>) -> Result<T> {
            let cause = |error| format!("cannot serialize a value: {error}");
            let written = rmp_serde::encode::write_named(out.bytes, value);
            written.map_err(|error| crate::Error::other(cause(error)))?;
            let unreadable = |error| format!("it is not read as it is written ({error})");
            let copy = rmp_serde::from_slice(out.written());
            let copy = copy.map_err(|error| encoding::refusal::<T>(&unreadable(error)))?;
            match encoding::look_alike(value, &copy) {
                true => Ok(copy),
                false => Err(encoding::refusal::<T>(
                    "it reads as another value, as `Some(None)` does, or a later variant of an \
                     untagged enum",
                )),
            }
        }
    }
}
