//! Records that come from outside: how they are read, and how they are checked.

mod pieces;
mod reader;
mod text;
mod verify;

pub(super) use reader::InputReader;
pub(super) use text::{Feed, TextReader};
pub(super) use verify::{OrderCheck, Tally, validate};
