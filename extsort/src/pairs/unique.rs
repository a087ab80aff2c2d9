//! Keeps one pair of each key.

use super::{Combine, Combiner, Pair};
use crate::Result;

/// The [`Combine`] that keeps one pair of each group, by its place in the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unique {
    /// The earliest.
    First,
    /// The latest.
    Last,
}

impl Combine for Unique {
    fn combiner(&self) -> Box<dyn Combiner> {
        Box::new(Keeper { which: *self, kept: Vec::new() })
    }
}

struct Keeper {
    which: Unique,
    kept: Vec<u8>,
}

impl Combiner for Keeper {
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        self.kept.clear();
        first.append_to(&mut self.kept);
        Ok(())
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        match self.which {
            Unique::First => Ok(()),
            Unique::Last => self.start(next),
        }
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        Ok(Pair::first_in(&self.kept))
    }
}
