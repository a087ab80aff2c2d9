//! The library through its public API, against the standard library's stable sort.
//!
//! A property runs each of its seeded cases twice: once in memory, and once through tiny runs.

#[cfg(feature = "serde")]
mod adopters;
mod blocks;
mod buckets;
mod bytes_written;
mod combine_keys;
mod control;
mod decoders;
mod examples;
mod failure_cases;
mod fields;
mod gather;
mod gensort;
mod guest;
mod inputs;
mod lines;
#[cfg(feature = "serde")]
mod lossy_serde;
mod merge;
mod operations;
mod order;
mod outputs;
mod pairs;
mod records;
mod rows;
mod same_bytes;
mod search;
#[cfg(feature = "serde")]
mod slots;
mod small_budgets;
mod sorted_files;
mod splits;
mod structure;
mod support;
#[cfg(feature = "serde")]
mod values;
