//! Long keys that mostly tie are ordered with few calls of the layout, however long they may be.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;
use crate::KeyEncoder;

/// The words in every key: those of 1 MiB.
const WORDS: usize = 1 << 17;

/// Records are the numbers of strings. A key is the string, padded with zeros, and then its length.
struct Strings {
    strings: Vec<Vec<u8>>,
    calls: AtomicUsize,
}

impl Strings {
    fn string(&self, record: &[u8]) -> &[u8] {
        &self.strings[usize::from_ne_bytes(record.try_into().unwrap())]
    }

    fn word(string: &[u8], word: usize) -> u64 {
        if word == WORDS - 1 {
            return string.len() as u64;
        }
        KeyEncoder::word(word, |out| out.bytes(string))
    }

    fn sort(&self, records: &[u8]) -> Vec<u8> {
        let mut records: Vec<_> = records.chunks(self.record_size()).collect();
        records.sort_by_key(|record| self.string(record));
        records.concat()
    }
}

impl Layout for Strings {
    fn record_size(&self) -> usize {
        size_of::<usize>()
    }
    fn key_size(&self) -> usize {
        8 * WORDS
    }
    fn key_word(&self, record: &[u8], word: usize) -> u64 {
        self.calls.fetch_add(1, Relaxed);
        Self::word(self.string(record), word)
    }
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        self.calls.fetch_add(1, Relaxed);
        self.string(a).cmp(self.string(b))
    }
    fn first_difference(&self, a: &[u8], b: &[u8], from: usize) -> Option<usize> {
        self.calls.fetch_add(1, Relaxed);
        let a = self.string(a);
        let b = self.string(b);
        let words = (from..a.len().max(b.len()).div_ceil(8)).chain([WORDS - 1]);
        words.into_iter().find(|&word| Self::word(a, word) != Self::word(b, word))
    }
}

type Text = fn(u64) -> Vec<u8>;

fn zipf(i: u64) -> u64 {
    mix(i) >> (48 + (mix(!i) >> 60))
}

const TEXTS: [(&str, Text); 5] = [
    ("sparse rows", |i| {
        let mut row = vec![128; 600];
        for hash in [mix(2 * i), mix(2 * i + 1)] {
            row[(hash >> 32) as usize % 600] = (hash >> 24) as u8;
        }
        row
    }),
    ("addresses", |i| format!("https://www.{}.example/page/{}", zipf(i), zipf(i + 7)).into_bytes()),
    ("words", |i| format!("{:x}", mix(zipf(i))).as_bytes()[..3 + zipf(i) as usize % 9].to_vec()),
    ("zeros of any length", |i| vec![0; (mix(i) >> 56) as usize]),
    ("prefixes of each other", |i| vec![b'a'; (mix(i) >> 55) as usize]),
];

#[test]
fn ties_cost_few_calls_of_the_layout() {
    const LEN: usize = 40_000;
    /// A walk from word to word would make over 75 for the rows, and over 100,000 for equal keys.
    const CALLS_PER_RECORD: usize = 30;
    let input: Vec<u8> = (0..LEN).flat_map(usize::to_ne_bytes).collect();
    for (name, text) in TEXTS {
        let layout = Strings { strings: (0..LEN as u64).map(text).collect(), calls: 0.into() };
        let expected = layout.sort(&input);
        let check = |strategy: &str, out: Vec<u8>| {
            assert!(out == expected, "{strategy}, {name}");
            let calls = layout.calls.swap(0, Relaxed) / LEN;
            assert!(calls <= CALLS_PER_RECORD, "{strategy}, {name}: {calls} calls for each record");
        };
        check("direct", sorted_by(&Direct, &layout, input.clone()).unwrap());
        check("key+index", sorted_by(&KeyIndex, &layout, input.clone()).unwrap());
        let merge = |merger| merged_by(merger, &layout, input.clone(), 40, |run| layout.sort(run));
        check("loser tree", merge(&LoserTree));
        check("range sort", merge(&RangeSort));
    }
}
