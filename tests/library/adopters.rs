//! Jobs of the kinds that programs sort on disk, each against a sort in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use extsort::backend::Memory;
use extsort::codec::{Codec, Encoding};
use extsort::formats::FileFormat;
use extsort::records::Pushable;
use extsort::sorted_file::SortedInput;
use extsort::{Error, Result, Sorted, Sorter};
use serde::{Deserialize, Serialize};

use crate::sorted_files::drain;
use crate::support::{chunks_of, disk_with, sorter};

const COUNT: u32 = 40_000;

fn spilling(disk: &Memory) -> Sorter {
    sorter(disk).memory(16 << 20).tuning(chunks_of(600_000))
}

fn numbers() -> impl Iterator<Item = u32> + Clone {
    (0..COUNT).map(|n| n.wrapping_mul(0x9E37_79B9) >> 12)
}

fn all<R: Pushable>(sorted: Sorted<'_, R>) -> Vec<R::Item> {
    sorted.into_iter().collect::<Result<_>>().unwrap()
}

fn in_order<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Interval {
    chromosome: String,
    start: u32,
}

fn intervals() -> impl Iterator<Item = Interval> + Clone {
    numbers().map(|n| Interval { chromosome: format!("chr{}", n % 23), start: n / 64 })
}

/// A line of text, and a count of how often one is read.
#[derive(Default)]
struct Text(Arc<AtomicUsize>);

impl Codec<Interval> for Text {
    fn encode(
        &self,
        Interval { chromosome, start }: &Interval,
        out: &mut Encoding<'_>,
    ) -> Result<()> {
        std::io::Write::write_fmt(out, format_args!("{chromosome} {start}")).map_err(Error::other)
    }

    fn decode(&self, bytes: &[u8]) -> Result<Interval> {
        self.0.fetch_add(1, Relaxed);
        let (chromosome, start) = str::from_utf8(bytes).unwrap().split_once(' ').unwrap();
        Ok(Interval { chromosome: chromosome.into(), start: start.parse().map_err(Error::other)? })
    }
}

#[test]
fn barcodes_of_one_width() {
    let barcodes = numbers().map(|n| [n % 999, n, 1, 0, 0, 0]);
    assert!(
        all(spilling(&Memory::new()).records::<[u32; 6]>().sort_iter(barcodes.clone()))
            == in_order(barcodes)
    );
}

#[test]
fn lines_and_rows_of_csv() {
    let lines = numbers().map(|n| format!("{n},x\n"));
    let disk = disk_with(lines.clone().collect::<String>());
    assert!(
        all(spilling(&disk).format(FileFormat::new()).sort(["in"])).concat()
            == in_order(lines).concat().as_bytes()
    );
    let rows = all(spilling(&disk).format(FileFormat::new().header(0).key("#0")).sort(["in"]));
    assert!(
        rows.into_iter().eq(in_order(numbers()).iter().map(|n| format!("{n},x\n").into_bytes()))
    );
}

#[test]
fn triples_without_duplicates() {
    let triples = numbers().map(|n| (format!("s{}", n % 50), n % 7, vec![n % 3; n as usize % 4]));
    let sort =
        spilling(&Memory::new()).values(|triple: &(String, u32, Vec<u32>), key| key.add(triple));
    assert!(
        all(sort.unique().sort_iter(triples.clone())).into_iter().eq(BTreeSet::from_iter(triples))
    );
}

#[test]
fn any_type_that_is_ord() {
    let sort = spilling(&Memory::new()).ord::<Interval>();
    assert!(all(sort.sort_iter(intervals())) == in_order(intervals()));
    assert!(all(sort.reverse().sort_iter(intervals())).into_iter().rev().eq(in_order(intervals())));
}

