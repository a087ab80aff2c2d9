//! Compressed files. Inputs are known by their first bytes, and outputs by their names.

#[cfg(feature = "compression")]
mod blocks;
#[cfg(feature = "compression")]
mod gzip;
#[cfg(feature = "compression")]
mod input;
#[cfg(feature = "zstd")]
mod zstd;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use extsort_core::{Container, Error, Result};

#[cfg(feature = "compression")]
pub use self::input::while_decompressed;

/// How an output is compressed. It parses from its name in any letter case, and displays as it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OutputCodec {
    /// In the blocks of BGZF, which any gzip reads and tabix can index.
    Gzip,
    /// In frames of Zstandard.
    Zstd,
    /// Not at all.
    None,
}

impl OutputCodec {
    /// Every codec.
    pub const ALL: &[Self] = &[Self::Gzip, Self::Zstd, Self::None];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::None => "none",
        }
    }

    pub(crate) fn container(self) -> Result<Option<Arc<dyn Container>>> {
        match self {
            Self::None => Ok(None),
            #[cfg(feature = "compression")]
            Self::Gzip => Ok(Some(blocks::container::<gzip::Bgzf>())),
            #[cfg(not(feature = "compression"))]
            Self::Gzip => refuse!("this build writes no gzip; turn on the feature `compression`"),
            #[cfg(feature = "zstd")]
            Self::Zstd => Ok(Some(blocks::container::<zstd::Frames>())),
            #[cfg(not(feature = "zstd"))]
            Self::Zstd => refuse!("this build writes no zstd; turn on the feature `zstd`"),
        }
    }
}

impl FromStr for OutputCodec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match Self::ALL.iter().find(|codec| codec.name().eq_ignore_ascii_case(text.trim())) {
            Some(&codec) => Ok(codec),
            None => refuse!("{text:?} is not a codec for an output; choose gzip, zstd or none"),
        }
    }
}

impl fmt::Display for OutputCodec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The inputs that are decompressed.
#[derive(Default)]
pub struct Decompressed {
    /// Each with the name of its codec.
    pub inputs: Vec<(PathBuf, &'static str)>,
    /// What their decoders allocate, while one of them is read.
    pub memory: usize,
}

/// Without the codecs, each format refuses a compressed input by its signature.
#[cfg(not(feature = "compression"))]
pub fn while_decompressed<'a, T>(
    sources: &mut [extsort_core::Source<'a>],
    open: impl FnOnce(&mut [extsort_core::Source<'a>]) -> Result<T>,
) -> Result<(T, Decompressed)> {
    Ok((open(sources)?, Decompressed::default()))
}
