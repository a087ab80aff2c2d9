//! Every path against the portable one, on seeded records of many shapes.

use super::kernels::{Kernels, Portable};
use super::{Malformed, decode, encode};

struct Random(u64);

impl Random {
    /// SplitMix64.
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let n = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let n = (n ^ n >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        n ^ n >> 31
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.next() as u8).collect()
    }
}

/// Records whose lanes each follow a pattern that suits some transform or form.
fn patterned(random: &mut Random, count: usize, size: usize) -> Vec<u8> {
    let mut records = vec![0; count * size];
    for start in (0..size).step_by(8) {
        let pattern = random.below(10);
        let small = u64::MAX >> random.below(64);
        let narrow = u64::from_le_bytes([0xFF >> random.below(8); 8]);
        let rarity = 1 + random.below(100);
        let base = random.next();
        let mut value = base;
        for record in records.chunks_mut(size) {
            let noise = random.next();
            let rare = random.below(rarity) == 0;
            value = match pattern {
                0 => base,
                1 => noise,
                2 => (noise & narrow).wrapping_add(base & !narrow),
                3 => value.wrapping_add(noise & small),
                4 => value.wrapping_add(noise & small).wrapping_sub(small / 2),
                5 => value.swap_bytes().wrapping_add(noise & small).swap_bytes(),
                6 => value.wrapping_add(noise & 0x3F_0000_003F).wrapping_sub(0x20_0000_0020),
                7 => [value, noise][usize::from(rare)],
                8 => [0, noise][usize::from(rare)],
                _ => u64::from_le_bytes([record[start.saturating_sub(1)] ^ u8::from(rare); 8]),
            };
            let width = (size - start).min(8);
            record[start..start + width].copy_from_slice(&value.to_le_bytes()[..width]);
        }
    }
    records
}

/// A seeded record size and records, around the edges of rows, groups, blocks and stretches.
fn case(random: &mut Random) -> (usize, Vec<u8>) {
    let (max_size, max_count) = [(17, 9000), (40, 600), (140, 600), (300, 70)][random.below(4)];
    let size = 1 + random.below(max_size);
    let edge = [1, 8, 64, 256][random.below(4)];
    let count = random.below(max_count) / edge * edge + random.below(3);
    (size, patterned(random, count, size))
}

/// Room for any records: the headers of a single word take more than the word.
fn ample(records: &[u8]) -> usize {
    2 * records.len() + 1000
}

type Encode = Box<dyn Fn(&[u8], usize, &mut [u8]) -> Option<usize>>;
type Decode = Box<dyn Fn(&[u8], usize, &mut [u8]) -> Result<(), Malformed>>;

/// The codec on each kind of kernels that this processor runs.
fn paths() -> Vec<(Encode, Decode)> {
    fn path(kernels: impl Kernels + 'static) -> (Encode, Decode) {
        (
            Box::new(move |from, size, to| kernels.encode(from, size, to)),
            Box::new(move |from, size, to| kernels.decode(from, size, to)),
        )
    }
    #[cfg(target_arch = "x86_64")]
    let others =
        [super::kernels::Avx2::detect().map(path), super::kernels::Avx512::detect().map(path)];
    #[cfg(not(target_arch = "x86_64"))]
    let others = [Some(path(super::kernels::Baseline))];
    [path(Portable)].into_iter().chain(others.into_iter().flatten()).collect()
}

/// What every path makes of `records` in `room` bytes.
fn encoded(records: &[u8], size: usize, room: usize) -> Option<Vec<u8>> {
    let results = paths().into_iter().zip(1..).map(|((encode, _), filler)| {
        let mut out = vec![filler; room];
        encode(records, size, &mut out).map(|len| out[..len].to_vec())
    });
    agreed(results.collect())
}

/// What every path makes of `stored`.
fn decoded(stored: &[u8], size: usize, len: usize) -> Result<Vec<u8>, Malformed> {
    let results = paths().into_iter().zip(1..).map(|((_, decode), filler)| {
        let mut records = vec![filler; len];
        decode(stored, size, &mut records).map(|()| records)
    });
    agreed(results.collect())
}

fn agreed<T: PartialEq>(mut results: Vec<T>) -> T {
    let differing = results.iter().position(|result| *result != results[0]);
    assert_eq!(differing, None, "this path differs from the portable one");
    results.swap_remove(0)
}

fn ratio(records: &[u8], size: usize) -> f64 {
    let stored = encoded(records, size, records.len()).unwrap();
    records.len() as f64 / stored.len() as f64
}

