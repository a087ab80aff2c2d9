//! Serde values of bounded size, which files can hold. Each is one fixed-width record, its *slot*:
//!
//! ```text
//! | the encoded key | the encoded value | zeros |
//! ```
//!
//! Users keep files of slots, so these bytes must never change.

use std::cmp::Ordering;
use std::sync::Arc;

use extsort_core::{MAX_RECORD_SIZE, Source};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::buffer::{Buffer, Inlet};
use crate::combine::changed_key;
use crate::encoding::{self, RoundTrip};
use crate::framing::Framing;
use crate::records::{Pushable, Records, check_key_size, key_words, sealed};
use crate::{Error, Key, KeyEncoder, Layout, Result, Sort, Sorter};

/// Values of a serde type `T`, with keys of type `K`. Each is stored in a slot of fixed size: its
/// encoded key, then the value in [postcard](https://docs.rs/postcard), then zeros.
///
/// Postcard stores no names or types, so a value that would not come back equal is refused.
///
/// | Serde attribute | Outcome |
/// |---|---|
/// | `rename`, `rename_all`, `alias`, `default`, `deny_unknown_fields`, `transparent` | Works |
/// | `with`; `into` together with `from` or `try_from` | Works, if the two directions agree |
/// | `skip` on a field | The field comes back as its default, as from any format |
/// | `skip_serializing_if` | A value that leaves a field out is refused, unless the zeros that pad its slot decode to the same value |
/// | `skip_serializing` or `skip_deserializing` alone, `skip` on a variant before others | Refused where it could change a field that is written |
/// | `tag`, `untagged`, `flatten`, and types such as `serde_json::Value` | Refused |
///
/// The push refuses such a value with an [`Error::Other`], at the cost of one more walk over it. Where
/// only certain numbers or strings go wrong, as with a `Deserialize` of your own, the push may pass.
/// The sort then fails before it gives that value out, since it checks every one.
///
/// The checks see what `Serialize` shows. They cannot see what that leaves out or rounds, nor code of
/// your own that only reorders what it reads.
pub struct Serde<T, K>(Arc<Slots<T, K>>);

impl Sorter {
    /// Values of any serde type, ordered by what `key` returns. It needs the feature `serde`.
    ///
    /// Every value takes `capacity` bytes, and its key's, in memory and on disk. One that encodes to
    /// more is refused with [`Error::Overflow`]. The key is stored, so comparisons decode nothing.
    ///
    /// A file of such values opens only with the same type, capacity and key. Each stored key is then
    /// compared with that of its decoded value, so for a file the key must read no skipped field.
    pub fn serde<T, K: Key>(
        &self,
        capacity: usize,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Result<Sort<Serde<T, K>>>
    where
        T: Serialize + DeserializeOwned + 'static,
    {
        let size = K::SIZE.saturating_add(capacity);
        if K::SIZE == 0 {
            return Err(Error::invalid_option("a key needs at least one byte"));
        } else if size > MAX_RECORD_SIZE {
            let limit = format!("a record has 1 to {MAX_RECORD_SIZE} bytes, not {size}");
            return Err(Error::invalid_option(limit));
        }
        let slots = Arc::new(Slots { size, key: Box::new(key), round_trip: RoundTrip::default() });
        let records = Serde(slots.clone());
        let layout = move |sources: &[Source<'_>]| -> Arc<dyn Layout> {
            Arc::new(SlotLayout { slots: slots.clone(), is_pushed: sources.is_empty() })
        };
        Ok(Sort::new(self, records, Framing::layout_for(layout)))
    }
}

/// The slots of one type, capacity and key.
struct Slots<T, K> {
    size: usize,
    key: Box<dyn Fn(&T) -> K + Send + Sync>,
    round_trip: RoundTrip,
}

/// Each word of `key`, and how many of its bytes a slot holds.
fn encoded_words<K: Key>(key: &K) -> Result<impl Iterator<Item = ([u8; 8], usize)>> {
    check_key_size(key)?;
    Ok((0..K::SIZE).step_by(8).map(|start| {
        let word = KeyEncoder::word(start / 8, |out| key.encode(out));
        (word.to_be_bytes(), (K::SIZE - start).min(8))
    }))
}

impl<T: Serialize + DeserializeOwned, K: Key> Slots<T, K> {
    fn write_key(&self, value: &T, slot: &mut [u8]) -> Result<()> {
        let key = (self.key)(value);
        for (place, (word, size)) in slot[..K::SIZE].chunks_mut(8).zip(encoded_words(&key)?) {
            place.copy_from_slice(&word[..size]);
        }
        Ok(())
    }

    /// Whether the key of `value` is the one that `slot` has.
    fn has_stored_key(&self, value: &T, slot: &[u8]) -> Result<bool> {
        let key = (self.key)(value);
        let mut words = slot[..K::SIZE].chunks(8).zip(encoded_words(&key)?);
        Ok(words.all(|(stored, (word, size))| *stored == word[..size]))
    }

