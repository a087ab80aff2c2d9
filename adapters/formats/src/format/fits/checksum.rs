//! The checksum of FITS: the ones' complement sum of big-endian 32-bit words.

use extsort_core::{LazyBytes, Result};

/// The words that are added between two foldings of the carries. Their sum fits 64 bits.
const BATCH: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
pub struct Checksum(pub u32);

impl Checksum {
    /// Adds `bytes` that start at `offset` in their header or data. The order does not matter.
    pub fn add(&mut self, offset: u64, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks::<4>();
        let mut last = [0; 4];
        last[..rest.len()].copy_from_slice(rest);
        let mut sum = Self(u32::from_be_bytes(last));
        for batch in words.chunks(BATCH) {
            sum.add_wide(batch.iter().map(|&word| u64::from(u32::from_be_bytes(word))).sum());
        }
        // Moving all bytes one place on turns such a sum by one byte.
        self.add_wide(sum.0.rotate_right(8 * (offset % 4) as u32).into());
    }

    /// Adds all of `part`, which starts at `offset`.
    pub fn add_lazy(&mut self, mut offset: u64, part: &LazyBytes) -> Result<()> {
        part.read(|bytes| {
            self.add(offset, bytes);
            offset += bytes.len() as u64;
            Ok(())
        })
    }

    /// In ones' complement, all ones is another way to write zero.
    pub fn is_same_as(self, other: Self) -> bool {
        self.0 % u32::MAX == other.0 % u32::MAX
    }

    /// Carries wrap round to the low end.
    fn add_wide(&mut self, value: u64) {
        let mut sum = u64::from(self.0) + value;
        while sum > u32::MAX.into() {
            sum = (sum >> 32) + (sum & u64::from(u32::MAX));
        }
        self.0 = sum as u32;
    }

    /// The letters and digits that bring this sum to all ones, in place of 16 zeros that start in
    /// column 12 of a card.
    pub fn complement_as_text(self) -> String {
        let mut text = [0; 16];
        for (place, byte) in (!self.0).to_be_bytes().into_iter().enumerate() {
            // Each byte is spread over the same place of four words.
            let mut shares = [b'0' + byte / 4; 4];
            shares[0] += byte % 4;
            for pair in shares.as_chunks_mut::<2>().0 {
                while !pair.iter().all(u8::is_ascii_alphanumeric) {
                    pair[0] += 1;
                    pair[1] -= 1;
                }
            }
            for (word, share) in shares.into_iter().enumerate() {
                text[4 * word + place] = share;
            }
        }
        // Column 12 is the last byte of a word.
        text.rotate_right(1);
        text.into_iter().map(char::from).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_standard_s_example_is_encoded_as_it_says() {
        assert_eq!(Checksum(868_229_149).complement_as_text(), "hcHjjc9ghcEghc9g");
    }

    #[test]
    fn any_cut_gives_the_sum_of_the_whole() {
        let bytes: Vec<u8> = (0..40u8).map(|n| n.wrapping_mul(157) | 0x80).collect();
        let words = bytes.as_chunks().0.iter().map(|&word| u64::from(u32::from_be_bytes(word)));
        let expected = words.sum::<u64>() % u64::from(u32::MAX);
        for cut in 0..bytes.len() {
            let mut sum = Checksum::default();
            sum.add(cut as u64, &bytes[cut..]);
            sum.add(0, &bytes[..cut]);
            assert_eq!(u64::from(sum.0), expected, "{cut}");
        }
    }
}
