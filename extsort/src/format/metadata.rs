//! What becomes of inputs that differ in what is around their records.

use std::path::Path;
use std::str::FromStr;

use crate::{Error, Result};

/// What to do with inputs whose headers, trailers, coordinate systems or other units differ. It
/// parses from `same` or `first`, in any letter case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metadata {
    /// Refuse them, since an output has room for only one input's.
    #[default]
    Same,
    /// Keep the first input's, and drop the others'.
    First,
}

impl FromStr for Metadata {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "same" => Ok(Self::Same),
            "first" => Ok(Self::First),
            _ => Err(Error::invalid_option(format!(
                "{text:?} is not a rule for metadata; choose same or first"
            ))),
        }
    }
}

impl Metadata {
    /// Decides on a later input whose `difference` from the first would be lost, such as
    /// `"its header differs from the first input's"`.
    pub fn allow(self, input: &Path, difference: &str) -> Result<()> {
        match self {
            Self::First => Ok(()),
            Self::Same => Err(Error::invalid_input(
                input,
                format!("{difference}; to keep only the first input's, give --metadata first"),
            )),
        }
    }
}
