//! Whether scratch is compressed.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// Whether scratch is compressed. It never changes the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compress {
    /// Wherever that saves an eighth or more. The data decides, never the time that it takes.
    #[default]
    Auto,
    /// Never. The size of scratch is then known in advance, so the check of free space covers it.
    None,
}

impl Compress {
    /// Every choice.
    pub const ALL: &[Self] = &[Self::Auto, Self::None];

    /// `auto` or `none`, which [`parse`](str::parse) reads back.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::None => "none",
        }
    }
}

impl fmt::Display for Compress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Compress {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().copied().find(|choice| choice.name() == name);
        found.ok_or_else(|| {
            Error::invalid_option(format!("compress is `auto` or `none`, not `{name}`"))
        })
    }
}
