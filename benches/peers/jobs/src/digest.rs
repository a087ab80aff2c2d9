//! A summary of a sorter's result, which stands in for the program that would consume it.

use extsort_peers::mix;

use crate::records::Fragment;

/// Equal for two results with the same keys in the same order and the same records, whatever the
/// order among equal keys.
#[derive(Debug, Default)]
pub struct Digest {
    records: u64,
    order: u64,
    contents: u64,
}

impl Digest {
    #[inline]
    pub fn pair(&mut self, key: &[u8], value: &[u8]) {
        self.add(hash(0, key), value);
    }

    #[inline]
    pub fn fragment(&mut self, fragment: &Fragment) {
        let place = u64::from(fragment.start) << 32 | u64::from(fragment.end);
        self.add(hash(place, fragment.chromosome.as_bytes()), fragment.barcode.as_bytes());
    }

    #[inline]
    fn add(&mut self, key_hash: u64, value: &[u8]) {
        self.records += 1;
        self.order = mix(self.order ^ key_hash);
        self.contents = self.contents.wrapping_add(hash(key_hash, value));
    }
}

#[inline]
fn hash(seed: u64, bytes: &[u8]) -> u64 {
    let step = |h: u64, word: u64| (h ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
    let (words, tail) = bytes.as_chunks();
    let tail = tail.iter().fold(1, |word, &byte| word << 8 | u64::from(byte));
    mix(words.iter().map(|word| u64::from_le_bytes(*word)).fold(step(mix(seed), tail), step))
}
