//! A program that uses what is new in release 0.2.0.
//!
//! Every later release must compile and pass it as it is: never edit this folder. It pins results,
//! names and types. It pins no count of runs, passes or bytes, no wording, and no refusal of what a
//! later release could serve.

#![cfg(feature = "serde")]
#![allow(deprecated, reason = "a later release may discourage what it still supports")]

mod extensions;
mod formats;
mod pairs;
mod resources;
mod support;
mod values;