#[test]
fn all_paths_store_the_same_bytes_and_restore_the_records() {
    for seed in 0..1000 {
        let (size, records) = case(&mut Random(seed));
        let stored = encoded(&records, size, ample(&records)).unwrap();
        assert!(decoded(&stored, size, records.len()) == Ok(records), "seed {seed}");
    }
}

#[test]
fn records_fit_their_stored_size_and_no_less() {
    for seed in 0..300 {
        let random = &mut Random(seed);
        let (size, records) = case(random);
        let stored = encoded(&records, size, ample(&records)).unwrap();
        if !stored.is_empty() {
            assert_eq!(encoded(&records, size, stored.len() - 1), None, "seed {seed}");
            assert_eq!(encoded(&records, size, random.below(stored.len())), None, "seed {seed}");
        }
        // Records that hardly shrink may be given up although they would fit.
        match encoded(&records, size, stored.len()) {
            Some(tight) => assert!(tight == stored, "seed {seed}"),
            None => assert!(stored.len() > records.len() / 2, "seed {seed}"),
        }
    }
}

#[test]
fn damage_gives_an_error_or_the_same_records_on_all_paths() {
    let mut refused = 0;
    for seed in 0..500 {
        let random = &mut Random(seed);
        let (size, records) = case(random);
        let mut stored = encoded(&records, size, ample(&records)).unwrap();
        let longer = [&stored[..], &[0]].concat();
        assert_eq!(decoded(&longer, size, records.len()), Err(Malformed), "seed {seed}");
        if stored.is_empty() {
            continue;
        }
        let shorter = &stored[..random.below(stored.len())];
        assert_eq!(decoded(shorter, size, records.len()), Err(Malformed), "seed {seed}");
        for _ in 0..4 {
            let place = random.below(stored.len());
            stored[place] = random.next() as u8;
            refused += usize::from(decoded(&stored, size, records.len()).is_err());
        }
        refused += usize::from(decoded(&random.bytes(stored.len()), size, records.len()).is_err());
    }
    assert!(refused > 400, "only {refused} were refused");
}

#[test]
fn large_records_at_any_alignment_need_little_stack() {
    let round_trips = || {
        for (count, size) in [(1, 1_000_003), (3, 70_001), (33, 8192), (33, 8193), (700, 100)] {
            let records = [&[0], &patterned(&mut Random(1), count, size)[..]].concat();
            let stored = encoded(&records[1..], size, ample(&records)).unwrap();
            let mut restored = vec![0; records.len()];
            decode(&stored, size, &mut restored[1..]).unwrap();
            assert!(restored == records, "{count} records of {size} bytes");
            assert!(decoded(&stored, size, count * size).unwrap() == records[1..]);
        }
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(round_trips).unwrap().join().unwrap();
}

#[test]
fn random_bytes_are_given_up_before_anything_is_written() {
    for size in [1, 8, 100, 20_000] {
        let records = Random(7).bytes(40_000);
        let mut out = vec![0; records.len() * 7 / 8];
        assert_eq!(encode(&records, size, &mut out), None);
        assert!(out.iter().all(|&byte| byte == 0), "records of {size} bytes");
    }
}

#[test]
fn sorted_numbers_shrink_by_nearly_the_bits_that_their_order_gives() {
    let random = &mut Random(3);
    // As dense as a million random numbers: their gaps have 45.4 bits of entropy.
    let mut numbers: Vec<u64> = (0..4096).map(|_| random.next() >> 8).collect();
    numbers.sort_unstable();
    let stored_as = |bytes: fn(u64) -> [u8; 8]| numbers.iter().copied().flat_map(bytes).collect();
    let little_endian: Vec<u8> = stored_as(u64::to_le_bytes);
    assert!(ratio(&little_endian, 8) > 1.33);
    // A sample may hold no carry between bytes, and then takes them for little-endian.
    let big_endian: Vec<u8> = stored_as(u64::to_be_bytes);
    assert!(ratio(&big_endian, 8) > 1.3);
}

#[test]
fn constant_repeated_and_sparse_columns_cost_little() {
    let random = &mut Random(5);
    let mut records = vec![0; 1024 * 40];
    for record in records.chunks_mut(40) {
        record[..5].copy_from_slice(b"fixed");
        record[5..30].fill(random.next() as u8);
        record[30 + random.below(10)] = [0, 200][usize::from(random.below(8) == 0)];
    }
    let room = ample(&records);
    let stored = encoded(&records, 40, room).unwrap();
    assert!(stored.len() < 2 * 1024, "{} bytes", stored.len());
}
