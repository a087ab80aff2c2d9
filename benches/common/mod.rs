//! Records and timing that the benchmarks share.

#![allow(dead_code)]

pub mod disk;

use std::time::Instant;

use bytemuck::Zeroable;
use extsort::gensort::{Generator, Record};

pub fn gensort_records(len: usize, ascii: bool) -> Vec<Record> {
    let mut records = vec![Record::zeroed(); len];
    Generator::new().ascii(ascii).fill(0, &mut records);
    records
}

/// Distinct numbers that look random.
pub fn numbers(len: usize) -> Vec<u64> {
    let mix = |n: u64| (n ^ n >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (1..=len as u64).map(|n| mix(mix(mix(n)))).collect()
}

/// Seconds on the clock, and seconds of CPU in all threads of the process.
#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
}

pub fn measure<T>(work: impl FnOnce() -> T) -> (Cost, T) {
    let cpu = || {
        let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    };
    let (start, cpu_before) = (Instant::now(), cpu());
    let outcome = work();
    (Cost { wall: start.elapsed().as_secs_f64(), cpu: cpu() - cpu_before }, outcome)
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
