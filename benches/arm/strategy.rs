//! The leaf's sorting networks. It stands where the strategies' own `mod.rs` does.

#[path = "../../extsort/src/strategy/cpu.rs"]
mod cpu;
#[path = "../../extsort/src/strategy/leaf/neon.rs"]
mod neon;
#[path = "../../extsort/src/strategy/leaf/network.rs"]
mod network;

use std::hint::black_box;

/// The fullest cell of random values, which takes two rounds.
const FULLEST: usize = 8;

pub fn leaf() {
    for (path, vectors) in ["portable", "neon"].into_iter().zip(cpu::Supported::all()) {
        let mut values = vec![1; 1024];
        let mut sort = || network::sort_cells(vectors, &mut values, black_box(FULLEST));
        crate::traced("Leaf: the networks on 1,024 values", path, &mut sort);
    }
}
