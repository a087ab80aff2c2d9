//! The formats of files, and the options that choose one.

mod choose;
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
pub mod names;
mod npy;
mod open;
pub mod options;
mod output;
mod raw;
mod show;
#[cfg(feature = "arrow")]
pub mod table;
mod text_options;

use std::path::PathBuf;

pub use extsort_core::Keep;
use extsort_core::Metadata;
pub use found::Found;
use found::Scale;
pub use kind::FormatKind;
use options::Options;
pub use show::Preview;
#[cfg(feature = "tables")]
pub use show::quoted;

use crate::{Field, OutputCodec};

/// Describes input files as the layout options of the command line do. It needs the feature `formats`.
///
/// A record size or a dtype implies raw records. With no [`kind`](Self::kind), the first bytes of an
/// input, and then its name, say its format; other text is lines. Compressed inputs are known by their
/// first bytes too. Options that contradict each other are an error when the sort starts, and several
/// inputs must agree with each other.
///
/// ```
/// # use extsort_formats::{FileFormat, FormatKind};
/// let orders = FileFormat::new().key("city").key("day:date:desc");
/// let intervals = FileFormat::new().keys(["1,1", "2,2n"]);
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
    /// No options, which suits text and files that describe themselves.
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

    /// What to do with inputs whose headers, trailers, coordinate systems or other metadata differ.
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

    /// Appends a part to the key: `OFFSET:TYPE[:desc]`, a field or a column as
    /// `NAME[:text|:num|:date|:version][:desc]`, or for lines a key of GNU sort such as `2,2n`. With
    /// none, the key is the layout file's, or gensort's, or else the whole record: its bytes, or all its
    /// fields or columns.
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

    /// Compresses the outputs so. By default the name of an output file decides, and one that replaces
    /// a compressed input stays compressed.
    pub fn output_codec(mut self, codec: OutputCodec) -> Self {
        self.given.output_codec = Some(codec);
        self
    }

    /// Reads and validates a layout file, in TOML or JSON. [`key`](Self::key) replaces its key;
    /// the other options must agree with it.
    #[cfg(feature = "serde")]
    pub fn layout_file(self, path: impl AsRef<std::path::Path>) -> extsort_core::Result<Self> {
        let path = path.as_ref();
        Ok(Self { filed: layout_file::load(path)?, layout_file: Some(path.into()), ..self })
    }

    /// The parts of the key that [`key`](Self::key) has added.
    pub fn stated_keys(&self) -> &[String] {
        &self.given.keys
    }

    /// What [`keep`](Self::keep) has said.
    pub fn stated_keep(&self) -> Option<Keep> {
        self.given.keep
    }

    /// Whether the options or the layout file give the inputs a trailer.
    pub fn has_trailer(&self) -> bool {
        self.given.trailer.or(self.filed.trailer) > Some(0)
    }
}
