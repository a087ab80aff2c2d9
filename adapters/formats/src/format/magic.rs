//! Knows files by their first bytes, so that none is sorted as something that it is not.
//!
//! Every signature that counts against raw records fixes at least 32 bits, so random records all but never match one.

use std::path::Path;

use extsort_core::{Error, Result, Source};

use super::FormatKind;
use crate::text::encoding::is_binary;

pub const NPY: &[u8] = b"\x93NUMPY";
pub const LAS: &[u8] = b"LASF";
/// A page and the footer both start with a Thrift field of type i32.
const PARQUET: &[u8] = b"PAR1\x15";
const ARROW: &[u8] = b"ARROW1\0\0";
pub const FITS: &[u8] = b"SIMPLE  =";

const LAS_VERSION_AT: usize = 24;

const FITS_CARD_SIZE: usize = 80;

/// Enough for the signature that ends last, which is tar's.
const SIGNATURE_SIZE: u64 = 264;

/// Binary files that no format reads: the offset of the signature, the signature, and their name.
const FOREIGN: &[(usize, &[u8], &str)] = &[
    (0, b"Obj\x01", "an Avro file"),
    (0, b"\x89HDF\r\n\x1A\n", "an HDF5 file"),
    (0, b"CDF\x01", "a netCDF file"),
    (0, b"CDF\x02", "a netCDF file"),
    (0, b"CDF\x05", "a netCDF file"),
    (0, b"SQLite format 3\0", "an SQLite database"),
    (0, b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", "an .xls or other Office file"),
    (0, b"\x89PNG\r\n\x1A\n", "a PNG image"),
    (0, b"\xFF\xD8\xFF\xE0", "a JPEG image"),
    (0, b"\xFF\xD8\xFF\xE1", "a JPEG image"),
    (0, b"\x7FELF", "an ELF program"),
];

/// Signatures that a raw record may well start with, or a line. They count only against text, and
/// only in a file that also has bytes which text does not.
const FOREIGN_TO_TEXT: &[(usize, &[u8], &str)] = &[
    (0, b"PAR1", "a Parquet file"),
    (0, b"PARE", "an encrypted Parquet file"),
    (0, b"FEA1", "a Feather file"),
    (0, b"ORC", "an ORC file"),
    (8, b"DUCK", "a DuckDB database"),
    (0, b"GIF8", "a GIF image"),
    (0, b"II*\0", "a TIFF image"),
    (0, b"MM\0*", "a TIFF image"),
];

/// Those bytes follow the signature within so many.
const BINARY_REACH: usize = 32;

const TAR_SIGNATURE_AT: usize = 257;

/// What the start of a file says that it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Signature {
    /// A format that describes its own records.
    Described(FormatKind),
    /// The compressor's name, and the command that writes the contents to a pipe.
    Compressed(&'static str, &'static str),
    /// The archiver's name, with its article.
    Archive(&'static str),
    /// Any other binary file's name, with its article.
    Foreign(&'static str),
}

impl Signature {
    pub fn of(source: &mut Source<'_>) -> Result<Option<Self>> {
        Ok(Self::in_start(&source.peek(0..SIGNATURE_SIZE)?))
    }

    /// The signature of a file that starts with these bytes: [`SIGNATURE_SIZE`] or more, if it has them.
    fn in_start(start: &[u8]) -> Option<Self> {
        Some(match *start {
            _ if start.starts_with(NPY) => Self::Described(FormatKind::Npy),
            // Text may start with these letters, but has no version 1 as a byte.
            _ if start.starts_with(LAS) && start.get(LAS_VERSION_AT) == Some(&1) => {
                Self::Described(FormatKind::Las)
            }
            // A listing of a header has a line end within its first card, or right after it.
            _ if start.starts_with(FITS)
                && start.len() > FITS_CARD_SIZE
                && !start.iter().take(FITS_CARD_SIZE + 2).any(|&byte| byte == b'\n') =>
            {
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
            // The usual properties, the size of the dictionary, and no size of the contents.
            [0x5D, 0, 0, _, _, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0, ..] => {
                Self::Compressed("lzma", "xzcat")
            }
            [b'L', b'Z', b'I', b'P', 1, ..] => Self::Compressed("lzip", "lzip -dc"),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Archive("an .npz or zip"),
            [b'7', b'z', 0xBC, 0xAF, 0x27, 0x1C, ..] => Self::Archive("a 7z"),
            [b'R', b'a', b'r', b'!', 0x1A, 7, ..] => Self::Archive("a RAR"),
            _ if has_at(start, TAR_SIGNATURE_AT, b"ustar")
                && start[..TAR_SIGNATURE_AT].ends_with(&[0]) =>
            {
                Self::Archive("a tar")
            }
            [b'%', b'P', b'D', b'F', b'-', _, b'.', _, b'\r' | b'\n' | b' ', ..] => {
                Self::Foreign("a PDF file")
            }
            _ if start.starts_with(PARQUET) => Self::Described(FormatKind::Parquet),
            _ if start.starts_with(ARROW) || is_arrow_stream(start) => {
                Self::Described(FormatKind::Arrow)
            }
            _ => return find(FOREIGN, start),
        })
    }

    /// The error for an input that has this signature. `advice` is for a described format.
    pub fn refusal(self, input: &Path, advice: &str) -> Error {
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
            Self::Foreign(name) => {
                format!(
                    "it is {name}, which a sort would destroy; export its data as text or as records"
                )
            }
        };
        Error::invalid_input(input, cause)
    }
}

fn has_at(start: &[u8], offset: usize, signature: &[u8]) -> bool {
    start.get(offset..).is_some_and(|rest| rest.starts_with(signature))
}

fn find(table: &[(usize, &[u8], &'static str)], start: &[u8]) -> Option<Signature> {
    let found = table.iter().find(|(offset, signature, _)| has_at(start, *offset, signature));
    found.map(|(.., name)| Signature::Foreign(name))
}

/// A stream has no signature. It starts with four bytes of ones, a size, and a FlatBuffers table
/// whose first two fields give the version and say that a schema follows.
fn is_arrow_stream(start: &[u8]) -> bool {
    const VERSIONS_4_AND_5: [u16; 2] = [3, 4];
    const SCHEMA: u8 = 1;
    let [0xFF, 0xFF, 0xFF, 0xFF, _, _, _, _, message @ ..] = start else { return false };
    let long = |at: usize| message.get(at..)?.first_chunk().copied().map(i32::from_le_bytes);
    let short = |at: usize| message.get(at..)?.first_chunk().copied().map(u16::from_le_bytes);
    let field = |number: usize| {
        let table = usize::try_from(long(0)?).ok()?;
        let vtable = table.checked_add_signed(long(table)?.checked_neg()? as isize)?;
        // The offsets of the fields follow two sizes. A field at offset 0 is absent.
        let offset = short(vtable + 2 * (2 + number)).filter(|&offset| offset > 0)?;
        Some(table + usize::from(offset))
    };
    field(0).and_then(short).is_some_and(|version| VERSIONS_4_AND_5.contains(&version))
        && field(1).and_then(|at| message.get(at)) == Some(&SCHEMA)
}

/// Refuses a source whose start shows that it is no text.
pub fn refuse_as_text(source: &mut Source<'_>) -> Result<()> {
    let start = source.peek(0..SIGNATURE_SIZE)?;
    let has_binary = start.iter().take(BINARY_REACH).any(is_binary);
    let weak_signature = find(FOREIGN_TO_TEXT, &start).filter(|_| has_binary);
    match Signature::in_start(&start).or(weak_signature) {
        Some(signature) => Err(signature.refusal(source.name(), "drop the format")),
        None => Ok(()),
    }
}

/// Refuses a source that has any signature. `advice` is for a described format.
pub fn refuse_any(source: &mut Source<'_>, advice: &str) -> Result<()> {
    match Signature::of(source)? {
        Some(signature) => Err(signature.refusal(source.name(), advice)),
        None => Ok(()),
    }
}
