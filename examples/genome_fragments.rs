//! Sorts serde values of any length, by a key that borrows from them. Run it with `--features serde`.

use extsort::Sorter;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
struct Fragment {
    chromosome: String,
    start: u32,
    end: u32,
    barcodes: Vec<String>,
}

fn main() -> extsort::Result<()> {
    let fragments = (0..200_000_u32).map(|n| Fragment {
        chromosome: format!("chr{}", 1 + n % 4),
        start: n % 10_000,
        end: n % 10_000 + 50 + n / 100_000,
        barcodes: vec![format!("cell-{n}")],
    });

    // By place, and the longest first. Fragments of one place pool their barcodes.
    let sort = Sorter::new()
        .memory(8 << 20)
        .values(|f: &Fragment, key| key.add(&f.chromosome).add(&f.start).add_desc(&f.end))
        .combine(|first, next| first.barcodes.extend_from_slice(&next.barcodes));
    for fragment in sort.limit(3).sort_iter(fragments) {
        let Fragment { chromosome, start, end, barcodes } = fragment?;
        println!("{chromosome}:{start}-{end} has {} barcodes", barcodes.len());
    }
    Ok(())
}
