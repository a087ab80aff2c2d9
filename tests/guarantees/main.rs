//! The promises of `docs/guarantees.md`, under faults, panics and tight resources.
//!
//! A test runs on every real backend of the build, so use `--all-features`.

mod any_length;
mod damage;
mod faults;
mod keys;
mod manual;
mod one_answer;
mod paths;
mod pools;
mod room;
mod stopping;
mod support;

// These read `/proc`, or need a call that only Linux has.
#[cfg(target_os = "linux")]
mod disk;
#[cfg(target_os = "linux")]
mod leaks;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(target_os = "linux")]
mod page_cache;
