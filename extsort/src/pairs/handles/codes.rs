//! Offset-value codes, with which a merge compares two numbers in place of two keys.
//!
//! A key is cut into columns of 13 bytes. Its code is taken against a *base*, a key that does not come
//! after it:
//!
//! ```text
//! | count | the bytes of the first column that differs from the base's | run |
//! ```
//!
//! The *count* is that column's number, counted down, so that a key which shares more comes first.
//!
//! Of two keys with one base, the one with the smaller code comes first, and the other's code holds
//! against that key too. Only codes that tie above their runs need a look at the keys.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

use super::MAX_HEAPS;
use crate::pairs::{KeyBytes, WORD};

const COLUMN_SIZE: usize = 13;
const RUN_BITS: u32 = MAX_HEAPS.ilog2();
const COUNT_SHIFT: u32 = RUN_BITS + 8 * COLUMN_SIZE as u32;
const COUNT_BITS: u32 = u128::BITS - COUNT_SHIFT;

/// The count of a run that has no more keys.
const ENDED: usize = (1 << COUNT_BITS) - 1;
/// The count of a key that equals its base.
const EQUAL: usize = 0;
const FIRST_COUNT: usize = ENDED - 1;
/// It stands for all the rest of a key, and has no bytes in a code. Its count is just above [`EQUAL`].
const LAST_COLUMN: usize = FIRST_COUNT - 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Code {
    high: u64,
    low: u64,
}

impl Code {
    #[inline(always)]
    fn new(count: usize, value: u128, run: usize) -> Self {
        let bits = (count as u128) << COUNT_SHIFT | value << RUN_BITS | run as u128;
        Self { high: (bits >> u64::BITS) as u64, low: bits as u64 }
    }

    /// The run takes the place of the bytes too, so that no two such codes tie.
    #[inline(always)]
    pub fn ended(run: usize) -> Self {
        Self::new(ENDED, run as u128, run)
    }

    /// As [`ended`](Self::ended). So of equal keys, the one of the earlier run comes first.
    #[inline(always)]
    fn equal(run: usize) -> Self {
        Self::new(EQUAL, run as u128, run)
    }

    #[inline(always)]
    fn count(self) -> usize {
        (self.high >> (u64::BITS - COUNT_BITS)) as usize
    }

    #[inline(always)]
    pub fn has_ended(self) -> bool {
        self.count() == ENDED
    }

    #[inline(always)]
    pub fn equals_base(self) -> bool {
        self.count() == EQUAL
    }

    #[inline(always)]
    pub fn run(self) -> usize {
        self.low as usize % MAX_HEAPS
    }

    #[inline(always)]
    pub fn ties_with(self, other: Self) -> bool {
        (self.high ^ other.high) | (self.low ^ other.low) >> RUN_BITS == 0
    }

    /// The smaller and the larger, without a branch.
    #[inline(always)]
    pub fn min_max(self, other: Self) -> (Self, Self) {
        let bits = |code: Self| u128::from(code.high) << u64::BITS | u128::from(code.low);
        self.swapped_if(bits(other) < bits(self), other)
    }

    #[inline(always)]
    fn swapped_if(self, swaps: bool, other: Self) -> (Self, Self) {
        let pick = |a: Self, b: Self| Self {
            high: select_unpredictable(swaps, a.high, b.high),
            low: select_unpredictable(swaps, a.low, b.low),
        };
        (pick(other, self), pick(self, other))
    }
}

/// Makes the codes of one merge.
#[derive(Clone, Copy)]
pub struct Coder {
    pub is_reversed: bool,
    /// The first bytes of the keys, which they all have in common. The columns start after them.
    pub shared: usize,
}

impl Coder {
    /// The code of `key` against a base that comes before all keys.
    #[inline(always)]
    pub fn first(self, key: KeyBytes<'_>, run: usize) -> Code {
        self.code(key, 0, run)
    }

    #[inline(always)]
    pub fn against(self, base: KeyBytes<'_>, key: KeyBytes<'_>, run: usize) -> Code {
        let shared = key.shared_with(base, self.shared);
        let code = self.code(key, self.column_of(shared), run);
        code.swapped_if(shared == key.size.max(base.size), Code::equal(run)).0
    }

    /// Orders two keys whose codes tie. Returns the code of the earlier, and that of the later
    /// against it.
    #[inline(always)]
    pub fn settle(self, codes: [Code; 2], [a, b]: [KeyBytes<'_>; 2]) -> (Code, Code) {
        let shared = a.shared_with(b, self.start_of(FIRST_COUNT - codes[0].count()));
        if shared == a.size.max(b.size) {
            let (winner, loser) = codes[0].min_max(codes[1]);
            return (winner, Code::equal(loser.run()));
        }
        let b_is_first = (b.bytes().get(shared) < a.bytes().get(shared)) != self.is_reversed;
        let (winner, loser) = codes[0].swapped_if(b_is_first, codes[1]);
        let later = select_unpredictable(b_is_first, a, b);
        (winner, self.code(later, self.column_of(shared), loser.run()))
    }

    #[inline(always)]
    fn column_of(self, byte: usize) -> usize {
        // A division of 32 bits is faster, and a key's size has no more.
        (byte.saturating_sub(self.shared) as u32 / COLUMN_SIZE as u32) as usize
    }

    #[inline(always)]
    fn start_of(self, column: usize) -> usize {
        self.shared + column * COLUMN_SIZE
    }

    #[inline(always)]
    fn code(self, key: KeyBytes<'_>, column: usize, run: usize) -> Code {
        if column >= LAST_COLUMN {
            return Code::new(FIRST_COUNT - LAST_COLUMN, 0, run);
        }
        let invert = if self.is_reversed { u128::MAX } else { 0 };
        let words = key.two_words_at(self.start_of(column)) ^ invert;
        Code::new(FIRST_COUNT - column, words >> (8 * (2 * WORD - COLUMN_SIZE)), run)
    }
}
