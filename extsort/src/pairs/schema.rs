//! What the engine is told about records of any length: their order, their fold, and their files.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Form, Pair};
use crate::Result;

/// An order on keys.
pub type Comparator = Arc<dyn Fn(&[u8], &[u8]) -> Ordering + Send + Sync>;

/// A kind of pairs.
#[derive(Clone, Default)]
pub struct PairSchema {
    /// The order of the keys, if it is not that of their bytes.
    pub comparator: Option<Comparator>,
    /// The most bytes that a pair has beyond its header and the record that it stands for, such as
    /// a key that was made from the record. `None` allows as many as the record may have.
    pub extra_size: Option<usize>,
    /// How files hold the records. Without one they can only be pushed, and taken as blocks.
    pub framer: Option<Arc<dyn Framer>>,
}

/// Finds records of varying length in a file, such as lines, and turns them into pairs and back.
pub trait Framer: Send + Sync {
    /// The size of the first record in `text`, if it ends there. `text` may start inside a record.
    fn first_size(&self, text: &[u8]) -> Option<usize>;

    /// Writes pairs for the first records of `text` to `out`, for as long as they are whole and fit,
    /// but no more than `most`. If `is_last`, the input ends with `text`, and so does its last record.
    ///
    /// `first` is the number of the first record in its input, from 0. The message of an error
    /// names the record and the cause; the engine adds the file.
    fn frame(
        &self,
        text: &[u8],
        is_last: bool,
        first: u64,
        out: &mut [u8],
        most: u64,
    ) -> Result<Framed, String>;

    /// What a file has of each pair.
    fn form(&self) -> Form;

    /// The framer whose order a reversed sort turns round, if that is not this one. See
    /// [`Layout::for_reverse`](crate::Layout::for_reverse).
    fn for_reverse(&self) -> Option<Arc<dyn Framer>> {
        None
    }
}

/// What [`Framer::frame`] did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Framed {
    /// The records that it took.
    pub records: u64,
    /// Their size in the text.
    pub text_size: usize,
    /// The size of their pairs.
    pub pairs_size: usize,
    /// The size of the next pair, if that is whole but found no room. Otherwise 0.
    pub next_size: usize,
}

/// Turns each group of pairs with equal keys into one. It must be associative, and leave the key
/// equal. A group of one pair is passed through without a call.
pub trait Combine: Send + Sync {
    /// State for combining one group after another on one thread.
    fn combiner(&self) -> Box<dyn Combiner>;
}

/// Combines one group at a time.
pub trait Combiner: Send {
    /// Begins a group, and forgets any earlier one.
    fn start(&mut self, first: Pair<'_>) -> Result<()>;

    /// Takes in the group's next pair.
    fn add(&mut self, next: Pair<'_>) -> Result<()>;

    /// What the group has become.
    fn finish(&mut self) -> Result<Pair<'_>>;
}
