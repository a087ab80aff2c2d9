//! The fold that keeps one record of each key.

use std::str::FromStr;

use crate::pairs::{Combine, Combiner, Pair};
use crate::{Accumulator, Error, Fold, Result};

/// Which of the records with equal keys is kept, in the order of the input. It parses from `first`
/// or `last`, in any letter case.
///
/// It is the fold that does so, for fixed-width records and for pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Keep {
    /// The earliest.
    First,
    /// The latest.
    Last,
}

impl FromStr for Keep {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "first" => Ok(Self::First),
            "last" => Ok(Self::Last),
            _ => Err(Error::invalid_option(format!(
                "{text:?} is not a record to keep; choose first or last"
            ))),
        }
    }
}

impl Fold for Keep {
    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(KeepRecord(*self))
    }

    fn is_associative(&self) -> bool {
        true
    }
}

struct KeepRecord(Keep);

impl Accumulator for KeepRecord {
    fn add(&mut self, first: &mut [u8], next: &[u8]) -> Result<()> {
        match self.0 {
            Keep::First => {}
            Keep::Last => first.copy_from_slice(next),
        }
        Ok(())
    }
}

impl Combine for Keep {
    fn combiner(&self) -> Box<dyn Combiner> {
        Box::new(KeepPair { which: *self, kept: Vec::new() })
    }

    fn keeps_one(&self) -> bool {
        true
    }
}

struct KeepPair {
    which: Keep,
    kept: Vec<u8>,
}

impl Combiner for KeepPair {
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        self.kept.clear();
        first.append_to(&mut self.kept);
        Ok(())
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        match self.which {
            Keep::First => Ok(()),
            Keep::Last => self.start(next),
        }
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        Ok(Pair::first_in(&self.kept))
    }
}
