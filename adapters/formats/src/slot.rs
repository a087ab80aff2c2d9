//! Fixed-size slots, through which values that are not plain data are sorted.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use extsort_core::{Error, Key, KeyEncoder, Layout, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Field, FieldLayout, FieldType, RoundTrip, decode_value};

/// The [`Layout`] of a serde type: a record holds the encoded key, then the value in [postcard]'s
/// encoding, then zeros.
///
/// The key is computed once, and the value is decoded only on its way out. Postcard does not
/// describe its data, so [`RoundTrip`] refuses the values that it would change.
///
/// ```
/// # use extsort_core::Layout;
/// # use extsort_formats::Slot;
/// let slot = Slot::new(16, |(_, age): &(String, u8)| *age)?;
/// let mut record = vec![0; slot.record_size()];
/// slot.encode(&("Rex".into(), 7), &mut record)?;
/// assert_eq!(slot.decode(&record)?, ("Rex".into(), 7));
/// # Ok::<(), extsort_core::Error>(())
/// ```
///
/// [postcard]: https://docs.rs/postcard
pub struct Slot<T, K> {
    layout: FieldLayout,
    key: Arc<dyn Fn(&T) -> K + Send + Sync>,
    round_trip: Arc<RoundTrip<T>>,
    validates: bool,
}

impl<T, K: Key> Slot<T, K> {
    /// Slots for values of up to `capacity` encoded bytes, ordered by what `key` returns. Every
    /// record takes the whole capacity, in memory and on disk.
    pub fn new(capacity: usize, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Result<Self> {
        let field = Field::new(0, FieldType::Bytes(K::SIZE));
        let layout = FieldLayout::new(K::SIZE.saturating_add(capacity), [field])?;
        Ok(Self { layout, key: Arc::new(key), round_trip: Arc::default(), validates: false })
    }

    /// The key of a value.
    pub fn key(&self, value: &T) -> K {
        (self.key)(value)
    }

    fn encode_key(&self, value: &T, head: &mut [u8]) -> Result<()> {
        let key = self.key(value);
        KeyEncoder::check_size::<K>(|out| key.encode(out))
            .map_err(|wrong| Error::invalid_option(wrong.to_string()))?;
        for (word, bytes) in head.chunks_mut(8).enumerate() {
            let word = KeyEncoder::word(word, |out| key.encode(out));
            bytes.copy_from_slice(&word.to_be_bytes()[..bytes.len()]);
        }
        Ok(())
    }

    /// These slots, for records that others may have written. Each is decoded, and refused unless
    /// its value has its stored key.
    pub fn validating(&self) -> Self {
        Self {
            layout: self.layout.clone(),
            key: self.key.clone(),
            round_trip: self.round_trip.clone(),
            validates: true,
        }
    }

    /// Fills `record` with a value. One that exceeds the capacity is an [`Error::Overflow`], and
    /// one that would not come back equal is an [`Error::Other`].
    ///
    /// # Panics
    ///
    /// If `record` does not have [`record_size`](Layout::record_size) bytes.
    pub fn encode(&self, value: &T, record: &mut [u8]) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        assert_eq!(record.len(), self.layout.record_size(), "a slot's size is its record size");
        let (head, body) = record.split_at_mut(K::SIZE);
        self.encode_key(value, head)?;
        let failed = RoundTrip::<T>::unserializable;
        match postcard::to_slice(value, body).map(|used| used.len()) {
            Ok(used) => {
                body[used..].fill(0);
                self.round_trip.check(value, body, used)
            }
            Err(error) => {
                let size = postcard::experimental::serialized_size(value).map_err(failed)?;
                if size <= body.len() {
                    return Err(failed(error));
                }
                Err(Error::overflow(format!(
                    "a value of {size} bytes does not fit its slot of {}; raise the capacity",
                    body.len()
                )))
            }
        }
    }

    /// The value in a record that [`encode`](Self::encode) filled.
    pub fn decode(&self, record: &[u8]) -> Result<T>
    where
        T: DeserializeOwned,
    {
        decode_value(record.get(K::SIZE..).unwrap_or_default())
    }
}

impl<T: DeserializeOwned, K: Key> Layout for Slot<T, K> {
    fn record_size(&self) -> usize {
        self.layout.record_size()
    }
    fn key_size(&self) -> usize {
        self.layout.key_size()
    }
    #[inline]
    fn key_word(&self, slot: &[u8], word: usize) -> u64 {
        self.layout.key_word(slot, word)
    }
    fn key_words(&self, slots: &[u8], word: usize, out: &mut [u64]) {
        self.layout.key_words(slots, word, out);
    }
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        self.layout.compare(a, b)
    }
    fn first_difference(&self, a: &[u8], b: &[u8], from: usize) -> Option<usize> {
        self.layout.first_difference(a, b, from)
    }
    fn validate(&self, slots: &[u8], first: u64) -> Result<(), String> {
        if !self.validates {
            return Ok(());
        }
        let mut key = vec![0; K::SIZE];
        for (number, slot) in (first + 1..).zip(slots.chunks_exact(self.record_size())) {
            let foreign = || {
                format!(
                    "it was written with another type, capacity or key, as record {number} shows; \
                     read it with those, and sort the values that come out"
                )
            };
            let value = self.decode(slot).map_err(|_| foreign())?;
            self.encode_key(&value, &mut key).map_err(|e| format!("record {number}: {e}"))?;
            if !slot.starts_with(&key) {
                return Err(foreign());
            }
        }
        Ok(())
    }
}

impl<T, K> fmt::Debug for Slot<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slot")
            .field("key_size", &self.layout.key_size())
            .field("record_size", &self.layout.record_size())
            .finish_non_exhaustive()
    }
}
