//! Inputs of a few times a real, small budget. Only these hold runs in memory and notice order: a
//! chunk size that is set turns both off.

use std::io::{self, Read};
use std::sync::Arc;

use extsort::backend::Memory;
use extsort::formats::{FileFormat, Format, FormatKind, Schema, Source};
use extsort::records::Bytes;
use extsort::strategy::{Direct, RunStrategy};
use extsort::{Compress, Error, Input, Report, Result, Sort, Sorter};

use crate::support::*;

const CASES: u64 = 120;
const BUDGET: usize = 2 << 20;
/// What a thread takes from the budget beside its strategy's memory.
const THREAD_OVERHEAD: usize = 256 << 10;
const KEY_SIZE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Order {
    Random,
    Sorted,
    /// No record is further from its place than a twentieth of the budget.
    Late,
    /// Sorted up to this record, and random from there.
    EndsAt(usize),
    /// Sorted, but this record has a key from this many records before.
    Straggler(usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Header {
    None,
    Copied(usize),
    Counted(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Files(usize),
    InPlace,
    Reader,
    Iterator,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Keep {
    All,
    Unique,
    Combine,
}

#[derive(Debug)]
struct Trial {
    seed: u64,
    shape: Shape,
    len: usize,
    order: Order,
    /// The records that share a key, where they are in order.
    ties: usize,
    /// The bytes after the key that are random. The rest are zeros, which compress.
    noise: usize,
    header: Header,
    way: Way,
    keep: Keep,
    reverse: bool,
    limit: Option<usize>,
}

/// Bare records in, and their count ahead of them, in so many bytes, on the way out.
struct Counted(Shape, usize);

fn counted_header(records: u64, size: usize) -> Vec<u8> {
    format!("{records:size$}").into_bytes()
}

impl Format for Counted {
    fn open(&self, _: &mut [Source<'_>]) -> Result<Schema> {
        let Self(shape, size) = *self;
        let schema = Schema::new(Arc::new(shape.layout()));
        Ok(schema.counted_header(move |records| counted_header(records, size)))
    }
}

impl Trial {
    fn new(seed: u64, rng: &mut Rng) -> Self {
        let record_size = rng.pick([13, 16, 34, 100, 100, 257, 4099]);
        let len = (BUDGET / 3 + rng.below(2 * BUDGET)) / record_size;
        let at = rng.below(len);
        let straggler = Order::Straggler(at, rng.below(at + 1));
        let way =
            rng.pick([Way::Files(1), Way::Files(3), Way::InPlace, Way::Reader, Way::Iterator]);
        let size = rng.pick([9, 227, 4096, 5000]);
        let copied = if way == Way::Iterator { Header::None } else { Header::Copied(size) };
        let limit = [rng.below(2000 * 16 / record_size), rng.below(len)][rng.below(2)];
        Self {
            seed,
            shape: Shape::new(record_size, 0, KEY_SIZE),
            len,
            order: rng.pick([
                Order::Random,
                Order::Sorted,
                Order::Late,
                Order::EndsAt(at),
                straggler,
            ]),
            ties: rng.pick([1, 1, 2, 7, len / 9, len]),
            noise: rng.pick([4, record_size - KEY_SIZE]),
            header: rng.pick([Header::None, copied, Header::Counted(size)]),
            way,
            keep: rng.pick([Keep::All, Keep::All, Keep::Unique, Keep::Combine]),
            reverse: rng.below(4) == 0,
            limit: (rng.below(8) == 0).then_some(limit),
        }
    }

    fn records(&self, rng: &mut Rng) -> Vec<u8> {
        let size = self.shape.record_size;
        let mut bytes = vec![0; self.len * size];
        for (i, record) in bytes.chunks_mut(size).enumerate() {
            let place = match self.order {
                Order::Late => i + rng.below(BUDGET / 20 / size),
                Order::Random => rng.below(self.len),
                Order::EndsAt(end) if i >= end => rng.below(self.len),
                Order::Straggler(at, distance) if i == at => i - distance,
                _ => i,
            };
            let key = (place / self.ties) as u32;
            let key = if self.reverse { !key } else { key };
            record[..KEY_SIZE].copy_from_slice(&key.to_be_bytes());
            rng.fill(&mut record[KEY_SIZE..][..self.noise]);
        }
        bytes
    }

    fn expected(&self, records: &[u8]) -> Vec<u8> {
        let shape = self.shape;
        let mut kept: Vec<u8> = Vec::new();
        for record in shape.sort(records, self.reverse).chunks(shape.record_size) {
            let last = kept.rchunks_mut(shape.record_size).next();
            match (last.filter(|last| shape.key(last) == shape.key(record)), self.keep) {
                (Some(_), Keep::Unique) => {}
                (Some(last), Keep::Combine) => compose(shape, last, record),
                _ => kept.extend_from_slice(record),
            }
        }
        kept.truncate(self.limit.unwrap_or(self.len) * shape.record_size);
        let header = match self.header {
            Header::Counted(size) => counted_header((kept.len() / shape.record_size) as u64, size),
            _ => self.input_header(),
        };
        [header, kept].concat()
    }

    fn input_header(&self) -> Vec<u8> {
        match self.header {
            Header::Copied(size) => Rng(self.seed).bytes(size),
            _ => Vec::new(),
        }
    }

    fn sort(&self, sorter: &Sorter) -> Sort<Bytes> {
        let shape = self.shape;
        let sort = match self.header {
            Header::None => sorter.layout(shape.layout()),
            Header::Copied(size) => sorter.layout(shape.layout()).header(size as u64),
            Header::Counted(size) => sorter.format(Counted(shape, size)),
        };
        let sort = match self.keep {
            Keep::All => sort,
            Keep::Unique => sort.unique(),
            Keep::Combine => sort.combine(move |first, next| compose(shape, first, next)),
        };
        let sort = if self.reverse { sort.reverse() } else { sort };
        self.limit.iter().fold(sort, |sort, &limit| sort.limit(limit as u64))
    }

    /// Sorts `records` into the file `out`.
    fn run(&self, sort: &Sort<Bytes>, disk: &Memory, records: &[u8]) -> Result<Report> {
        let size = self.shape.record_size;
        let header = self.input_header();
        let put = |name: String, records: &[u8]| {
            disk.insert(&name, [&header, records].concat());
            name
        };
        let sorted = match self.way {
            Way::Files(count) => {
                let pieces = records.chunks(self.len.div_ceil(count) * size).enumerate();
                sort.sort(pieces.map(|(i, piece)| put(format!("in{i}"), piece)))
            }
            Way::InPlace => sort.sort([put("out".into(), records)]),
            Way::Reader => sort.sort([Input::reader("in", header.chain(records))]),
            Way::Iterator => sort.sort_iter(records.chunks(size)),
        };
        sorted.write_file("out")
    }
}

/// A sorter with the small budget, and any threads, reads, directories and compression.
fn any_sorter(disk: &Memory, record_size: usize, rng: &mut Rng) -> Sorter {
    let tuning = tuning(|tuning| {
        let threads = rng.pick([(1, 1), (1, 1), (2, 2), (2, 2), (3, 3), (5, 5), (1, 3), (3, 2)]);
        tuning.split_threads = Some(threads.0);
        tuning.merge_threads = Some(threads.1);
        // Small requests allow independent ranges, and regions.
        if rng.below(2) == 0 {
            tuning.read_size = Some(rng.pick([1000, 4096]));
            tuning.write_size = Some(rng.pick([10_000, 16 << 10]));
        }
    });
    let compress = rng.pick([Compress::Auto, Compress::Auto, Compress::None]);
    let threads = tuning.split_threads.max(tuning.merge_threads).unwrap();
    let strategy_memory = Direct.thread_memory(record_size);
    let budget = BUDGET + (threads - 1) * (THREAD_OVERHEAD + strategy_memory);
    let sorter = sorter(disk).memory(budget as u64).tuning(tuning).compress(compress);
    (0..rng.pick([1, 1, 3])).fold(sorter, |sorter, dir| sorter.temp_dir(format!("temp{dir}")))
}

#[test]
fn any_order_of_the_input_gives_the_stable_order_and_a_good_one_needs_no_scratch() {
    for seed in 0..CASES {
        let mut rng = Rng(seed);
        let trial = Trial::new(seed, &mut rng);
        println!("{trial:?}");
        let records = trial.records(&mut rng);
        let disk = Memory::new().alignment(rng.pick([1, 512, 4096]));
        let sort = trial.sort(&any_sorter(&disk, trial.shape.record_size, &mut rng));
        let report = trial.run(&sort, &disk, &records).unwrap();

        let expected = trial.expected(&records);
        assert_same(disk.get("out").unwrap(), &expected);
        assert_eq!(report.records, trial.len as u64);
        let header_size = match trial.header {
            Header::None => 0,
            Header::Copied(size) | Header::Counted(size) => size,
        };
        let records_out = (expected.len() - header_size) / trial.shape.record_size;
        assert_eq!(report.records_out, records_out as u64);
        let is_in_order = matches!(trial.order, Order::Sorted | Order::Late);
        if is_in_order && trial.limit.is_none() && trial.keep == Keep::All {
            assert_eq!((report.runs, report.passes, report.scratch_bytes), (0, 0, 0), "{report}");
        }
    }
}

/// A group that has been folded and written cannot take a late record, so its file is abandoned.
#[test]
fn a_late_record_joins_its_group_wherever_the_output_has_got_to() {
    const LEN: usize = 6000;
    for distance in (0..LEN).step_by(150) {
        let trial = Trial {
            seed: 0,
            shape: Shape::new(500, 0, KEY_SIZE),
            len: LEN,
            order: Order::Straggler(LEN - 1, distance),
            ties: 1 + distance / 150 % 2,
            noise: 4,
            header: Header::None,
            way: Way::Reader,
            keep: Keep::Unique,
            reverse: false,
            limit: None,
        };
        let records = trial.records(&mut Rng(0));
        let disk = Memory::new();
        trial.run(&trial.sort(&sorter(&disk).memory(BUDGET as u64)), &disk, &records).unwrap();
        assert_same(disk.get("out").unwrap(), trial.expected(&records));
    }
}

const SHAPE: Shape = Shape::new(34, 0, KEY_SIZE);

/// Sorted inputs of these lengths, with keys in common.
fn sorted_pieces(lengths: &[usize]) -> Vec<Vec<u8>> {
    let piece = |&len| SHAPE.sort(&SHAPE.generate(Pattern::Zipf, len, 1), false);
    lengths.iter().map(piece).collect()
}

fn readers(pieces: &[Vec<u8>]) -> impl Iterator<Item = Input<'_>> {
    pieces.iter().enumerate().map(|(i, piece)| Input::reader(format!("in{i}"), &piece[..]))
}

#[test]
fn streams_are_merged_without_scratch() {
    let pieces = sorted_pieces(&[40_000, 0, 1, 25_000, 3000]);
    let expected = SHAPE.sort(&pieces.concat(), false);
    for limit in [0, 1, 30_000, u64::MAX] {
        let disk = Memory::new();
        let sort = sorter(&disk).memory(BUDGET as u64).layout(SHAPE.layout()).limit(limit);
        let expected = &expected[..expected.len().min((limit as usize).saturating_mul(34))];
        let mut written = Vec::new();
        let report = sort.merge(readers(&pieces)).write_to(&mut written).unwrap();
        assert_same(written, expected);
        assert_eq!((report.records, disk.peak_stored_bytes()), (68_001, 0));

        let report = sort.merge(readers(&pieces)).write_file("out").unwrap();
        assert_same(disk.get("out").unwrap(), expected);
        assert_eq!(report.bytes_written, expected.len() as u64);
    }
}

#[test]
fn a_merge_of_endless_streams_gives_its_first_records() {
    let sort = sorter(&Memory::new()).memory(BUDGET as u64).records::<u8>();
    let inputs = [2, 1].map(|byte| Input::reader("in", io::repeat(byte)));
    let outcome =
        sort.merge(inputs).for_each_block(|_, block| Err(Error::other(format!("{}", block[0]))));
    assert_eq!(outcome.unwrap_err().to_string(), "1");
}

#[test]
fn disorder_in_a_stream_is_named_wherever_it_is_and_whatever_the_limit() {
    for (at, limit) in [1, 9000, 39_999].into_iter().flat_map(|at| [(at, 5), (at, u64::MAX)]) {
        let mut pieces = sorted_pieces(&[25_000, 40_000]);
        pieces[1][at * SHAPE.record_size..][..KEY_SIZE].fill(0);
        let disk = Memory::new();
        let sort = sorter(&disk).memory(BUDGET as u64).layout(SHAPE.layout()).limit(limit);
        assert_fails!(
            sort.merge(readers(&pieces)).write_file("out"),
            Error::Unsorted { path, record, .. } if path == "in1" && *record == at as u64
        );
        assert_eq!(disk.stored_bytes(), 0);
    }
}

#[test]
fn early_sums_are_exact_and_only_the_final_total_must_fit() {
    const KEYS: usize = 50;
    const TERMS: usize = 8000;
    // A key's terms climb far beyond an `i16`, and then come back down to the key itself.
    let record = |i: usize| {
        let key = (i % KEYS) as i16;
        let term = match i / KEYS {
            0 => key + 1000,
            n if n < TERMS / 2 => 1000,
            _ => -1000,
        };
        [key, term, (i / KEYS) as i16, 0]
    };
    let mut records: Vec<_> = (0..KEYS * TERMS).map(record).collect();
    let format = FileFormat::new().kind(FormatKind::Raw).record_size(8).key("0:i16").sum("2:i16");
    let sum = |records: &[[i16; 4]]| {
        let disk = disk_with(bytes_of(records));
        let sort = sorter(&disk).memory(BUDGET as u64).format(format.clone());
        sort.sort_file("in", "out").map(|report| (disk.get("out").unwrap(), report))
    };
    let (totals, report) = sum(&records).unwrap();
    let expected: Vec<_> = (0..KEYS as i16).map(|key| [key, key, 0, 0]).collect();
    assert_same(totals, bytes_of(&expected));
    assert!((1..size_of_val(&records[..]) as u64 / 10).contains(&report.scratch_bytes), "{report}");

    records.push([7, i16::MAX, 0, 0]);
    let message = assert_fails!(sum(&records), Error::Overflow { .. });
    assert!(message.contains("32774"), "{message}");
}

#[test]
fn a_small_limit_keeps_the_best_under_any_pattern() {
    // The first word of the key does not decide.
    let shape = Shape::new(100, 3, 12);
    for (seed, pattern) in (0..).zip(Pattern::ALL) {
        let records = shape.generate(pattern, 25_000, seed);
        let reverse = seed % 2 == 1;
        let limit = [1, 100, 2000][seed as usize % 3];
        let disk = disk_with(&records);
        let sort = sorter(&disk).memory(BUDGET as u64).layout(shape.layout()).limit(limit as u64);
        let report = if reverse { sort.reverse() } else { sort }.sort_file("in", "out").unwrap();
        assert_same(disk.get("out").unwrap(), &shape.sort(&records, reverse)[..limit * 100]);
        assert_eq!(report.scratch_bytes, 0);
    }
}
