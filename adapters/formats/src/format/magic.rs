//! Knows files by their first bytes, so that none is sorted as something that it is not.
//!
//! Every signature here fixes at least 32 bits, so random records all but never match one.

use extsort_core::{Error, Result, Source};

use super::FormatKind;

pub const NPY: &[u8] = b"\x93NUMPY";
pub const LAS: &[u8] = b"LASF";
pub const FITS: &[u8] = b"SIMPLE  =";

const LAS_VERSION_AT: usize = 24;

/// Enough for the longest signature.
const SIGNATURE_SIZE: u64 = 96;

/// What the start of a file says that it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Signature {
    /// A format that describes its own records.
    Described(FormatKind),
    /// The compressor's name, and the command that writes the contents to a pipe.
    Compressed(&'static str, &'static str),
    /// The archiver's name, with its article.
    Archive(&'static str),
}

impl Signature {
    pub fn of(source: &mut Source<'_>) -> Result<Option<Self>> {
        Ok(Self::in_start(&source.peek(0..SIGNATURE_SIZE)?))
    }

    /// The signature of a file that starts with these bytes: [`SIGNATURE_SIZE`] or more, if it has them.
    pub fn in_start(start: &[u8]) -> Option<Self> {
        Some(match *start {
            _ if start.starts_with(NPY) => Self::Described(FormatKind::Npy),
            // Text may start with these letters, but has no version 1 as a byte.
            _ if start.starts_with(LAS) && start.get(LAS_VERSION_AT) == Some(&1) => {
                Self::Described(FormatKind::Las)
            }
            // A listing of a header has a line end within its first card, or right after it.
            _ if start.starts_with(FITS) && start.len() > 80 && !start.contains(&b'\n') => {
                Self::Described(FormatKind::Fits)
            }
            // After the method come flags whose top bits are reserved, a time, and a level.
            [0x1F, 0x8B, 8, 0..0x20, ..] if matches!(start.get(8), None | Some(0 | 2 | 4)) => {
                Self::Compressed("gzip", "zcat")
            }
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Compressed("xz", "xzcat"),
            // The second is the skippable frame that pzstd starts with.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50, 0x2A, 0x4D, 0x18, 4, 0, 0, 0, ..] => {
                Self::Compressed("zstd", "zstdcat")
            }
            [0x04, 0x22, 0x4D, 0x18, 0x40..0x80, ..] => Self::Compressed("lz4", "lz4cat"),
            [b'B', b'Z', b'h', b'1'..=b'9', ref block @ ..]
                if block.starts_with(b"1AY&SY") || block.starts_with(b"\x17rE8P\x90") =>
            {
                Self::Compressed("bzip2", "bzcat")
            }
            [b'L', b'Z', b'I', b'P', 1, ..] => Self::Compressed("lzip", "lzip -dc"),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Archive("an .npz or zip"),
            [b'7', b'z', 0xBC, 0xAF, 0x27, 0x1C, ..] => Self::Archive("a 7z"),
            _ => return None,
        })
    }

    /// The error for a source that has this signature. `advice` is for a described format.
    pub fn refusal(self, source: &Source<'_>, advice: &str) -> Error {
        let cause = match self {
            Self::Described(kind) => {
                format!("it is {}, which describes itself; {advice}", kind.a_file())
            }
            Self::Compressed(name, command) => {
                format!("it is compressed with {name}; decompress it, or pipe it through {command}")
            }
            Self::Archive(name) => {
                format!("it is {name} archive; unpack it, and sort one of its files")
            }
        };
        Error::invalid_input(source.name(), cause)
    }
}

/// Refuses a source that has any signature. `advice` is for a described format.
pub fn refuse_any(source: &mut Source<'_>, advice: &str) -> Result<()> {
    match Signature::of(source)? {
        Some(signature) => Err(signature.refusal(source, advice)),
        None => Ok(()),
    }
}
