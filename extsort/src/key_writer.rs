//! Keys of any length, written a part at a time.
//!
//! Parts lie one after another, so none may be the start of another of its type. A [`Key`] has a
//! fixed size. A string ends with a zero, and the zeros and ones within it are escaped:
//!
//! ```text
//! 00 -> 01 01      01 -> 01 02      the end -> 00
//! ```

use crate::key::WrongKeySize;
use crate::{Error, Key, KeyEncoder, Result};

const END: u8 = 0;
const ESCAPE: u8 = 1;

/// Takes the parts of a value's key, the most significant first. It copies their bytes, so they may
/// be borrowed from the value.
///
/// Keys order as tuples of their parts do. Wherever two keys agree so far, their next parts must
/// have the same type and direction; so write an enum's variant as a number, and then its fields. A
/// key that ends where another goes on comes first.
#[derive(Debug, Default)]
pub struct KeyWriter {
    bytes: Vec<u8>,
    /// The first part that wrote another size than it stated.
    wrong_size: Option<WrongKeySize>,
}

impl KeyWriter {
    /// Appends a part that orders from small to large.
    #[inline]
    pub fn add(&mut self, part: &(impl KeyPart + ?Sized)) -> &mut Self {
        part.write(self);
        self
    }

    /// Appends a part that orders from large to small.
    #[inline]
    pub fn add_desc(&mut self, part: &(impl KeyPart + ?Sized)) -> &mut Self {
        let start = self.bytes.len();
        part.write(self);
        self.bytes[start..].iter_mut().for_each(|byte| *byte = !*byte);
        self
    }

    /// Appends to `bytes` the key that `write` writes.
    #[doc(hidden)]
    #[inline]
    pub fn append(bytes: &mut Vec<u8>, write: impl FnOnce(&mut Self) -> &mut Self) -> Result<()> {
        let mut writer = Self { bytes: std::mem::take(bytes), wrong_size: None };
        write(&mut writer);
        *bytes = writer.bytes;
        writer.wrong_size.map_or(Ok(()), |wrong| Err(Error::invalid_option(wrong.to_string())))
    }
}

/// What a [`KeyWriter`] takes: every [`Key`], strings and byte strings, and an `Option` of any of
/// them (`None` first).
///
/// Strings order by their bytes, as `str` does. A part of your own adds other parts:
///
/// ```
/// # use extsort_core as extsort;
/// use extsort::{KeyPart, KeyWriter};
///
/// struct Name { family: String, given: String }
///
/// impl KeyPart for Name {
///     fn write(&self, key: &mut KeyWriter) {
///         key.add(&self.family).add(&self.given);
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a part of a key",
    note = "parts are `str`, `[u8]`, `String`, `Vec<u8>` and every `extsort::Key`; add the members \
            of a tuple one by one, and write `&*part` for a `Box` or a `Cow`"
)]
pub trait KeyPart {
    /// Adds its parts to `key`. If their number varies, those of one value must not be the start of
    /// another's: add `true` before each element of a list, and `false` after the last.
    fn write(&self, key: &mut KeyWriter);
}

impl<K: Key> KeyPart for K {
    #[inline]
    fn write(&self, key: &mut KeyWriter) {
        if let Err(wrong) = KeyEncoder::check_size::<K>(|out| self.encode(out)) {
            key.wrong_size.get_or_insert(wrong);
        }
        let end = key.bytes.len() + K::SIZE;
        for index in 0..K::SIZE.div_ceil(size_of::<u64>()) {
            let word = KeyEncoder::word(index, |out| self.encode(out));
            key.bytes.extend_from_slice(&word.to_be_bytes());
        }
        key.bytes.truncate(end);
    }
}

impl KeyPart for [u8] {
    #[inline]
    fn write(&self, key: &mut KeyWriter) {
        let mut rest = self;
        while let Some(at) = rest.iter().position(|&byte| byte <= ESCAPE) {
            key.bytes.extend_from_slice(&rest[..at]);
            key.bytes.extend_from_slice(&[ESCAPE, rest[at] + 1]);
            rest = &rest[at + 1..];
        }
        key.bytes.extend_from_slice(rest);
        key.bytes.push(END);
    }
}

impl KeyPart for str {
    #[inline]
    fn write(&self, key: &mut KeyWriter) {
        key.add(self.as_bytes());
    }
}

/// A generic implementation would overlap with that for every [`Key`].
macro_rules! string_parts {
    ($($type:ty),*) => {$(
        impl KeyPart for $type {
            #[inline]
            fn write(&self, key: &mut KeyWriter) {
                key.add(&**self);
            }
        }

        impl KeyPart for Option<$type> {
            #[inline]
            fn write(&self, key: &mut KeyWriter) {
                key.add(&self.is_some());
                if let Some(part) = self {
                    key.add(part);
                }
            }
        }
    )*};
}
string_parts!(String, &str, Vec<u8>, &[u8]);
