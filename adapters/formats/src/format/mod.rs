//! The formats of files, and the options that choose one.

pub mod descriptor_words;
mod fits;
mod found;
mod join;
mod kind;
mod las;
#[cfg(feature = "serde")]
mod layout_file;
#[cfg(feature = "serde")]
mod layout_tokens;
pub mod magic;
mod npy;
pub mod options;
mod raw;
mod show;

use std::path::PathBuf;

pub use extsort_core::Keep;
use extsort_core::{Error, Format, Metadata, Result, Schema, Source};
pub use found::Found;
use found::Scale;
pub use kind::FormatKind;
use magic::Signature;
use options::Options;

use crate::Field;
use crate::text::{fixed, lines};

/// Describes input files as the layout options of the command line do.
///
/// A record size or a dtype implies raw records, and an .npy, LAS or FITS file needs no option.
/// Anything else must name its kind: nothing is guessed. Options that contradict each other are an error when
/// the sort starts, and several inputs must agree with each other.
///
/// ```
/// # use extsort_formats::{FileFormat, FormatKind};
/// let trades = FileFormat::new().record_size(24).key("0:bytes8").key("8:i64:desc");
///
/// let totals = FileFormat::new()
///     .kind(FormatKind::Text)
///     .header(1)
///     .field("region", "0:bytes4".parse()?)
///     .field("amount", "4:dec8".parse()?)
///     .key("region")
///     .sum("amount");
/// # Ok::<(), extsort_core::Error>(())
/// ```
///
/// With the feature `serde` it deserializes from the contents of a layout file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FileFormat {
    given: Options,
    /// What the layout file says.
    filed: Options,
    layout_file: Option<PathBuf>,
}

impl FileFormat {
    /// No options, which suits an .npy, LAS or FITS file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the format.
    pub fn kind(mut self, kind: FormatKind) -> Self {
        self.given.kind = Some(kind);
        self
    }

    /// The bytes in one raw record.
    pub fn record_size(mut self, bytes: usize) -> Self {
        self.given.record_size = Some(bytes);
        self
    }

    /// Each input starts with a header of this many bytes, or lines for text. The first input's
    /// is copied to the output, and the others must equal it: see [`metadata`](Self::metadata).
    pub fn header(mut self, size: u64) -> Self {
        self.given.header = Some(size);
        self
    }

    /// Each input that is not empty ends with a trailer of this many bytes, or lines for text. The
    /// first one ends every output, and the others must equal it.
    pub fn trailer(mut self, size: u64) -> Self {
        self.given.trailer = Some(size);
        self
    }

    /// What to do with inputs whose headers, trailers, coordinate systems or other units differ.
    /// By default they are refused.
    pub fn metadata(mut self, metadata: Metadata) -> Self {
        self.given.metadata = metadata;
        self
    }

    /// The offsets and sizes of fields count UTF-8 characters, not bytes. Only the format
    /// [`Lines`](FormatKind::Lines) takes it.
    pub fn chars(mut self) -> Self {
        self.given.chars = true;
        self
    }

    /// Gives raw records a NumPy dtype, and with it a size and named fields. `descr` is a type
    /// such as `<f8`, or the Python literal that an .npy header would hold, such as
    /// `[('id', '<u4'), ('xy', '<f4', (2,))]`.
    pub fn dtype(mut self, descr: impl Into<String>) -> Self {
        self.given.dtype = Some(descr.into());
        self
    }

    /// Names a field, for [`key`](Self::key) and [`sum`](Self::sum). It takes its direction from
    /// the key that names it.
    pub fn field(mut self, name: impl Into<String>, field: Field) -> Self {
        self.given.fields.push((name.into(), field));
        self
    }

    /// Appends `OFFSET:TYPE[:desc]` or `NAME[:desc]` to the key. With none, the key is the layout
    /// file's, or gensort's, or else the whole record: its bytes, or the fields of its dtype.
    pub fn key(mut self, spec: impl Into<String>) -> Self {
        self.given.keys.push(spec.into());
        self
    }

