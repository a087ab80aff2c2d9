//! The codec for pairs: any pairs come back as they were, and any stored bytes are safe.

#![no_main]

use extsort_core::pairs::{Pair, pairs};
use extsort_core::prefixes::{PairCompressor, decode};

type KeysAndValues<'a> = Vec<(&'a [u8], &'a [u8])>;

libfuzzer_sys::fuzz_target!(|input: (u8, KeysAndValues<'_>, &[u8])| {
    let (size, list, garbage) = input;

    let mut records = Vec::new();
    list.into_iter().for_each(|(key, value)| Pair { key, value }.append_to(&mut records));
    let mut restored = vec![0; records.len()];
    let mut stored = vec![0; 2 * records.len() + 100];
    let stored_size =
        PairCompressor::default().encode(&records, &mut stored).expect("there is room");
    decode(&stored[..stored_size], &mut restored).expect("it was just encoded");
    assert!(restored == records);

    let mut records = vec![0; size.into()];
    if decode(garbage, &mut records).is_ok() {
        assert_eq!(pairs(&records).map(Pair::size).sum::<usize>(), records.len());
    }
});
