//! Counts clicks along the links of a graph, and finds the page with the most visits.
//!
//! Edges are pushed as they come, equal ones are combined, and the result is read in a loop.

use bytemuck::{Pod, Zeroable};
use extsort::Sorter;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Edge {
    from: u32,
    to: u32,
    clicks: u64,
}

fn main() -> extsort::Result<()> {
    let mut edges = Sorter::new()
        .memory(8 << 20)
        .by_key(|edge: &Edge| (edge.to, edge.from))
        .combine(|total, edge| total.clicks += edge.clicks)
        .start()?;
    for click in 0..2_000_000u32 {
        edges.push(Edge { from: click % 100, to: (click / 100 % 10_000).isqrt(), clicks: 1 })?;
    }

    // The links to one page arrive together, so one running total is enough.
    let (mut links, mut clicks) = (0, 0);
    let (mut page, mut visits, mut busiest) = (0, 0, (0, 0));
    for edge in edges.finish()? {
        let edge = edge?;
        if edge.to != page {
            (page, visits) = (edge.to, 0);
        }
        visits += edge.clicks;
        busiest = busiest.max((visits, page));
        (links, clicks) = (links + 1, clicks + edge.clicks);
    }
    println!("{clicks} clicks along {links} links");
    println!("page {} had the most visits: {}", busiest.1, busiest.0);
    Ok(())
}
