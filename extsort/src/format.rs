//! Formats: how files that hold more than bare records get in and out.

use std::fmt;
use std::sync::Arc;

use crate::frame::{Copied, Counted, Frame, Origin};
use crate::pairs::{Combine, PairSchema};
use crate::{Error, Fold, Layout, Result, Source};

/// The longest header or trailer: 1 MiB. It is held in memory, outside the budget.
pub const MAX_HEADER_SIZE: u64 = 1 << 20;

/// A kind of file: finds the records in each input, and says how they are laid out.
pub trait Format: Send + Sync {
    /// Looks at all the inputs, in order, and narrows each to its records with
    /// [`Source::skip`] and its kin. There are none when the records are pushed.
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema>;
}

/// What a [`Format`] found: the layout of the records, and what goes around them in the output.
#[derive(Clone)]
pub struct Schema {
    pub(crate) layout: Arc<dyn Layout>,
    pub(crate) frame: Arc<dyn Frame>,
    pub(crate) fold: Option<Arc<dyn Fold>>,
    pub(crate) warnings: Vec<String>,
    /// For records of any length. The layout is then that of single bytes.
    pub(crate) pairs: Option<PairSchema>,
    /// Their fold.
    pub(crate) combine: Option<Arc<dyn Combine>>,
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let record_size = self.layout.record_size();
        f.debug_struct("Schema").field("record_size", &record_size).finish_non_exhaustive()
    }
}

impl Schema {
    /// Records of this layout, with no header.
    pub fn new(layout: Arc<dyn Layout>) -> Self {
        Self {
            layout,
            frame: Arc::new(Copied::default()),
            fold: None,
            warnings: Vec::new(),
            pairs: None,
            combine: None,
        }
    }

    /// Records of any length, with no header.
    #[doc(hidden)]
    pub fn of_pairs(pairs: PairSchema) -> Self {
        Self { pairs: Some(pairs), ..Self::new(Arc::new(crate::Typed::<u8>::default())) }
    }

    /// Starts every output file with these bytes.
    pub fn header(self, bytes: Vec<u8>) -> Self {
        self.frame(Copied { header: bytes.into(), ..Copied::default() })
    }

    /// Skips the first `size` bytes of every source that is not empty, and makes those of the first
    /// the header. There is a warning if another's differ, or if the output has another number of
    /// records than the header came with.
    pub fn take_header(self, sources: &mut [Source<'_>], size: u64) -> Result<Self> {
        self.take_header_and_trailer(sources, size, 0)
    }

    /// The same, and the last `trailer_size` bytes become the trailer.
    #[doc(hidden)]
    pub fn take_header_and_trailer(
        mut self,
        sources: &mut [Source<'_>],
        header_size: u64,
        trailer_size: u64,
    ) -> Result<Self> {
        let what = match (header_size, trailer_size) {
            (0, 0) => return Ok(self.header(Vec::new())),
            (_, 0) => "header",
            (0, _) => "trailer",
            _ => "header or trailer",
        };
        let size = header_size.max(trailer_size);
        if size > MAX_HEADER_SIZE {
            let limit = format!("a {what} has at most {MAX_HEADER_SIZE} bytes, not {size}");
            return Err(Error::invalid_option(limit));
        } else if sources.is_empty() {
            let cause =
                format!("a {what} is copied from the first input, and pushed records have none");
            return Err(Error::invalid_option(cause));
        }
        let mut copied = Copied::default();
        let mut first_header = Vec::new();
        let mut differing = Vec::new();
        for source in sources {
            if source.is_empty()? {
                continue;
            }
            let name = source.name().to_owned();
            let header = source.peek(0..header_size)?;
            source.skip(header_size)?;
            let find = move |end: &[u8]| end.len().checked_sub(trailer_size as usize);
            let take = || source.take_trailer(format!("{trailer_size}-byte trailer"), find);
            let trailer = (trailer_size > 0).then(take).transpose()?;
            if copied.origin.is_none() {
                let record_size = self.layout.record_size();
                let size = source.measure();
                copied.origin = Some(Origin { name: name.clone(), what, size, record_size });
                copied.trailer =
                    trailer.map(|end| Box::new(move || end.get_for(&name).cloned()) as _);
                first_header = header;
            } else if header != first_header {
                differing.push(name);
            }
        }
        if let [name, others @ ..] = &differing[..] {
            let also = match others.len() {
                0 => String::new(),
                count => format!(", as were those of {count} more"),
            };
            self.warnings.push(format!(
                "{}: its header differs from the first input's and was left out{also}; check that \
                 it has one",
                name.display()
            ));
        }
        Ok(self.frame(Copied { header: first_header.into(), ..copied }))
    }

    /// Starts every output file with a header that states its number of records. The header must
    /// be equally long for every count, because it is rewritten in place before the commit.
    pub fn counted_header(self, header: impl Fn(u64) -> Vec<u8> + Send + Sync + 'static) -> Self {
        self.frame(Counted(header))
    }

    /// Puts a header and a trailer of any kind around the records of every output.
    #[doc(hidden)]
    pub fn frame(self, frame: impl Frame + 'static) -> Self {
        Self { frame: Arc::new(frame), ..self }
    }

    /// Folds the records that have equal keys.
    pub fn fold(self, fold: Arc<dyn Fold>) -> Self {
        Self { fold: Some(fold), ..self }
    }

    /// The same for records of any length.
    #[doc(hidden)]
    pub fn combine(self, combine: Arc<dyn Combine>) -> Self {
        Self { combine: Some(combine), ..self }
    }

    /// Adds to the [warnings](crate::Report::warnings) of the sort.
    pub fn warn(mut self, warning: String) -> Self {
        self.warnings.push(warning);
        self
    }

    /// The layout of the records.
    pub fn layout(&self) -> &Arc<dyn Layout> {
        &self.layout
    }

    /// What [`warn`](Self::warn) has added.
    #[doc(hidden)]
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The header of an output that holds this many records. The bounds of LAS and the checksums
    /// of FITS are the inputs', and what cannot be read from an input is left out.
    pub fn header_for(&self, records: u64) -> Vec<u8> {
        let mut header = Vec::new();
        for excerpt in self.frame.header(records).iter().flatten() {
            let _ = excerpt.read(|bytes| {
                header.extend_from_slice(bytes);
                Ok(())
            });
        }
        header
    }
}
