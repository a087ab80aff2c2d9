//! A program written against release 0.1.0, and files that this release wrote or read.
//!
//! Every later release must compile and pass it as it is: never edit this folder. It pins results,
//! names and types. It pins no count of runs, passes or bytes, no wording, and no refusal of what a
//! later release could serve.

#![cfg(all(target_os = "linux", feature = "bypass", feature = "glommio", feature = "serde"))]
#![allow(deprecated, reason = "a later release may discourage what it still supports")]

mod backends;
mod errors;
mod extensions;
mod formats;
mod records;
mod sorting;
mod stored;
mod support;
