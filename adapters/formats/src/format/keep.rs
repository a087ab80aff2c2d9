//! Which record stands for its key.

use std::str::FromStr;

use extsort_core::{Accumulator, Error, Fold, Result};

/// Which of the records with equal keys is kept, in the order of the input. It parses from `first`
/// or `last`, in any letter case.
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
            _ => refuse!("{text:?} is not a record to keep; choose first or last"),
        }
    }
}

/// The fold that keeps that record, and sums nothing.
pub struct KeepOne(pub Keep);

impl Fold for KeepOne {
    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(Self(self.0))
    }

    fn is_associative(&self) -> bool {
        true
    }
}

impl Accumulator for KeepOne {
    fn add(&mut self, first: &mut [u8], next: &[u8]) -> Result<()> {
        if self.0 == Keep::Last {
            first.copy_from_slice(next);
        }
        Ok(())
    }
}
