//! Sorts a file of trades by symbol, latest first, and then looks up one symbol.

use std::cmp::Reverse;
use std::error::Error;

use bytemuck::{Pod, Zeroable};
use extsort::{FixedKey, Input, Sorter};

#[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
#[repr(C)]
struct Trade {
    #[key]
    symbol: [u8; 8],
    #[key(desc)]
    time: i64,
    price: f64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let dir = tempfile::tempdir()?;
    let (input, sorted) = (dir.path().join("trades.bin"), dir.path().join("sorted.bin"));
    let symbols = [*b"ZINC    ", *b"ACME    ", *b"MOTH    ", *b"BOLT    "];
    let trade = |time| Trade {
        symbol: symbols[time as usize % symbols.len()],
        time,
        price: 100.0 + (time as f64 / 1e4).sin(),
    };
    let trades: Vec<_> = (0..1_000_000).map(trade).collect();
    std::fs::write(&input, bytemuck::cast_slice(&trades))?;

    // The file has 24 MB, so this budget makes it spill.
    let sort = Sorter::new().memory(8 << 20).records::<Trade>();
    println!("{}\n", sort.sort_file(&input, &sorted)?);

    let acme = |time| (*b"ACME    ", Reverse(time));
    let found = sort.lookup(&sorted, acme(i64::MAX)..=acme(i64::MIN))?;
    println!("the latest of {} ACME trades:", found.end - found.start);
    // A merge of one input reads it in order.
    for trade in sort.limit(3).merge([Input::file(&sorted).range(found)]) {
        let Trade { time, price, .. } = trade?;
        println!("  {price:.4} at {time}");
    }
    Ok(())
}
