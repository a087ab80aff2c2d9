//! Byte pairs, against the standard library's stable sort.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use extsort::backend::Memory;
use extsort::pairs::{PairCursor, PairSort};
use extsort::strategy::{Direct, KeyIndex, LoserTree, PriorityQueue, RangeSort};
use extsort::strategy::{MergeStrategy, Order, RunStrategy};
use extsort::{CancelToken, Compress, Error, Layout, Phase, Report, Result, Sorter};
use extsort_core::prefixes;

use crate::support::{Fold, Rng, assert_fails, chunks_of, sorter, tuning};

type Pair = (Vec<u8>, Vec<u8>);

const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug)]
enum Keys {
    /// Of up to three zeros and ones, so many are empty or the start of others.
    Tiny,
    /// Only zeros, which differ in their length alone.
    Zeros,
    Random,
    /// Cut from one text, and then a byte or none.
    SharedStart,
    /// A few of those, longer than a handle can state.
    VeryLong,
    AllEmpty,
}

impl Keys {
    const ALL: [Self; 6] =
        [Self::Tiny, Self::Zeros, Self::Random, Self::SharedStart, Self::VeryLong, Self::AllEmpty];

    fn draw(self, rng: &mut Rng) -> Vec<u8> {
        let text = |rng: &mut Rng, len: usize| {
            let mut key = Rng(7).bytes(len + rng.below(20));
            key.extend(rng.pick([None, Some(0), Some(1), Some(255)]));
            key
        };
        match self {
            Self::Tiny => (0..rng.below(4)).map(|_| rng.pick([0, 1])).collect(),
            Self::Zeros => vec![0; rng.below(40)],
            Self::Random => (0..rng.below(30)).map(|_| rng.next() as u8).collect(),
            Self::SharedStart => text(rng, 150),
            Self::VeryLong if rng.below(100) == 0 => text(rng, 4085),
            Self::VeryLong => text(rng, 0),
            Self::AllEmpty => Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    OneChunk,
    Held,
    Spilled,
    ManyPasses,
}

/// A random sort. Its seed chooses all that is not a field.
#[derive(Clone, Copy, Debug)]
struct Case {
    seed: u64,
    route: Route,
    keys: Keys,
    has_giants: bool,
    has_comparator: bool,
    reverse: bool,
    fold: Option<Fold>,
    limit: Option<usize>,
}

const BUDGET: u64 = 8 * MIB;
const LARGEST: usize = BUDGET as usize / 32;

/// Its keys tie where their bytes do not.
fn backwards_ignoring_bit_0(a: &[u8], b: &[u8]) -> Ordering {
    a.iter().rev().map(|byte| byte >> 1).cmp(b.iter().rev().map(|byte| byte >> 1))
}

impl Case {
    fn new(seed: u64, route: Route) -> Self {
        let rng = &mut Rng(seed << 8 | route as u64);
        Self {
            seed: rng.next(),
            route,
            keys: Keys::ALL[seed as usize % Keys::ALL.len()],
            has_giants: rng.below(2) == 0,
            has_comparator: rng.below(5) == 0,
            reverse: rng.below(3) == 0,
            fold: rng.pick([None, None, Some(Fold::Unique), Some(Fold::Combine)]),
            limit: (rng.below(5) == 0).then(|| rng.pick([0, 1, 10, 3000])),
        }
    }

    fn pairs(&self) -> Vec<Pair> {
        let rng = &mut Rng(self.seed);
        let size = match self.route {
            Route::OneChunk => rng.pick([0, 1, 3000, 100_000]),
            _ => 5 * LARGEST,
        };
        let longest_value = rng.pick([4, 100, 400]);
        let mut pairs = Vec::new();
        let mut filled = 0;
        while filled < size {
            let mut key = self.keys.draw(rng);
            let mut value_size = rng.below(longest_value);
            // A chunk has a header and a handle for each pair.
            filled += 24 + key.len() + value_size;
            if self.has_giants && rng.below(size / 2 + 1) < 24 + key.len() + value_size {
                let giant = rng.pick([LARGEST, LARGEST / 2, 40_000]);
                match rng.below(2) {
                    0 => key.resize(giant - value_size, 0),
                    _ => value_size = giant - key.len(),
                }
            }
            let mut value = rng.bytes(value_size);
            if self.seed.is_multiple_of(2) {
                value.iter_mut().skip(2).for_each(|byte| *byte = b'.');
            }
            pairs.push((key, value));
        }
        pairs
    }

    fn sorter(&self) -> Sorter {
        let rng = &mut Rng(!self.seed);
        let disk = Memory::new().alignment(rng.pick([1, 512, 4096]));
        let tuning = tuning(|t| {
            // It is raised to the largest pair.
            t.chunk_size = matches!(self.route, Route::Spilled | Route::ManyPasses).then_some(1);
            t.fan_in = (self.route == Route::ManyPasses).then_some(2);
            t.read_size = rng.pick([None, Some(4096)]);
            t.writer_depth = rng.pick([None, Some(1)]);
        });
        let sorter = sorter(&disk)
            .memory(if self.route == Route::Held { 2 * BUDGET } else { BUDGET })
            .threads(rng.pick([1, 2, 3]))
            .compress(rng.pick([Compress::Auto, Compress::Auto, Compress::None]))
            .tuning(tuning);
        let sorter = match rng.below(4) {
            0 => sorter,
            1 => sorter.run_strategy(Direct),
            2 => sorter.run_strategy(KeyIndex),
            _ => sorter.run_strategy(ByWords),
        };
        match rng.below(5) {
            0 => sorter,
            1 => sorter.merger(LoserTree),
            2 => sorter.merger(PriorityQueue),
            3 => sorter.merger(RangeSort),
            _ => sorter.merger(ByWords),
        }
    }

    fn sort(&self) -> PairSort {
        let sorter = self.sorter();
        let sort = match self.has_comparator {
            true => sorter.pairs_by(backwards_ignoring_bit_0),
            false => sorter.pairs(),
        };
        let sort = if self.reverse { sort.reverse() } else { sort };
        let sort = match self.fold {
            None => sort,
            Some(Fold::Unique) => sort.unique(),
            Some(Fold::Combine) => sort.combine(|_, list, more| list.extend_from_slice(more)),
        };
        self.limit.into_iter().fold(sort, |sort, limit| sort.limit(limit as u64))
    }

    fn model(&self, mut pairs: Vec<Pair>) -> Vec<Pair> {
        let compare = if self.has_comparator { backwards_ignoring_bit_0 } else { <[u8]>::cmp };
        pairs.sort_by(|a, b| if self.reverse { compare(&b.0, &a.0) } else { compare(&a.0, &b.0) });
        pairs.dedup_by(|next, first| {
            let folds = self.fold.is_some() && compare(&first.0, &next.0).is_eq();
            if folds && self.fold == Some(Fold::Combine) {
                first.1.append(&mut next.1);
            }
            folds
        });
        pairs.truncate(self.limit.unwrap_or(usize::MAX));
        pairs
    }
}

/// A user's strategies, which know only the words of a layout.
struct ByWords;

impl ByWords {
    fn order<'a>(layout: &dyn Layout, records: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
        let mut records: Vec<_> = records.collect();
        records.sort_by(|a, b| match layout.first_difference(a, b, 0) {
            Some(word) => layout.key_word(a, word).cmp(&layout.key_word(b, word)),
            None => Ordering::Equal,
        });
        records.concat()
    }
}

impl RunStrategy for ByWords {
    fn scratch_words(&self, _: usize, _: usize) -> usize {
        0
    }

