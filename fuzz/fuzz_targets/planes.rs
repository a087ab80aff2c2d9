//! The codec of scratch: any records come back as they were, and any stored bytes are safe.

#![no_main]

use extsort_core::planes::{decode, encode};

libfuzzer_sys::fuzz_target!(|input: (u8, u16, &[u8])| {
    let (size, count, bytes) = input;
    let record_size = usize::from(size) + 1;

    let records = &bytes[..bytes.len() - bytes.len() % record_size];
    let mut stored = vec![0; 2 * records.len() + 1000];
    let len = encode(records, record_size, &mut stored).expect("there is room for any records");
    let mut restored = vec![0; records.len()];
    decode(&stored[..len], record_size, &mut restored).expect("it was just encoded");
    assert!(restored == records);
    if len > 0 {
        assert_eq!(encode(records, record_size, &mut vec![0; len - 1]), None);
    }

    // Enough for three blocks.
    let count = usize::from(count) % 700;
    let _ = decode(bytes, record_size, &mut vec![0; count * record_size]);
});
