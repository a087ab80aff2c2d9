//! Records that come from outside: how they are read, decoded and checked.
//!
//! ```text
//! fixed-width records   reader ------------------------------> validate
//! records that vary     reader -> cut, on one thread -> decode, on all
//! ```

mod batches;
mod decode;
mod reader;
mod stream;
mod stretches;
mod verify;

pub(super) use self::batches::{BatchReader, PairInput};
pub(super) use decode::{Decoding, PairReader, Portion};
pub(super) use reader::InputReader;
pub(super) use stream::StreamReader;
pub(super) use verify::{OrderCheck, OrderCounter, validate};
