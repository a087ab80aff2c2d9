//! Formats: how files that hold more than bare records get in and out.

mod batch_source;
mod container;
mod copied;
mod decoder;
mod destination;
mod encoder;
mod envelope;
mod metadata;

use std::fmt;
use std::sync::Arc;

pub use self::batch_source::BatchSource;
pub use self::container::{Container, ContainerWriter, NewContainer};
pub use self::copied::CopiedEnvelope;
pub use self::decoder::Decoder;
pub use self::destination::Destination;
pub use self::encoder::Encoder;
use self::envelope::{Constant, Counted};
pub use self::envelope::{Envelope, HeaderBuilder};
pub use self::metadata::Metadata;
use crate::pairs::{Combine, PairSchema};
use crate::{Fold, Layout, Result, Source};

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
    pub(crate) envelope: Arc<dyn Envelope>,
    pub(crate) fold: Option<Arc<dyn Fold>>,
    pub(crate) warnings: Vec<String>,
    /// For records of any length. The layout is then that of single bytes.
    pub(crate) pairs: Option<PairSchema>,
    /// Their fold.
    pub(crate) combine: Option<Arc<dyn Combine>>,
    /// The decoder and the fold that `unique` takes, if they are not the usual ones.
    pub(crate) unique: Option<(Arc<dyn Decoder>, Arc<dyn Combine>)>,
    pub(crate) choose_container: Option<Arc<ChooseContainer>>,
    pub(crate) part_extension: String,
    pub(crate) stream_memory: usize,
}

type ChooseContainer = dyn Fn(&Destination<'_>) -> Result<Option<Arc<dyn Container>>> + Send + Sync;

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
            envelope: Arc::new(Constant::default()),
            fold: None,
            warnings: Vec::new(),
            pairs: None,
            combine: None,
            unique: None,
            choose_container: None,
            part_extension: String::new(),
            stream_memory: 0,
        }
    }

    /// Records of varying length, which `decoder` finds and gives their keys. There is no header.
    pub fn decoded_by(decoder: Arc<dyn Decoder>) -> Self {
        let extra_size = decoder.largest_key();
        Self::of_pairs(PairSchema { extra_size, decoder: Some(decoder), ..PairSchema::default() })
    }

    /// Records of varying length, where each input is a [`BatchSource`]. An output gets their values.
    pub fn of_batches() -> Self {
        Self::of_pairs(PairSchema { is_batched: true, ..PairSchema::default() })
    }

    /// Has `encoder` write the outputs. It changes nothing for fixed-width records.
    pub fn encoded_by(mut self, encoder: Arc<dyn Encoder>) -> Self {
        if let Some(pairs) = &mut self.pairs {
            pairs.encoder = Some(encoder);
        }
        self
    }

    /// Pairs that are pushed.
    #[doc(hidden)]
    pub fn of_pairs(pairs: PairSchema) -> Self {
        Self { pairs: Some(pairs), ..Self::new(Arc::new(crate::Typed::<u8>::default())) }
    }

    /// Starts every output file with these bytes.
    pub fn header(self, bytes: Vec<u8>) -> Self {
        self.envelope(Constant(bytes.into()))
    }

    /// Skips the first `size` bytes of every source that is not empty, and makes those of the first
    /// the header. It is an error if another's differ. [`CopiedEnvelope`] has more choices.
    pub fn take_header(self, sources: &mut [Source<'_>], size: u64) -> Result<Self> {
        let mut envelope = CopiedEnvelope::of_bytes(sources, size, 0, Metadata::Same)?;
        envelope.count_records(sources, self.layout.record_size());
        Ok(self.envelope(envelope))
    }

    /// Starts every output file with a header that states its number of records. The header must
    /// be equally long for every count, because it is rewritten in place before the commit.
    pub fn counted_header(self, header: impl Fn(u64) -> Vec<u8> + Send + Sync + 'static) -> Self {
        self.envelope(Counted(header))
    }

    /// Puts a header and a trailer of any kind around the records of every output.
    pub fn envelope(self, envelope: impl Envelope + 'static) -> Self {
        Self { envelope: Arc::new(envelope), ..self }
    }

    /// Folds the records that have equal keys.
    pub fn fold(self, fold: Arc<dyn Fold>) -> Self {
        Self { fold: Some(fold), ..self }
    }

    /// The same for records of varying length.
    pub fn combine(self, combine: Arc<dyn Combine>) -> Self {
        Self { combine: Some(combine), ..self }
    }

    /// Has a sort that keeps only the first record of each key use this `decoder`, and this fold to
    /// keep it. It is for a format whose usual keys have a part that only breaks ties, or that must
    /// see the records which are dropped.
    pub fn when_unique(self, decoder: Arc<dyn Decoder>, keep_first: Arc<dyn Combine>) -> Self {
        Self { unique: Some((decoder, keep_first)), ..self }
    }

    /// Has `choose` say which [`Container`] an output gets, if any, once its destination is known.
    /// That is before the sort is planned. Blocks, iterators and run files get none.
    pub fn contained_in(
        self,
        choose: impl Fn(&Destination<'_>) -> Result<Option<Arc<dyn Container>>> + Send + Sync + 'static,
    ) -> Self {
        Self { choose_container: Some(Arc::new(choose)), ..self }
    }

    /// Ends the name of each part in this, such as `.csv`.
    pub fn part_extension(self, extension: impl Into<String>) -> Self {
        Self { part_extension: extension.into(), ..self }
    }

    /// States what a reader that was given to [`Source::replace_with`], or a [`BatchSource`](crate::BatchSource),
    /// allocates while it is read, as a decompressor does. It comes out of the budget, once for each input that is read at a time.
    pub fn stream_memory(self, bytes: usize) -> Self {
        Self { stream_memory: self.stream_memory.saturating_add(bytes), ..self }
    }

    /// Adds to the [warnings](crate::Report::warnings) of the sort.
    pub fn warn(mut self, warning: String) -> Self {
        self.warnings.push(warning);
        self
    }

    /// The same records, with no header, trailer, fold or warnings. A format that wraps another
    /// returns this to write bare records.
    pub fn records_only(self) -> Self {
        let Self { pairs, unique, stream_memory, layout, .. } = self;
        Self { pairs, unique, stream_memory, ..Self::new(layout) }
    }

    /// Whether the records vary in length, as lines do. The [`layout`](Self::layout) is then that
    /// of single bytes, and says nothing of their key.
    pub fn is_variable_length(&self) -> bool {
        self.pairs.is_some()
    }

    /// The layout of the records.
    pub fn layout(&self) -> &Arc<dyn Layout> {
        &self.layout
    }

    /// What [`part_extension`](Self::part_extension) has set.
    pub fn extension_of_parts(&self) -> &str {
        &self.part_extension
    }

    /// What [`warn`](Self::warn) has added.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The header of an output that holds this many records. What depends on the records'
    /// contents is as the inputs state it, and what cannot be read from an input is left out.
    pub fn header_for(&self, records: u64) -> Vec<u8> {
        let mut header = Vec::new();
        for part in self.envelope.header(records).iter().flatten() {
            let _ = part.read(|bytes| {
                header.extend_from_slice(bytes);
                Ok(())
            });
        }
        header
    }
}