    /// Calls [`key`](Self::key) with each of these.
    pub fn keys(self, specs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        specs.into_iter().fold(self, Self::key)
    }

    /// Keeps the first record of each key, with the total of `OFFSET:TYPE` or `NAME` in that
    /// field. A total that does not fit is an [`Error::Overflow`](extsort_core::Error::Overflow).
    /// Where the key would be the whole record, it leaves this field out. Call it again to sum
    /// another field too.
    pub fn sum(mut self, field: impl Into<String>) -> Self {
        self.given.sums.push(field.into());
        self
    }

    /// Keeps one record of each key: the first or the last of the input. With a
    /// [`sum`](Self::sum), that is the record which gets the total. It takes the place of a sort's
    /// `unique`.
    pub fn keep(mut self, keep: Keep) -> Self {
        self.given.keep = Some(keep);
        self
    }

    /// Reads and validates a layout file, in TOML or JSON. [`key`](Self::key) replaces its key;
    /// the other options must agree with it.
    #[cfg(feature = "serde")]
    pub fn layout_file(self, path: impl AsRef<std::path::Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self { filed: layout_file::load(path)?, layout_file: Some(path.into()), ..self })
    }

    pub(crate) fn show(&self, source: Source<'_>, records: usize) -> Result<String> {
        let mut sources = [source];
        let mut format = self.clone();
        format.given.only_shows = true;
        let (kind, found) = format.find(&mut sources)?;
        let counts_chars = self.given.chars || self.filed.chars;
        show::show(kind, &found, counts_chars, &mut sources[0], records)
    }

    /// The format that the options or the layout file name or imply. With none, the inputs decide.
    pub fn stated_kind(&self) -> Option<FormatKind> {
        let implies_raw = self.given.implies_raw() || self.filed.implies_raw();
        self.given.kind.or(self.filed.kind).or(implies_raw.then_some(FormatKind::Raw))
    }

    fn find(&self, sources: &mut [Source<'_>]) -> Result<(FormatKind, Found)> {
        let options = self.given.clone().with_file(&self.filed)?;
        let kind = match self.stated_kind() {
            Some(kind) => kind,
            None => self.described_kind(&options, sources)?,
        };
        options.check(kind)?;
        let found = match kind {
            FormatKind::Gensort => raw::open_gensort(&options, sources),
            FormatKind::Raw => raw::open(&options, sources),
            FormatKind::Text => fixed::open(&options, sources),
            FormatKind::Lines => lines::open(&options, sources),
            FormatKind::Npy => npy::open(&options, sources),
            FormatKind::Las => las::open(&options, sources),
            FormatKind::Fits => fits::open(&options, sources),
        };
        Ok((kind, found?.warn(options.warning(kind))))
    }

    /// The format that the first input says it has.
    fn described_kind(&self, options: &Options, sources: &mut [Source<'_>]) -> Result<FormatKind> {
        let Some(first) = sources.first_mut() else {
            refuse!(
                "pushed records need a layout: give a record size, a dtype or the gensort format"
            )
        };
        match (Signature::of(first)?, &self.layout_file) {
            (Some(signature @ Signature::Described(_)), _) if options.has_header_or_trailer() => {
                Err(signature
                    .refusal(first.name(), "it has its own header and trailer, so drop the option"))
            }
            (Some(Signature::Described(kind)), _) => Ok(kind),
            (Some(signature), _) => Err(signature.refusal(first.name(), "")),
            (None, Some(layout_file)) => refuse!(
                "{}: it states no format and no record_size, and {} does not describe itself; add \
                 one of them",
                layout_file.display(),
                first.name().display()
            ),
            (None, None) => Err(Error::invalid_input(
                first.name(),
                "its layout is not known; give a format (gensort, text or lines), a record size or \
                 a layout file",
            )),
        }
    }
}

impl Format for FileFormat {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        Ok(self.find(sources)?.1.schema)
    }
}
