//! What the in-memory backend adds to the conformance suite.

mod common;

use common::{assert_fails, block};
use extsort_backends::Memory;
use extsort_core::io::IoBackend;
use quickcheck::{Arbitrary, Gen};

#[test]
fn it_rejects_what_is_not_aligned() {
    let scratch = Memory::new().alignment(512).create_scratch("".as_ref()).unwrap();
    let mut bytes = block(&[0]);
    for (place, offset) in [(0..512, 1), (0..511, 0), (1..513, 0)] {
        assert_fails(scratch.write_at(&bytes[place.clone()], offset), "not aligned to 512");
        assert_fails(scratch.read_at(&mut bytes[place], offset), "not aligned to 512");
    }
    assert_eq!(scratch.write_at(&bytes[512..1024], 512).unwrap(), 512);
}

#[test]
fn it_counts_what_it_stores() {
    let memory = Memory::new();
    memory.insert("input", [0; 100]);
    let scratch = memory.create_scratch("".as_ref()).unwrap();
    scratch.write_at(&vec![1; 1 << 20], 0).unwrap();
    scratch.discard(0..(1 << 19) + 5).unwrap();
    assert_eq!(memory.stored_bytes(), 100 + (1 << 19));
    drop(scratch);
    assert_eq!((memory.stored_bytes(), memory.peak_stored_bytes()), (100, 100 + (1 << 20)));
    assert_eq!(memory.paths(), [std::path::Path::new("input")]);
}

#[test]
fn a_file_behaves_like_a_vector() {
    const SIZE: usize = 200_000;
    let mut random = Gen::from_size_and_seed(100, 1);
    for _ in 0..100 {
        let scratch = Memory::new().create_scratch("".as_ref()).unwrap();
        let mut model = Vec::new();
        for byte in 1..12 {
            let [start, end] = [(); 2].map(|()| usize::arbitrary(&mut random) % SIZE);
            if start < end {
                scratch.write_at(&vec![byte; end - start], start as u64).unwrap();
                model.resize(model.len().max(end), 0);
                model[start..end].fill(byte);
            } else {
                scratch.discard(end as u64..start as u64).unwrap();
                model.iter_mut().take(start).skip(end).for_each(|byte| *byte = 0);
            }
            let mut read = vec![0xff; SIZE];
            let count = scratch.read_at(&mut read, end as u64).unwrap();
            assert!(read[..count] == model[end.min(model.len())..]);
        }
    }
}