#[test]
fn intervals_in_a_codec_of_their_own_are_decoded_only_a_few_times() {
    let codec = Text::default();
    let decoded = codec.0.clone();
    let sort =
        spilling(&Memory::new()).values_by(|a: &Interval, b| a.start.cmp(&b.start)).codec(codec);
    let sorted = sort.sort_iter(intervals()).into_iter();
    assert_eq!(sorted.known_len(), Some(COUNT.into()));
    let mut model: Vec<_> = intervals().collect();
    model.sort_by_key(|interval| interval.start);
    assert!(sorted.map(Result::unwrap).eq(model));
    assert!(decoded.load(Relaxed) <= 7 * COUNT as usize, "{decoded:?}");
}

#[test]
fn alignments_from_sorted_inputs() {
    let disk = Memory::new();
    let by_key = spilling(&disk).values(|i: &Interval, key| key.add(&i.chromosome).add(&i.start));
    for sort in [by_key, spilling(&disk).ord()] {
        let file = sort.sort_iter(intervals().take(25_000)).write_sorted_file("first").unwrap();
        let rest = SortedInput::iter(in_order(intervals().skip(25_000)));
        let both = sort.merge_sorted([file.into(), rest]).write_sorted_file("both").unwrap();
        let model = in_order(intervals());
        let range = model[3000].clone()..model[9000].clone();
        let found = sort.read_sorted(&both, range.clone()).unwrap().map(Result::unwrap);
        assert!(found.eq(model.iter().filter(|interval| range.contains(interval)).cloned()));
        assert!(sort.read_sorted(&both, ..).unwrap().map(Result::unwrap).eq(model));
    }
}

#[test]
fn edges_of_a_graph_by_ranges_of_nodes() {
    let edges = numbers().map(|n| [u64::from(n % 400), u64::from(n)]);
    let sorted = spilling(&Memory::new()).records::<[u64; 2]>().sort_iter(edges.clone());
    for (part, nodes) in
        sorted.split_at([[100, 0], [350, 0]]).unwrap().into_iter().zip([0..100, 100..350, 350..400])
    {
        assert!(
            part.map(Result::unwrap)
                .eq(in_order(edges.clone().filter(|edge| nodes.contains(&edge[0]))))
        );
    }
}

#[test]
fn a_search_index_whose_lists_are_not_decoded_for_each_value() {
    let (disk, seen) = (Memory::new(), Arc::new(AtomicUsize::new(0)));
    let counter = seen.clone();
    let sort = spilling(&disk).pairs().combine_all(move |_, lists| {
        counter.fetch_add(lists.iter().map(|list| list.len()).sum(), Relaxed);
        Ok::<_, Error>(lists.concat())
    });
    let postings = numbers().map(|n| (format!("word{}", n % 5).into_bytes(), n.to_le_bytes()));
    let files = [0, 1].map(|half| {
        sort.sort_iter(postings.clone().skip(half * 20_000).take(20_000))
            .write_sorted_file(half.to_string())
            .unwrap()
    });
    let mut model = BTreeMap::<_, Vec<_>>::new();
    postings.for_each(|(word, document)| model.entry(word).or_default().extend(document));
    assert!(drain(sort.merge_sorted(files).cursor()).unwrap().into_iter().eq(model));
    assert!(seen.load(Relaxed) <= 4 * 4 * COUNT as usize, "{seen:?}");

    let lists = spilling(&disk).values(|(word, _): &(u32, Vec<u32>), key| key.add(word));
    let join = |group: Vec<(u32, Vec<u32>)>| {
        Ok::<_, Error>((group[0].0, group.into_iter().flat_map(|(_, list)| list).collect()))
    };
    let joined = all(lists.combine_all(join).sort_iter(numbers().map(|n| (n % 2, vec![n]))));
    assert!(joined[1].1.iter().copied().eq(numbers().filter(|n| n % 2 == 1)));
}

#[test]
fn batches_of_many_queries_in_one_budget() {
    let shared = sorter(&Memory::new()).memory(24 << 20).shared(12);
    std::thread::scope(|scope| {
        for query in 0..12 {
            let sort = shared.records::<[u32; 16]>();
            let rows = numbers().map(move |n| [n ^ query; 16]);
            scope.spawn(move || assert!(all(sort.sort_iter(rows.clone())) == in_order(rows)));
        }
    });
}
