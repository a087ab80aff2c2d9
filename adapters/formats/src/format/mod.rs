//! The formats of files, and the options that choose one.

mod dtype;
mod kind;
#[cfg(feature = "serde")]
mod layout_file;
#[cfg(feature = "serde")]
mod layout_tokens;
mod literal;
mod magic;
mod npy;
mod options;
mod raw;
mod text;

use extsort_core::{Format, Result, Schema, Source};
pub use kind::FormatKind;
use options::Options;

use crate::Field;

/// Describes input files as the layout options of the command line do.
///
/// A record size or a dtype implies raw records, and an .npy file needs no option. Anything else
/// must name its kind: nothing is guessed. Options that contradict each other are an error when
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
}

impl FileFormat {
    /// No options, which suits an .npy file.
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
    /// is copied to the output.
    pub fn header(mut self, size: u64) -> Self {
        self.given.header = Some(size);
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

    /// Reads and validates a layout file, in TOML or JSON. [`key`](Self::key) replaces its key;
    /// the other options must agree with it.
    #[cfg(feature = "serde")]
    pub fn layout_file(self, path: impl AsRef<std::path::Path>) -> Result<Self> {
        Ok(Self { filed: layout_file::load(path.as_ref())?, ..self })
    }

    /// Whether the options name a format of lines, whose output is fit for a terminal.
    #[doc(hidden)]
    pub fn is_text(&self) -> bool {
        self.resolved_kind() == FormatKind::Text
    }

    /// The format that the inputs are read as. It follows from the options alone: with none that
    /// says otherwise it is npy, and an input that is not one is an error.
    fn resolved_kind(&self) -> FormatKind {
        let implied = self.given.implies_raw() || self.filed.implies_raw();
        let fallback = if implied { FormatKind::Raw } else { FormatKind::Npy };
        self.given.kind.or(self.filed.kind).unwrap_or(fallback)
    }
}

impl Format for FileFormat {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        let options = self.given.clone().with_file(&self.filed)?;
        let kind = self.resolved_kind();
        options.check(kind)?;
        let schema = match kind {
            FormatKind::Gensort => raw::open_gensort(&options, sources),
            FormatKind::Raw => raw::open(&options, sources),
            FormatKind::Text => text::open(&options, sources),
            FormatKind::Npy => npy::open(&options, sources),
        };
        Ok(options.warning(kind).into_iter().fold(schema?, Schema::warn))
    }
}
