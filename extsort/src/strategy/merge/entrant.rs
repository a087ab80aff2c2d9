//! A run in a tournament, and the entries that stand for its records.
//!
//! ```text
//! entry:  |00| prefix of the key | run |
//! ```
//!
//! Entries compare as integers, which orders by prefix and then by run. The clear top bits keep
//! them below [`ENDED`], so no key is reserved.

use crate::Layout;
use crate::strategy::prefix::{Prefix, WORTH_FETCHING, word_count};

/// The entry of a run that has ended. Like all entries, it is positive as a signed number too.
pub(super) const ENDED: u64 = i64::MAX as u64;

/// The top bits of an entry, which are clear.
const CLEAR_BITS: u32 = 2;

/// The entries that a run makes at once. Reading their keys also prefetches the records.
pub(super) const ENTRIES: usize = 64;

/// How one merge makes entries.
pub(super) struct EntryFormat<'a> {
    pub layout: &'a dyn Layout,
    size: usize,
    word: usize,
    prefix: Prefix,
    /// Whether the next word fills the bits that the prefix leaves.
    has_second: bool,
    /// The first word in which keys may differ where their prefixes tie.
    pub tie_word: usize,
    /// The bits of an entry that hold the run.
    pub run_mask: u64,
}

impl<'a> EntryFormat<'a> {
    pub fn new(layout: &'a dyn Layout, runs: &[&[u8]], word: usize, prefix: Prefix) -> Self {
        let size = layout.record_size();
        let run_mask = runs.len().next_power_of_two() as u64 - 1;
        let bits = run_mask.leading_zeros() - CLEAR_BITS;
        // Two runs that start on the same word are a sign that ties are common.
        let is_smallest = |run: &&&[u8]| prefix.of(layout.key_word(&run[..size], word)) == 0;
        let has_second = word + 1 < word_count(layout)
            && prefix.width() + WORTH_FETCHING <= bits
            && runs.iter().filter(is_smallest).nth(1).is_some();
        let tie_word = match has_second {
            true => Prefix::WHOLE.next_word(layout, word + 1, bits - prefix.width()),
            false => prefix.next_word(layout, word, bits),
        };
        Self { layout, size, word, prefix, has_second, tie_word, run_mask }
    }
}

/// One run in a tournament.
pub(super) struct Entrant<'a> {
    /// Those not taken yet.
    pub records: &'a [u8],
    /// Where the entry of the first of them is.
    pub next: usize,
    run: u64,
    /// The room in the output when its entries last ran out.
    pub room_at_refill: usize,
    /// The last is made again as the first of the next lot.
    entries: [u64; ENTRIES + 1],
}

impl<'a> Entrant<'a> {
    pub fn new(format: &EntryFormat<'_>, records: &'a [u8], run: u64) -> Self {
        let mut new = Self { records, next: 0, run, room_at_refill: 0, entries: [0; ENTRIES + 1] };
        new.refill(format);
        new
    }

    /// The entry of the first record that is not taken yet.
    #[inline(always)]
    pub fn entry(&self) -> u64 {
        self.entries[self.next % ENTRIES]
    }

    /// The entry after that.
    #[inline(always)]
    pub fn upcoming(&self) -> u64 {
        self.entries[self.next % ENTRIES + 1]
    }

    /// Makes the entries of the next records.
    #[inline(never)]
    pub fn refill(&mut self, format: &EntryFormat<'_>) {
        let &EntryFormat { layout, size, word, prefix, has_second, run_mask, .. } = format;
        let len = (self.records.len() / size).min(ENTRIES + 1);
        let records = &self.records[..len * size];
        let (made, past_end) = self.entries.split_at_mut(len);
        layout.key_words(records, word, made);
        let entry = |prefix: u64| prefix >> CLEAR_BITS & !run_mask | self.run;
        if has_second {
            let mut seconds = [0; ENTRIES + 1];
            layout.key_words(records, word + 1, &mut seconds[..len]);
            for (word, second) in made.iter_mut().zip(seconds) {
                *word = entry(prefix.of(*word) | second >> prefix.width());
            }
        } else {
            for word in made {
                *word = entry(prefix.of(*word));
            }
        }
        past_end.fill(ENDED);
        self.next = 0;
    }

    /// Takes the records whose entries are below `limit`.
    pub fn skip_below(&mut self, format: &EntryFormat<'_>, limit: u64) {
        loop {
            let entries = &self.entries[self.next..ENTRIES];
            let count = entries.iter().take_while(|&&entry| entry < limit).count();
            self.records = &self.records[count * format.size..];
            self.next += count;
            if self.next < ENTRIES {
                return;
            }
            self.refill(format);
        }
    }
}
