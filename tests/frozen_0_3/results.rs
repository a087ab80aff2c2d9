//! Results for many threads, blocks, and many sorts in one program.

use std::io::{self, Write};

use extsort::backend::staged;
use extsort::{Input, Result, Sorter, part_names, printable};

use crate::support::{all, shuffled, sorter};

#[test]
fn a_result_knows_its_length_and_splits() -> Result<()> {
    let sort = sorter().records::<u32>();
    let pushed = || {
        let mut pusher = sort.start()?;
        pusher.push_block(&shuffled().collect::<Vec<_>>())?;
        pusher.finish()
    };
    assert_eq!(pushed()?.known_len(), Some(5000));
    let parts = pushed()?.split_at([1000, 4000])?;
    assert!(parts.into_iter().map(Iterator::count).eq([1000, 3000, 1000]));
    let parts = pushed()?.split_evenly(4)?;
    assert_eq!(parts.len(), 4);
    assert!(parts.into_iter().flatten().map(Result::unwrap).eq(0..5000));
    Ok(())
}

#[test]
fn a_result_comes_in_blocks_or_in_parts() -> Result<()> {
    let sort = sorter().records::<u32>();
    let (mut records, mut found) = (sort.sort_iter(shuffled()).into_iter(), Vec::new());
    while let Some(block) = records.next_block() {
        found.extend_from_slice(block?);
    }
    assert!(found.into_iter().eq(0..5000));
    assert_eq!(records.into_report().map(|report| report.records), Some(5000));

    let mut firsts = Vec::new();
    sort.sort_iter(shuffled()).write_parts_with("parts", 2, |part| {
        firsts.push(part.first_key);
        Ok(())
    })?;
    assert_eq!(firsts, [Some(0), Some(2500)]);
    Ok(())
}

#[test]
fn a_scan_keeps_the_order_of_its_input() -> Result<()> {
    let scan = Sorter::new().records::<u8>().scan([Input::reader("in", &b"cab"[..])])?;
    assert_eq!(scan.layout().record_size(), 1);
    let mut found = Vec::new();
    scan.for_each_block(|block| {
        found.extend_from_slice(block);
        Ok(())
    })?;
    assert_eq!(found, b"cab");
    Ok(())
}

/// What a signal handler calls. They would stop the outputs of the other tests, so they only compile.
const _: [fn(); 2] = [staged::abandon, staged::remove_all];

#[test]
fn sorts_share_a_budget_and_move_between_threads() -> io::Result<()> {
    let sort = Sorter::new().memory(64 << 20).shared(2).records::<u32>();
    let (pusher, other) = (sort.start()?, sort.start()?);
    let mut lane = pusher.owned_lane();
    std::thread::spawn(move || shuffled().try_for_each(|n| lane.push(n))).join().unwrap()?;
    let sorted = pusher.finish()?;
    assert!(std::thread::spawn(|| all(sorted)).join().unwrap()?.into_iter().eq(0..5000));
    assert!(all(other.finish()?)?.is_empty());
    Ok(())
}

#[test]
fn an_output_of_one_s_own_appears_at_its_commit() -> io::Result<()> {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let path = dir.path().join("out");
    let mut output = Sorter::new().create_output(&path)?;
    output.write_all(b"bytes")?;
    assert!(!path.exists());
    output.commit()?;
    assert_eq!(std::fs::read(path)?, b"bytes");
    assert_eq!(part_names(2)?, ["part-00000", "part-00001"]);
    assert!(!printable("\x1b[2J").contains('\x1b'));
    Ok(())
}