    fn sort(&self, layout: &dyn Layout, records: &mut [u8], _: &mut [u64]) -> Result<Order> {
        let sorted = Self::order(layout, records.chunks(layout.record_size()));
        records.copy_from_slice(&sorted);
        Ok(Order::InPlace)
    }
}

impl MergeStrategy for ByWords {
    fn thread_memory(&self, _: usize) -> usize {
        0
    }

    fn merge(&self, layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) -> Result<()> {
        let records = runs.iter().flat_map(|run| run.chunks(layout.record_size()));
        out.copy_from_slice(&Self::order(layout, records));
        Ok(())
    }
}

fn drain(mut cursor: PairCursor) -> (Vec<Pair>, Report) {
    let mut pairs = Vec::new();
    while let Some((key, value)) = cursor.next().unwrap() {
        pairs.push((key.to_vec(), value.to_vec()));
    }
    assert_eq!(cursor.next().unwrap(), None);
    (pairs, cursor.finish().unwrap())
}

fn assert_as_the_model(route: Route) {
    // QUICKCHECK_TESTS asks for a longer search.
    let cases = std::env::var("QUICKCHECK_TESTS").map_or(30, |n| n.parse().unwrap());
    for case in (0..cases).map(|seed| Case::new(seed, route)) {
        println!("{case:?}");
        let pairs = case.pairs();
        let cursor = case.sort().sort_iter(pairs.iter().map(|(key, value)| (key, value))).cursor();
        let (found, report) = drain(cursor);
        assert_eq!((report.records, report.records_out), (pairs.len() as u64, found.len() as u64));
        assert!(found == case.model(pairs), "the pairs differ from the model's");
        match route {
            Route::OneChunk => assert_eq!(report.runs, 0),
            Route::Held => assert_eq!(report.runs, 0),
            Route::Spilled => assert!(report.runs >= 4, "{report}"),
            Route::ManyPasses => assert!(report.passes >= 2, "{report}"),
        }
    }
}

#[test]
fn in_one_chunk() {
    assert_as_the_model(Route::OneChunk);
}

#[test]
fn in_runs_that_stay_in_memory() {
    assert_as_the_model(Route::Held);
}

#[test]
fn through_scratch() {
    assert_as_the_model(Route::Spilled);
}

#[test]
fn in_several_passes() {
    assert_as_the_model(Route::ManyPasses);
}

/// Enough pairs for radix passes and large ties, with keys that part at every depth.
#[test]
fn the_default_strategies_order_keys_that_branch_like_a_tree() {
    for seed in 0..12 {
        let rng = &mut Rng(seed);
        // The longest stems outlast the columns of a merge's codes.
        let stem_sizes = [[1, 2, 5], [6, 7, 13], [0, 26, 40], [1, 3, 900]][seed as usize % 4];
        let alphabet = [[0, 0, 1], [0, b'a', 255], *b"abc"][seed as usize % 3];
        let stem = |rng: &mut Rng| (0..rng.pick(stem_sizes)).map(|_| rng.pick(alphabet)).collect();
        let stems: Vec<Vec<u8>> = (0..5).map(|_| stem(rng)).collect();
        let draw = |number: u32| {
            let mut key = b"shared start".to_vec();
            for _ in 0..rng.below(5) {
                key.extend(&stems[rng.below(stems.len())]);
            }
            key.extend((0..rng.below(3)).map(|_| rng.pick(alphabet)));
            // The last key is the first to show that the start is not shared by all.
            key.truncate(if number == 39_999 { seed as usize } else { usize::MAX });
            (key, number.to_le_bytes().to_vec())
        };
        let pairs: Vec<Pair> = (0..40_000).map(draw).collect();
        for (reverse, chunks) in [(false, None), (true, None), (false, Some(1)), (true, Some(1))] {
            let tuning = tuning(|t| t.chunk_size = chunks);
            let budget = if chunks.is_some() { BUDGET } else { 256 * MIB };
            let sort = sorter(&Memory::new()).memory(budget).tuning(tuning).pairs();
            let sort = if reverse { sort.reverse() } else { sort };
            let (found, report) = drain(sort.sort_iter(pairs.iter().cloned()).cursor());
            let mut expected = pairs.clone();
            expected.sort_by(|a, b| if reverse { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
            assert!(found == expected, "seed {seed}, reverse {reverse}, chunks {chunks:?}");
            assert_eq!(report.runs > 1, chunks.is_some());
        }
    }
}

fn small_sorter() -> Sorter {
    sorter(&Memory::new()).memory(BUDGET)
}

/// Pairs of a scattered number of a few hundred, and their own number.
fn numbered(count: u32) -> impl Iterator<Item = (String, [u8; 4])> {
    (0..count).map(|n| ((n.wrapping_mul(0x9E37_79B9) >> 23).to_string(), n.to_be_bytes()))
}

#[test]
fn a_pair_beyond_its_share_is_refused_with_its_number_and_the_budget_that_takes_it() {
    let mut pusher = small_sorter().pairs().start().unwrap();
    let giant = vec![7; 2 * LARGEST];
    pusher.push("b", "small").unwrap();
    pusher.push("c", &giant[..LARGEST - 1]).unwrap();
    let message = assert_fails!(pusher.push("", &giant), Error::Overflow { .. });
    assert_eq!(message, "record 3 has 524288 bytes, and needs a memory budget of 16777216 bytes");
    pusher.push("a", "").unwrap();
    let (pairs, report) = drain(pusher.finish().unwrap().cursor());
    assert!(pairs.iter().map(|(_, value)| value.len()).eq([0, 5, LARGEST - 1]));
    assert_eq!(report.records, 3);

    let cursor = small_sorter().memory(16_777_216).pairs().sort_iter([("", &giant)]).cursor();
    assert!(drain(cursor).0 == [(Vec::new(), giant)]);
}

#[test]
fn no_budget_takes_a_pair_beyond_the_limit_on_records() {
    let giant = vec![0; extsort::limits::MAX_RECORD_SIZE + 100];
    let mut cursor = small_sorter().memory(4096 * MIB).pairs().sort_iter([("", giant)]).cursor();
    let message = assert_fails!(cursor.next(), Error::Overflow { .. });
    assert_eq!(message, "record 1 is longer than the limit of 67108864 bytes");
    assert_eq!(cursor.next().unwrap(), None);
    assert_fails!(cursor.finish(), Error::AlreadyFailed { .. });
}

#[test]
fn a_combined_value_may_be_larger_than_the_budget() {
    let pieces = (0..24_000_u32).map(|n| {
        let key = if n % 1000 == 0 { ["a", "c"][n as usize / 1000 % 2] } else { "b" };
        (key, n.to_be_bytes().repeat(100))
    });
    let list =
        |key| pieces.clone().filter(|piece| piece.0 == key).flat_map(|piece| piece.1).collect();
    let expected: [Pair; 3] = ["a", "b", "c"].map(|key| (key.into(), list(key)));
    assert!(expected[1].1.len() as u64 > BUDGET);

    let sort = small_sorter().pairs().combine(|_, list, more| list.extend_from_slice(more));
    for limit in [2, 3] {
        let (found, report) = drain(sort.clone().limit(limit).sort_iter(pieces.clone()).cursor());
        assert!(found == expected[..limit as usize]);
        assert!(report.runs > 0 && report.records_out == limit, "{report}");
    }
}

#[test]
fn a_combine_that_shrinks_does_so_before_the_spill() {
    let count = |bytes: &[u8]| u32::from_be_bytes(bytes.try_into().unwrap());
    let add = move |key: &[u8], total: &mut Vec<u8>, next: &[u8]| {
        assert!(key.is_ascii());
        *total = (count(total) + count(next)).to_be_bytes().into();
    };
    let sort = small_sorter().tuning(chunks_of(1 << 20)).pairs().combine(add);
    let ones = numbered(200_000).map(|(key, _)| (key, 1_u32.to_be_bytes()));
    let (totals, report) = drain(sort.sort_iter(ones).cursor());
    assert_eq!(totals.iter().map(|(_, total)| count(total)).sum::<u32>(), 200_000);
    assert!(totals.len() == 512 && (1..100_000).contains(&report.scratch_bytes), "{report}");
}

#[test]
fn scratch_has_what_neighbouring_keys_share_only_once() {
    let start = Rng(1).bytes(100);
    let stored_share = |compress| {
        let sort = small_sorter().tuning(chunks_of(1)).compress(compress).pairs();
        let pairs = numbered(10_000).map(|(key, value)| ([&start, key.as_bytes()].concat(), value));
        let (_, report) = drain(sort.sort_iter(pairs).cursor());
        report.scratch_bytes_stored as f64 / report.scratch_bytes as f64
    };
    assert!(stored_share(Compress::Auto) < 0.1);
    assert_eq!(stored_share(Compress::None), 1.0);
}

#[test]
fn each_lane_keeps_its_order() {
    let pusher = small_sorter().tuning(chunks_of(1)).pairs().start().unwrap();
    std::thread::scope(|scope| {
        for thread in 0..3 {
            let mut lane = pusher.lane();
            scope.spawn(move || {
                for (key, number) in numbered(20_000) {
                    lane.push(key, [&[thread][..], &number].concat()).unwrap();
                }
            });
        }
    });
    let (pairs, report) = drain(pusher.finish().unwrap().cursor());
    assert!(pairs.is_sorted_by_key(|(key, _)| key) && report.runs > 1);
    for thread in 0..3 {
        let of_lane: Vec<_> = pairs.iter().filter(|(_, value)| value[0] == thread).collect();
        assert!(of_lane.len() == 20_000 && of_lane.is_sorted_by(|a, b| a < b));
    }
}

#[test]
fn the_cursor_allocates_nothing_for_a_pair() {
    let sort = small_sorter().tuning(chunks_of(1 << 20)).pairs();
    let mut cursor = sort.sort_iter(numbered(100_000)).cursor();
    let mut count = 0;
    let allocations = allocation_counter::measure(|| {
        while cursor.next().unwrap().is_some() {
            count += 1;
        }
    });
    assert_eq!(count, 100_000);
    assert!(allocations.count_total < 100, "{allocations:?}");
}

#[test]
fn progress_comes_for_each_phase_and_a_cancel_stops_any() {
    for phase in [Phase::Split, Phase::Merge, Phase::Output] {
        let token = CancelToken::new();
        let seen = Arc::new(Mutex::new(Vec::new()));
        let noted = seen.clone();
        let two_passes = tuning(|t| (t.chunk_size, t.fan_in) = (Some(1), Some(3)));
        let sorter = small_sorter().tuning(two_passes).cancel_token(token.clone());
        let sorter = sorter.progress(move |progress| {
            noted.lock().unwrap().push(progress);
            if progress.phase == phase {
                token.cancel();
            }
        });
        let mut cursor = sorter.pairs().sort_iter(numbered(50_000)).cursor();
        assert_fails!(cursor.next(), Error::Cancelled);
        let last = *seen.lock().unwrap().last().unwrap();
        assert!(last.phase == phase && (1..=last.total.unwrap_or(u64::MAX)).contains(&last.done));
    }
}

#[test]
fn a_comparator_that_is_no_order_loses_no_pair() {
    let calls = AtomicU64::new(0);
    let sort = small_sorter().tuning(chunks_of(1)).pairs_by(move |_, _| {
        Rng(calls.fetch_add(1, Relaxed)).pick([Ordering::Less, Ordering::Equal, Ordering::Greater])
    });
    let (mut pairs, _) = drain(sort.sort_iter(numbered(30_000)).cursor());
    pairs.sort_by(|a, b| a.1.cmp(&b.1));
    assert!(pairs.into_iter().eq(numbered(30_000).map(|(key, value)| (key.into(), value.into()))));
}

#[test]
fn a_panic_in_a_closure_reaches_the_caller() {
    let sorter = small_sorter().tuning(chunks_of(1));
    let sorts =
        [sorter.pairs_by(|_, _| panic!("mine")), sorter.pairs().combine(|_, _, _| panic!("mine"))];
    for (sort, count) in sorts.iter().flat_map(|sort| [(sort, 1000), (sort, 30_000)]) {
        let run = || drain(sort.sort_iter(numbered(count)).cursor());
        let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).unwrap_err();
        assert_eq!(panic.downcast_ref::<&str>(), Some(&"mine"));
    }
}

#[test]
fn the_codec_restores_pairs_and_survives_garbage() {
    let rng = &mut Rng(5);
    let mut encoder = prefixes::PairCompressor::default();
    for keys in Keys::ALL.repeat(40) {
        let mut pairs: Vec<_> = (0..rng.below(40)).map(|_| keys.draw(rng)).collect();
        pairs.sort();
        let mut records = Vec::new();
        // Each column's method is chosen by the first of several segments, and then meets other data.
        let kind = rng.below(3);
        for (key, number) in pairs.iter().zip(0_u32..) {
            let value = &match kind {
                0 => Rng(1).bytes(rng.pick([0, 3, 127, 128, 300])),
                1 => (0..rng.below(90) as u32)
                    .flat_map(|n| (100 * number + n).to_le_bytes())
                    .collect(),
                _ => rng.bytes(12),
            };
            extsort_core::pairs::Pair { key, value }.append_to(&mut records);
        }
        let mut stored = vec![0; 2 * records.len() + 100];
        let size = encoder.encode(&records, &mut stored).unwrap();
        stored.truncate(size);
        let mut restored = vec![0; records.len()];
        prefixes::decode(&stored, &mut restored).unwrap();
        assert!(restored == records);

        assert!(prefixes::decode(&stored[..rng.below(stored.len())], &mut restored).is_err());
        for _ in 0..50 {
            let mut garbage = stored.clone();
            garbage[rng.below(stored.len().min(100))] = rng.pick([0, 1, 127, 128, 255]);
            if prefixes::decode(&garbage, &mut restored).is_ok() {
                let sizes = extsort_core::pairs::pairs(&restored).map(|pair| pair.size());
                assert_eq!(sizes.sum::<usize>(), records.len());
            }
        }
    }
}
