//! Sorts the batches of several queries in one budget, and never blocks a worker of tokio. Run it with
//! `cargo run -p extsort-under-tokio`.
//!
//! A push or a pull may wait for the disk, so each batch is handed to a blocking thread. Between batches a
//! sort has no thread of its own.

use std::io;

use extsort::Sorter;
use tokio::sync::mpsc::{Receiver, channel};
use tokio::task::{JoinSet, spawn_blocking};

const QUERIES: u64 = 8;
const BATCHES: u64 = 50;
const BATCH_LEN: u64 = 4096;

/// Sorts what `batches` brings, and returns how many rows came out in order.
async fn sort(sorter: Sorter, mut batches: Receiver<Vec<u64>>) -> io::Result<u64> {
    let mut pusher = spawn_blocking(move || sorter.records::<u64>().start()).await??;
    while let Some(batch) = batches.recv().await {
        pusher = spawn_blocking(move || pusher.push_block(&batch).map(|()| pusher)).await??;
    }
    let mut rows = spawn_blocking(move || pusher.finish().map(IntoIterator::into_iter)).await??;

    let (mut count, mut last) = (0, 0);
    loop {
        // The iterator is dropped on the blocking thread too, since that frees its scratch.
        let pull = move || -> extsort::Result<_> {
            let block = rows.next_block().transpose()?.map(<[u64]>::to_vec);
            Ok(block.map(|block| (block, rows)))
        };
        let Some((block, rest)) = spawn_blocking(pull).await?? else { return Ok(count) };
        assert!(last <= block[0] && block.is_sorted());
        (count, last, rows) = (count + block.len() as u64, block[block.len() - 1], rest);
    }
}

async fn run() -> io::Result<u64> {
    let sorter = Sorter::new().memory(16 << 20).threads(2).shared(QUERIES as usize);
    let mut sorts = JoinSet::new();
    for query in 0..QUERIES {
        let (sender, batches) = channel(2);
        sorts.spawn(sort(sorter.clone(), batches));
        tokio::spawn(async move {
            for batch in 0..BATCHES {
                let row =
                    |n: u64| (query + batch * BATCH_LEN + n).wrapping_mul(0x9E37_79B9_7F4A_7C15);
                sender.send((0..BATCH_LEN).map(row).collect()).await.ok()?;
            }
            Some(())
        });
    }
    sorts.join_all().await.into_iter().sum()
}

fn main() -> io::Result<()> {
    let rows = tokio::runtime::Builder::new_current_thread().build()?.block_on(run())?;
    println!("{QUERIES} queries sorted {rows} rows");
    Ok(())
}

#[test]
fn all_rows_come_out_in_order() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(runtime.block_on(run()).unwrap(), QUERIES * BATCHES * BATCH_LEN);
}
