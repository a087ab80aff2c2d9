//! Keys of any length, written a part at a time.
//!
//! Parts lie one after another, so none may be the start of another of its type. A [`Key`] has a
//! fixed size. A string ends with a zero, and the zeros and ones within it are escaped:
//!
//! ```text
//! 00 -> 01 01      01 -> 01 02      the end -> 00
//! ```
//!
//! Sorted files hold such keys, so the encoding of a type never changes.

mod parts;

use crate::key::WrongKeySize;
use crate::pairs::append;
use crate::{Error, Key, KeyEncoder, Result};

const END: u8 = 0;
const ESCAPE: u8 = 1;
/// It comes before each item of a list.
const MORE: u8 = 1;

/// Takes the parts of a value's key, the most significant first. It copies their bytes, so they may
/// be borrowed from the value.
///
/// Keys order as tuples of their parts do. Wherever two keys agree so far, their next parts must
/// have the same type and direction; so write an enum's variant as a number, and then its fields. A
/// key that ends where another goes on comes first.
#[derive(Debug)]
pub struct KeyWriter {
    /// The key follows whatever its vector had, so that it is written in its final place. That is why
    /// no method removes or shows bytes.
    bytes: Vec<u8>,
    /// The first part that wrote another size than it stated.
    wrong_size: Option<WrongKeySize>,
}

impl KeyWriter {
    /// Appends the key that `write` writes to `out`. Such keys order as their bytes do, so they
    /// serve as the keys of pairs.
    ///
    /// ```
    /// # use extsort_core as extsort;
    /// use extsort::KeyWriter;
    ///
    /// let (mut newer, mut older) = (Vec::new(), Vec::new());
    /// KeyWriter::append_to(&mut newer, |key| key.add("Lyon").add_desc(&2020))?;
    /// KeyWriter::append_to(&mut older, |key| key.add("Lyon").add_desc(&1990))?;
    /// assert!(newer < older);
    /// # Ok::<(), extsort::Error>(())
    /// ```
    ///
    /// A [`Key`] that writes another size than it states is an error, which leaves `out` as it was.
    #[inline(always)]
    pub fn append_to(out: &mut Vec<u8>, write: impl FnOnce(&mut Self) -> &mut Self) -> Result<()> {
        let start = out.len();
        let writer = Self { bytes: std::mem::take(out), wrong_size: None };
        let mut guard = GiveBack { writer, out };
        write(&mut guard.writer);
        match guard.writer.wrong_size {
            None => Ok(()),
            Some(wrong) => {
                guard.writer.bytes.truncate(start);
                Err(Error::invalid_option(wrong.to_string()))
            }
        }
    }

    /// Appends a part that orders from small to large.
    #[inline]
    pub fn add(&mut self, part: &(impl KeyPart + ?Sized)) -> &mut Self {
        part.write(self);
        self
    }

    /// Appends a part that orders from large to small.
    #[inline]
    pub fn add_desc(&mut self, part: &(impl KeyPart + ?Sized)) -> &mut Self {
        self.reversing(|key| part.write(key))
    }

    /// Turns round the order of the parts that `write` adds.
    #[inline(always)]
    pub fn reversing(&mut self, write: impl FnOnce(&mut Self)) -> &mut Self {
        let start = self.bytes.len();
        write(self);
        self.bytes[start..].iter_mut().for_each(|byte| *byte = !*byte);
        self
    }

    /// Appends a list whose items `write` adds. Lists order as slices do.
    #[inline]
    pub fn add_list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        for item in items {
            self.bytes.push(MORE);
            write(self, item);
        }
        self.bytes.push(END);
        self
    }

    #[inline]
    fn add_string(&mut self, mut string: &[u8]) {
        if !needs_escape(string) {
            append(&mut self.bytes, string);
            return self.bytes.push(END);
        }
        while let Some(at) = string.iter().position(|&byte| byte <= ESCAPE) {
            self.bytes.extend_from_slice(&string[..at]);
            self.bytes.extend_from_slice(&[ESCAPE, string[at] + 1]);
            string = &string[at + 1..];
        }
        self.bytes.extend_from_slice(string);
        self.bytes.push(END);
    }

    /// Appends bytes that are in order as they are, with no escapes and no end.
    ///
    /// Wherever two keys agree so far, these bytes of one must not be the start of the other's. That
    /// holds if their number is fixed. The last part of a key is exempt, unless it is turned round by
    /// [`add_desc`](Self::add_desc).
    #[inline(always)]
    pub fn add_raw(&mut self, bytes: &[u8]) -> &mut Self {
        append(&mut self.bytes, bytes);
        self
    }

    /// The most bytes that a string of `size` bytes takes in a key. It takes only `size + 1` if none
    /// of its bytes is 0 or 1.
    pub const fn max_string_size(size: usize) -> usize {
        size.saturating_mul(2).saturating_add(1)
    }
}

/// Returns a writer's bytes to the vector that they came from, even after a panic.
struct GiveBack<'a> {
    writer: KeyWriter,
    out: &'a mut Vec<u8>,
}

impl Drop for GiveBack<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        std::mem::swap(self.out, &mut self.writer.bytes);
    }
}

/// What a [`KeyWriter`] takes: every [`Key`], strings, slices, vectors, ordered sets and maps, an
/// `Option` of a string or a vector, and tuples of up to five that have strings or lists in them.
///
/// Each orders as its `Ord` does. `#[derive(KeyPart)]` makes a part of a struct or an enum. By hand, a
/// part adds other parts:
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
    note = "add `#[derive(KeyPart)]` to a struct or an enum of your own; add the members of a tuple \
            one by one, and write `&*part` for a pointer; or sort by `Ord` with `Sorter::ord`"
)]
pub trait KeyPart {
    /// Adds its parts to `key`. If their number varies, those of one value must not be the start of
    /// another's, which [`KeyWriter::add_list`] sees to.
    fn write(&self, key: &mut KeyWriter);

    /// Adds a slice of them.
    #[doc(hidden)]
    #[inline]
    fn write_slice(items: &[Self], key: &mut KeyWriter)
    where
        Self: Sized,
    {
        key.add_list(items, |key, item| item.write(key));
    }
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

    #[inline(always)]
    fn write_slice(items: &[Self], key: &mut KeyWriter) {
        match K::as_bytes_in_key(items) {
            Some(string) => key.add_string(string),
            None => _ = key.add_list(items, |key, item| item.write(key)),
        }
    }
}

/// It looks at several bytes at once, the last of which may overlap with those before.
#[inline(always)]
fn needs_escape(bytes: &[u8]) -> bool {
    let in_four = |four: &[u8; 4]| {
        let word = u32::from_ne_bytes(*four);
        // Only a byte that is at most `ESCAPE` starts a borrow, and gains its top bit by that.
        word.wrapping_sub(u32::from_ne_bytes([ESCAPE + 1; 4]))
            & !word
            & u32::from_ne_bytes([0x80; 4])
            != 0
    };
    // With no early exit, this becomes one vector comparison.
    let in_sixteen =
        |sixteen: &[u8; 16]| sixteen.iter().fold(false, |found, &byte| found | (byte <= ESCAPE));
    if let Some(last) = bytes.last_chunk() {
        return in_sixteen(last) || bytes.as_chunks().0.iter().any(in_sixteen);
    }
    match bytes.last_chunk() {
        Some(last) => in_four(last) | bytes.as_chunks().0.iter().any(in_four),
        None => bytes.iter().any(|&byte| byte <= ESCAPE),
    }
}
