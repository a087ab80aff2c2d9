//! Seeded random numbers for the generators.

use crate::mix;

/// SplitMix64.
pub struct Random(u64);

impl Random {
    /// Neighbouring seeds give unrelated numbers.
    #[inline]
    pub fn new(seed: u64) -> Self {
        Self(mix(seed))
    }

    /// Any number.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        mix(self.0)
    }

    /// A number under `bound`.
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.bits()) * u128::from(bound)) >> 64) as u64
    }

    /// A number from 0 up to but not including 1.
    #[inline]
    pub fn fraction(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// A draw from the exponential distribution, rounded down.
    #[inline]
    pub fn exponential(&mut self, mean: f64) -> u64 {
        (-mean * (1.0 - self.fraction()).ln()) as u64
    }

    /// Fills `bytes` with any bytes.
    #[inline]
    pub fn fill(&mut self, bytes: &mut [u8]) {
        let (words, tail) = bytes.as_chunks_mut();
        words.fill_with(|| self.bits().to_le_bytes());
        tail.fill_with(|| self.bits() as u8);
    }

    /// `len` characters of `alphabet`.
    pub fn text(&mut self, alphabet: &[u8], len: u64) -> Vec<u8> {
        (0..len).map(|_| alphabet[self.below(alphabet.len() as u64) as usize]).collect()
    }
}

/// Zipf's law: the item of rank k turns up in proportion to 1 / k.
pub struct Zipf {
    /// The weight of all ranks up to each.
    totals: Vec<f64>,
}

impl Zipf {
    /// The law over this many items.
    pub fn new(items: usize) -> Self {
        let mut total = 0.0;
        let running_total = |rank: usize| {
            total += 1.0 / rank as f64;
            total
        };
        Self { totals: (1..=items).map(running_total).collect() }
    }

    /// The number of an item, from 0.
    #[inline]
    pub fn draw(&self, random: &mut Random) -> usize {
        let (all, others) = self.totals.split_last().expect("there is an item");
        let point = random.fraction() * all;
        others.partition_point(|&total| total <= point)
    }
}
