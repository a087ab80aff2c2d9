//! A program that uses what is new in release 0.3.0.
//!
//! Every later release must compile and pass it as it is: never edit this folder. It pins results,
//! names and types. It pins no count of runs, passes or bytes, no wording, and no refusal of what a
//! later release could serve.

#![cfg(all(feature = "arrow", feature = "msgpack"))]
#![allow(deprecated, reason = "a later release may discourage what it still supports")]

mod extensions;
mod file_formats;
mod results;
mod sorted_files;
mod support;
mod tables;
mod values;