    fn encode(&self, value: &T, slot: &mut [u8]) -> Result<()> {
        self.write_key(value, slot)?;
        let written = encoding::encode_padded(value, &mut slot[K::SIZE..])?;
        self.round_trip.check(value, &slot[K::SIZE..], written)
    }

    fn decode(&self, slot: &[u8]) -> Result<T> {
        encoding::decode(&slot[K::SIZE..])
    }

    /// The stored key stays, since a decoded value may lack what it was made from.
    fn combine(
        &self,
        first: &mut [u8],
        next: &[u8],
        combine: impl Fn(&mut T, &T) -> Result<()>,
    ) -> Result<()> {
        let mut total = self.decode(first)?;
        combine(&mut total, &self.decode(next)?)?;
        if !self.has_stored_key(&total, first)? {
            // It may be decoding that changed the key, and not `combine`.
            let before = (self.key)(&self.decode(first)?);
            if !encoded_words(&before)?.eq(encoded_words(&(self.key)(&total))?) {
                return Err(changed_key());
            }
        }
        // Totals do not pass through `validate`, so each is read back here.
        let written = encoding::encode_padded(&total, &mut first[K::SIZE..])?;
        encoding::read_back(&total, &first[K::SIZE..], written).map(drop)
    }
}

impl<T, K> sealed::Kind for Serde<T, K> {}

impl<T: Serialize + DeserializeOwned + 'static, K: Key> Pushable for Serde<T, K> {
    type Record = T;
    type Item = T;
}

impl<T: Serialize + DeserializeOwned + 'static, K: Key> Records for Serde<T, K> {
    type Key = K;
}

impl<T: Serialize + DeserializeOwned + 'static, K: Key> sealed::Convert<T, T> for Serde<T, K> {
    fn push(&self, value: &T, buffer: &mut Buffer, inlet: impl Inlet) -> Result<()> {
        buffer.push_encoded_record(|slot| self.0.encode(value, slot), inlet)
    }

    fn encode(&self, value: &T) -> Result<Vec<u8>> {
        let mut slot = vec![0; self.0.size];
        self.0.encode(value, &mut slot).map(|()| slot)
    }

    fn decode(&self, slot: &[u8]) -> Result<T> {
        self.0.decode(slot)
    }

    fn with_combine(
        sort: Sort<Self>,
        combine: impl Fn(&mut T, &T) -> Result<()> + Send + Sync + 'static,
    ) -> Sort<Self> {
        let slots = sort.records().0.clone();
        sort.combine_records(move |first, next| slots.combine(first, next, &combine))
    }
}

impl<T: Serialize + DeserializeOwned, K: Key> sealed::ConvertKey<K> for Serde<T, K> {
    fn key_of(&self, slot: Vec<u8>) -> Result<K> {
        let value = self.0.decode(&slot)?;
        if !self.0.has_stored_key(&value, &slot)? {
            return Err(encoding::refusal::<T>(
                "its key reads a field that serde skips or changes, so parts cannot hold it",
            ));
        }
        Ok((self.0.key)(&value))
    }

    fn key_words(key: &K, _: &dyn Layout) -> Result<Vec<u64>> {
        key_words(key)
    }
}

/// Orders slots by their stored keys, and checks each in the sort's threads.
struct SlotLayout<T, K> {
    slots: Arc<Slots<T, K>>,
    /// Whether the values are pushed, and not read from files.
    is_pushed: bool,
}

impl<T: Serialize + DeserializeOwned, K: Key> Layout for SlotLayout<T, K> {
    fn record_size(&self) -> usize {
        self.slots.size
    }

    fn key_size(&self) -> usize {
        K::SIZE
    }

    #[inline]
    fn key_word(&self, slot: &[u8], word: usize) -> u64 {
        // For a short key the word is a constant, and this becomes one load.
        let word = if K::SIZE <= size_of::<u64>() { 0 } else { word };
        KeyEncoder::word(word, |out| out.bytes(&slot[..K::SIZE]))
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        a[..K::SIZE].cmp(&b[..K::SIZE])
    }

    fn validate(&self, slots: &[u8], first: u64) -> Result<(), String> {
        for (number, slot) in (first + 1..).zip(slots.chunks_exact(self.slots.size)) {
            let in_record = |error: Error| format!("record {number}: {error}");
            if self.is_pushed {
                encoding::decode_unchanged::<T>(&slot[K::SIZE..]).map_err(in_record)?;
                continue;
            }
            let is_ours = match self.slots.decode(slot) {
                Ok(value) => self.slots.has_stored_key(&value, slot).map_err(in_record)?,
                Err(_) => false,
            };
            if !is_ours {
                return Err(format!(
                    "it was written with another type, capacity or key, or with a key that reads \
                     a field which serde skips, as record {number} shows; read it with the same \
                     three, and sort the values that come out"
                ));
            }
        }
        Ok(())
    }
}
