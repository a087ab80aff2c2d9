//! The jobs by typed-extsort, under the options' memory, threads and temp directory.

use anyhow::Result;
use extsort::codec::{Codec, Encoding};
use extsort::pairs::PairSort;
use extsort::{Error, Sorter};
use extsort_peers::pairs;

use crate::Options;
use crate::digest::Digest;
use crate::records::{Fragment, Record, Records};

pub fn sorter(options: &Options) -> Sorter {
    Sorter::new().memory(options.memory as u64).threads(options.threads).temp_dir(&options.temp_dir)
}

pub fn postings(options: &Options, input: pairs::Reader, digest: &mut Digest) -> Result<()> {
    let sort = sorter(options).pairs().combine(|_, list, more| list.extend_from_slice(more));
    sort_pairs(&sort, input, digest)
}

pub fn tiles(options: &Options, input: pairs::Reader, digest: &mut Digest) -> Result<()> {
    sort_pairs(&sorter(options).pairs(), input, digest)
}

fn sort_pairs(sort: &PairSort, mut input: pairs::Reader, digest: &mut Digest) -> Result<()> {
    let mut pusher = sort.start()?;
    while let Some((key, value)) = input.next_pair()? {
        pusher.push(key, value)?;
    }
    let mut sorted = pusher.finish()?.cursor();
    while let Some((key, value)) = sorted.next()? {
        digest.pair(key, value);
    }
    Ok(())
}

pub fn fragments(options: &Options, input: pairs::Reader, digest: &mut Digest) -> Result<()> {
    let sort = sorter(options)
        .values(|f: &Fragment, key| key.add(&f.chromosome).add(&f.start).add(&f.end));
    let sorted = sort.try_sort_iter(Records::<Fragment>::new(input));
    for fragment in sorted {
        digest.fragment(&fragment?);
    }
    Ok(())
}

pub fn fragments_by_comparator(
    options: &Options,
    input: pairs::Reader,
    digest: &mut Digest,
) -> Result<()> {
    let sort = sorter(options).values_by(Fragment::compare);
    for fragment in sort.try_sort_iter(Records::<Fragment>::new(input)) {
        digest.fragment(&fragment?);
    }
    Ok(())
}

pub fn raw_by_comparator(
    options: &Options,
    input: pairs::Reader,
    digest: &mut Digest,
) -> Result<()> {
    let sort = sorter(options).values_by(Fragment::compare).codec(Raw);
    for fragment in sort.try_sort_iter(Records::<Fragment>::new(input)) {
        digest.fragment(&fragment?);
    }
    Ok(())
}

/// Stores a record as the input does, with the code that `ext-sort` is given too.
struct Raw;

impl<T: Record> Codec<T> for Raw {
    fn encode(&self, record: &T, out: &mut Encoding<'_>) -> extsort::Result<()> {
        record.write(out).map_err(Error::other)
    }

    fn decode(&self, bytes: &[u8]) -> extsort::Result<T> {
        let (key, value) = bytes[pairs::FRAME..].split_at(bytes[0].into());
        T::from_pair(key, value).map_err(Error::other)
    }
}
