//! Formats of a user's own, whose records vary in length: their decoders, encoders and folds.

use std::collections::{BTreeMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use extsort::backend::Memory;
use extsort::formats::{
    Combine, Combiner, Decoder, Encoder, Format, Pair, PairBatch, Pairs, Schema, Source,
};
use extsort::{Error, Input, Result};

use crate::support::{Rng, Trickle, assert_fails, assert_same, disk_with, drain, sorter};

const MIB: u64 = 1 << 20;
const PREFIX: usize = size_of::<u32>();
/// The decoder refuses a record that starts with this, and panics at one that starts with the next.
const REFUSED: u8 = 0xFE;
const FATAL: u8 = 0xFF;

/// Records that follow their size, so they can be found only from the start. The key is their first
/// two bytes.
#[derive(Clone, Default)]
struct Prefixed {
    /// So many zeros follow the key.
    key_padding: usize,
    thread_memory: usize,
    threads: Arc<Mutex<HashSet<ThreadId>>>,
    encoder: Option<Arc<dyn Encoder>>,
    combine: Option<Arc<dyn Combine>>,
}

fn record(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_le_bytes(), body].concat()
}

fn key(record: &[u8]) -> &[u8] {
    &record[PREFIX..record.len().min(PREFIX + 2)]
}

fn first_size(bytes: &[u8]) -> Option<usize> {
    Some(PREFIX + u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}

impl Format for Prefixed {
    fn open(&self, _: &mut [Source<'_>]) -> Result<Schema> {
        let schema = Schema::decoded_by(Arc::new(self.clone()));
        let schema = self.encoder.clone().into_iter().fold(schema, Schema::encoded_by);
        Ok(self.combine.clone().into_iter().fold(schema, Schema::combine))
    }
}

impl Decoder for Prefixed {
    fn whole_records(&self, bytes: &[u8], _: bool) -> usize {
        assert!(!bytes.is_empty(), "no record starts here");
        let mut whole = 0;
        while let Some(size) =
            first_size(&bytes[whole..]).filter(|size| whole + size <= bytes.len())
        {
            whole += size;
        }
        whole
    }

    fn decode(&self, records: &[u8], out: &mut PairBatch) -> Result<usize, String> {
        let record = &records[..first_size(records).unwrap()];
        match key(record) {
            [REFUSED, ..] => return Err("it is refused".into()),
            [FATAL, ..] => std::panic::resume_unwind(Box::new(FATAL)),
            [0, 0] => drop(self.threads.lock().unwrap().insert(std::thread::current().id())),
            _ => {}
        }
        let mut key = key(record).to_vec();
        key.resize(key.len() + self.key_padding, 0);
        out.push(&key, record);
        Ok(record.len())
    }

    fn largest_key(&self) -> Option<usize> {
        Some(2 + self.key_padding)
    }

    fn thread_memory(&self) -> usize {
        self.thread_memory
    }
}

/// About `size` bytes of records. Most are short, some are empty, and a few have `longest` bytes.
fn records(seed: u64, size: usize, longest: usize) -> Vec<Vec<u8>> {
    let mut rng = Rng(seed);
    let mut records = Vec::new();
    let mut taken = 0;
    while taken < size {
        let length = if rng.below(5000) == 0 { longest } else { rng.below(90) };
        let mut body = rng.bytes(length);
        body.iter_mut().take(2).for_each(|byte| *byte %= 16);
        records.push(record(&body));
        taken += PREFIX + length;
    }
    records
}

fn sorted(records: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut records = records.to_vec();
    records.sort_by(|a, b| key(a).cmp(key(b)));
    records
}

#[test]
fn records_of_any_size_are_found_wherever_the_reads_end() {
    for (seed, budget) in [(1, 4 * MIB), (2, 5 * MIB + 12_345), (3, 64 * MIB)] {
        let records = records(seed, 6 << 20, budget as usize / 32);
        let (input, expected) = (records.concat(), sorted(&records));
        let disk = Memory::new().alignment(512);
        disk.insert("in", &input);
        let sort = sorter(&disk).memory(budget).threads(3).format(Prefixed::default());
        sort.sort_file("in", "out").unwrap();
        assert_same(disk.get("out").unwrap(), expected.concat());
        assert!(drain(sort.sort([Input::reader("in", Trickle(&input, Rng(seed)))])).0 == expected);
        assert_eq!(sort.check(["out"]).unwrap().checksum, sort.check(["in"]).unwrap().checksum);
    }
}

#[test]
fn large_records_may_come_in_order() {
    let input: Vec<u8> = (0..=250).flat_map(|byte| record(&[byte; 40_000])).collect();
    let disk = disk_with(&input);
    sorter(&disk).memory(4 * MIB).format(Prefixed::default()).sort_file("in", "out").unwrap();
    assert_same(disk.get("out").unwrap(), input);
}

#[test]
fn pairs_may_be_far_larger_than_their_records() {
    let records = records(4, 300_000, 0);
    let disk = disk_with(records.concat());
    let format = Prefixed { key_padding: 2000, ..Prefixed::default() };
    let report = sorter(&disk).memory(8 * MIB).format(format).sort_file("in", "out").unwrap();
    assert!(report.runs > 0, "{report}");
    assert_same(disk.get("out").unwrap(), sorted(&records).concat());
}

#[test]
fn several_threads_decode() {
    let disk = disk_with(records(5, 8 << 20, 0).concat());
    let format = Prefixed::default();
    let sort = sorter(&disk).threads(4).format(format.clone());
    // Threads help only when they are idle, which a busy machine may not let them be at once.
    let is_shared = |_| {
        sort.check(["in"]).unwrap();
        format.threads.lock().unwrap().len() > 1
    };
    assert!((0..100).any(is_shared));
}

#[test]
fn the_first_bad_record_is_named_whichever_thread_finds_it() {
    let mut records = records(6, 3 << 20, 0);
    for number in [50_000, 50_001, 51_000, 60_000] {
        records[number] = record(&[REFUSED]);
    }
    let disk = disk_with(records.concat());
    for budget in [4 * MIB, 256 * MIB] {
        let sort = sorter(&disk).memory(budget).threads(4).format(Prefixed::default());
        let message = assert_fails!(sort.sort_file("in", "out"), Error::InvalidInput { .. });
        assert_eq!(message, "in: record 50001: it is refused");
        // Disorder that comes first is found first.
        assert!(!sort.is_sorted(["in"]).unwrap());
    }
    assert!(disk.get("out").is_none());
}

#[test]
fn a_record_that_does_not_end_is_refused() {
    let start = [record(b"b"), record(b"a")].concat();
    let cases = [
        (record(b"cut off")[..6].to_vec(), "in: record 3: the input ends 6 bytes into it"),
        (record(&[0; 200_000]), "in: record 3: it does not end within 131136 bytes"),
    ];
    for (end, expected) in cases {
        let disk = disk_with([&start[..], &end].concat());
        let sort = sorter(&disk).memory(4 * MIB).format(Prefixed::default());
        let message = assert_fails!(sort.sort_file("in", "out"), Error::InvalidInput { .. });
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn a_panic_in_a_decoder_reaches_the_caller() {
    let mut records = records(7, 2 << 20, 0);
    records[30_000] = record(&[FATAL]);
    let disk = disk_with(records.concat());
    let sort = sorter(&disk).threads(4).format(Prefixed::default());
    let panic = catch_unwind(AssertUnwindSafe(|| sort.sort_file("in", "out"))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&FATAL));
    assert!(disk.get("out").is_none());
}

/// Writes each record as a line of hexadecimal digits.
#[derive(Default)]
struct Hex {
    /// It fails at this key.
    fails_at: Option<&'static [u8]>,
    thread_memory: usize,
}

fn hex(record: &[u8]) -> Vec<u8> {
    let digits = |&byte: &u8| [byte >> 4, byte & 15].map(|n| b"0123456789abcdef"[usize::from(n)]);
    record.iter().flat_map(digits).chain(*b"\n").collect()
}

impl Encoder for Hex {
    fn encode(&self, pairs: Pairs<'_>, out: &mut Vec<u8>) -> Result<()> {
        for pair in pairs {
            if Some(pair.key) == self.fails_at {
                return Err(Error::other("no digits for this key"));
            }
            out.extend(hex(pair.value));
        }
        Ok(())
    }

    fn growth(&self) -> usize {
        2
    }

    fn thread_memory(&self) -> usize {
        self.thread_memory
    }
}

fn encoded_by(encoder: Hex) -> Prefixed {
    Prefixed { encoder: Some(Arc::new(encoder)), ..Prefixed::default() }
}

#[test]
fn an_encoder_writes_every_kind_of_output_in_order() {
    for (budget, limit) in [(6 * MIB, usize::MAX), (64 * MIB, usize::MAX), (6 * MIB, 5000)] {
        let records = records(8, 4 << 20, budget as usize / 32 / Hex::default().growth());
        let expected: Vec<_> = sorted(&records).iter().take(limit).map(|r| hex(r)).collect();
        let disk = disk_with(records.concat());
        let sorter = sorter(&disk).memory(budget).threads(3);
        let sort = sorter.format(encoded_by(Hex::default())).limit(limit as u64);

        assert_eq!(sort.sort_file("in", "out").unwrap().records_out, expected.len() as u64);
        assert_same(disk.get("out").unwrap(), expected.concat());

        let mut stream = Vec::new();
        let report = sort.sort(["in"]).write_to(&mut stream).unwrap();
        assert_eq!(report.records_out, expected.len() as u64);
        assert_same(stream, expected.concat());

        let mut rest = &expected[..];
        for part in sort.sort(["in"]).write_parts("parts", 3).unwrap().0 {
            let own = rest.split_off(..part.records as usize).unwrap();
            assert!(own.len().abs_diff(expected.len() / 3) <= 1);
            assert_same(disk.get(&part.path).unwrap(), own.concat());
        }
    }
}

#[test]
fn an_encoder_that_fails_leaves_the_old_output() {
    let disk = disk_with(records(9, 4 << 20, 0).concat());
    disk.insert("out", "old");
    let format = encoded_by(Hex { fails_at: Some(&[14, 3]), ..Hex::default() });
    let outcome = sorter(&disk).memory(6 * MIB).format(format).sort_file("in", "out");
    assert!(assert_fails!(outcome, Error::Other { .. }).contains("no digits"));
    assert_eq!(disk.get("out").unwrap(), b"old");
}

#[test]
fn the_memory_of_a_format_comes_out_of_the_budget() {
    const STATED: usize = 10 << 20;
    let minimum =
        |format| match sorter(&disk_with("")).memory(1).format(format).sort_file("in", "o") {
            Err(Error::BudgetTooSmall { minimum, .. }) => minimum,
            outcome => panic!("{outcome:?}"),
        };
    let least = minimum(Prefixed::default()) + STATED as u64;
    assert!(minimum(Prefixed { thread_memory: STATED, ..Prefixed::default() }) > least);
    assert!(minimum(encoded_by(Hex { thread_memory: STATED, ..Hex::default() })) > least);
}

/// Joins the bodies of a key's records.
#[derive(Default)]
struct Join {
    key: Vec<u8>,
    body: Vec<u8>,
    record: Vec<u8>,
}

impl Combine for Join {
    fn combiner(&self) -> Box<dyn Combiner> {
        Box::new(Self::default())
    }
}

impl Combiner for Join {
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        (self.key, self.body) = (first.key.into(), first.value[PREFIX..].into());
        Ok(())
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        self.body.extend(&next.value[PREFIX..]);
        Ok(())
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        self.record = record(&self.body);
        Ok(Pair { key: &self.key, value: &self.record })
    }
}

#[test]
fn a_format_combines_its_records_up_to_the_size_of_one() {
    let format = Prefixed { combine: Some(Arc::new(Join::default())), ..Prefixed::default() };
    let records = records(10, 5 << 20, 0);
    let mut bodies = BTreeMap::<_, Vec<u8>>::new();
    records.iter().for_each(|r| bodies.entry(key(r)).or_default().extend(&r[PREFIX..]));
    let expected: Vec<_> = bodies.values().flat_map(|body| record(body)).collect();
    let disk = disk_with(records.concat());
    for budget in [4 * MIB, 64 * MIB] {
        sorter(&disk).memory(budget).format(format.clone()).sort_file("in", "out").unwrap();
        assert_same(disk.get("out").unwrap(), &expected);
    }

    let disk = disk_with(record(&[1; 1000]).repeat(200));
    let outcome = sorter(&disk).memory(4 * MIB).format(format).sort_file("in", "out");
    assert!(assert_fails!(outcome, Error::Overflow { .. }).contains("once it is combined"));
}
