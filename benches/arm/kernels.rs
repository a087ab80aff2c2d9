//! Runs each kernel once between two calls of [`mark`], and prints its name. `model.py` traces that.
//!
//! The kernels are private to the engine, so this compiles their files again. It stands where the
//! codec's own `mod.rs` does.

#![allow(dead_code, unused_imports, unused_macros, reason = "it uses a part of each file")]

#[path = "../../extsort/src/pipeline/run/codec/planes/block.rs"]
mod block;
#[path = "../../extsort/src/pipeline/run/codec/planes/decoder.rs"]
mod decoder;
#[path = "../../extsort/src/pipeline/run/codec/planes/encoder.rs"]
mod encoder;
#[path = "../../extsort/src/pipeline/run/codec/planes/header.rs"]
mod header;
#[path = "../../extsort/src/pipeline/run/codec/planes/kernels/mod.rs"]
mod kernels;
#[path = "../../extsort/src/pipeline/run/codec/planes/stats.rs"]
mod stats;
mod strategy;
#[path = "../../extsort/src/pipeline/run/codec/planes/survey.rs"]
mod survey;
#[path = "../../extsort/src/pipeline/run/codec/planes/transform.rs"]
mod transform;

use std::hint::black_box;

use block::{BLOCK, GROUP, LANE_BYTES, STRIP_LANES, StripPlace};
use kernels::{Baseline, Kernels, Portable};

/// The size of gensort's records.
const RECORD_SIZE: usize = 100;

#[derive(Debug)]
struct Malformed;

#[unsafe(no_mangle)]
#[inline(never)]
fn mark() {
    black_box(RECORD_SIZE);
}

fn traced(kernel: &str, path: &str, work: &mut dyn FnMut()) {
    println!("{kernel}\t{path}");
    let work = black_box(work);
    mark();
    work();
    mark();
}

fn codec(path: &str, kernels: impl Kernels) {
    let mut block = vec![1; BLOCK * RECORD_SIZE];
    let (strip, planes) = (&mut [[1; BLOCK]; STRIP_LANES], &mut [[1; BLOCK]; LANE_BYTES]);
    let place = black_box(StripPlace { stride: RECORD_SIZE, start: 0 });
    let (count, groups) = black_box((BLOCK, BLOCK / GROUP));
    traced("Codec: gather a strip", path, &mut || kernels.gather(&block, place, count, strip));
    traced("Codec: scatter a strip", path, &mut || {
        kernels.scatter(strip, count, place, &mut block)
    });
    traced("Codec: a lane to planes", path, &mut || kernels.to_planes(&strip[0], groups, planes));
    traced("Codec: planes to a lane", path, &mut || kernels.to_lane(planes, groups, &mut strip[0]));
}

fn main() {
    strategy::leaf();
    codec("portable", Portable);
    codec("neon", Baseline);
}
