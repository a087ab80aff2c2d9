//! Sorted files, and those that the release wrote.

use extsort::sorted_file::{FileCursor, SortedFile, SortedInput};
use extsort::{KeyPart, Result};
use serde::{Deserialize, Serialize};

use crate::support::{all, sorter};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen_0_3/stored");

type Owned = (Vec<u8>, Vec<u8>);

/// What `stored/pairs` holds: three blocks and an index.
fn pairs() -> impl Iterator<Item = Owned> {
    (0..1500_usize).map(|n| (format!("key {:04}", n / 2).into(), vec![n as u8; n % 29]))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, KeyPart, Serialize, Deserialize)]
struct Town {
    name: String,
    height: Option<i32>,
    codes: Vec<u16>,
}

/// What `stored/by-key` holds, and in reverse `stored/by-ord`.
fn towns() -> Vec<Town> {
    let town = |name: &str, height| Town { name: name.into(), height, codes: vec![1, 300] };
    vec![town("Baku", None), town("Baku", Some(-28)), town("Zürich", Some(408))]
}

fn read(mut cursor: FileCursor) -> Result<Vec<Owned>> {
    let mut pairs = Vec::new();
    while let Some((key, value)) = cursor.next()? {
        pairs.push((key.into(), value.into()));
    }
    Ok(pairs)
}

#[test]
fn stored_pairs_open() -> Result<()> {
    let file = SortedFile::open(format!("{STORED}/pairs"))?;
    assert_eq!(file.len(), 1500);
    assert!(read(file.cursor())?.into_iter().eq(pairs()));
    assert!(read(file.range("key 0500".."key 0502"))?.into_iter().eq(pairs().skip(1000).take(4)));
    Ok(())
}

#[test]
fn stored_values_open_and_merge_with_new_ones() -> Result<()> {
    let [first, second, third] = towns().try_into().unwrap();
    let by_key = sorter().values(|town: &Town, key| key.add(town));
    let file = SortedFile::open(format!("{STORED}/by-key"))?;
    let found: Result<Vec<_>> = by_key.read_sorted(&file, second.clone()..)?.collect();
    assert_eq!(found?, [second.clone(), third.clone()]);
    let merged = all(by_key.merge_sorted([file.into(), SortedInput::iter([second.clone()])]))?;
    assert_eq!(merged, [first.clone(), second.clone(), second.clone(), third.clone()]);

    let file = SortedFile::open(format!("{STORED}/by-ord"))?;
    assert_eq!(all(sorter().ord::<Town>().reverse().merge_sorted([file]))?, [third, second, first]);
    Ok(())
}

#[test]
fn files_are_written_and_merged() -> Result<()> {
    let sorter = sorter();
    let mut writer = sorter.create_sorted_file("first")?;
    pairs().take(700).try_for_each(|(key, value)| writer.push(key, value))?;
    let first = writer.commit()?;
    let second = sorter.pairs().sort_iter(pairs().skip(700)).write_sorted_file("second")?;
    sorter.pairs().merge_sorted([second, first]).write_sorted_file("both")?;
    assert!(read(sorter.open_sorted_file("both")?.cursor())?.into_iter().eq(pairs()));
    Ok(())
}
