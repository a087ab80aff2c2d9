//! Envelopes: what a format puts in front of the records of each output, and after them.

use std::path::Path;

use crate::{Destination, LazyBytes, Result};

/// The header and the trailer of a format's outputs. Give it to
/// [`Schema::envelope`](crate::Schema::envelope).
pub trait Envelope: Send + Sync {
    /// Whether [`header`](Self::header) is right for an output of this many records, without a
    /// look at them. `None` is any number, and a number beyond the inputs' means all of theirs.
    fn is_header_known(&self, records: Option<u64>) -> bool;

    /// The header of an output. It is equally long for every count, and does not fail for 0.
    fn header(&self, records: u64) -> Result<Vec<LazyBytes>>;

    /// A new builder, if the header depends on what the records hold. It must be cheap to make.
    fn header_builder(&self) -> Option<Box<dyn HeaderBuilder>> {
        None
    }

    /// What follows the records. A stream among the inputs must have been read to its end.
    fn trailer(&self, _records: u64) -> Result<Vec<LazyBytes>> {
        Ok(Vec::new())
    }

    /// Refuses an output that has `records_out` of the sort's `records_in`, if its header or trailer
    /// would then be false. Otherwise it may return a warning. It is called after the last record.
    fn check_count(&self, _records_in: u64, _records_out: u64) -> Result<Option<String>> {
        Ok(None)
    }

    /// Refuses a destination where the output would be wrong, such as one beside an index that it
    /// would outdate. It is called before any record is read.
    fn check_destination(&self, _destination: &Destination<'_>) -> Result<()> {
        Ok(())
    }

    /// Sees fixed-width records as they are read from `input`, to verify a checksum. The `first`
    /// of them has that number in the input. Calls come from several threads, in any order. A
    /// record may come twice, or never if only part of the input is read.
    fn inspect_input(&self, _input: &Path, _first: u64, _records: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// Sees each record of one output once, in any order, and makes the header from them.
pub trait HeaderBuilder: Send {
    /// Takes in whole records, the `first` of which has that number in the output.
    fn add(&mut self, first: u64, records: &[u8]);

    /// The header, once all `records` have been added.
    fn header(&self, records: u64) -> Result<Vec<LazyBytes>>;
}

/// A header that states the number of records.
pub struct Counted<F>(pub F);

impl<F: Fn(u64) -> Vec<u8> + Send + Sync> Envelope for Counted<F> {
    fn is_header_known(&self, records: Option<u64>) -> bool {
        records.is_some()
    }

    fn header(&self, records: u64) -> Result<Vec<LazyBytes>> {
        Ok(vec![self.0(records).into()])
    }
}

/// A header that is the same for every output.
#[derive(Default)]
pub struct Constant(pub LazyBytes);

impl Envelope for Constant {
    fn is_header_known(&self, _: Option<u64>) -> bool {
        true
    }

    fn header(&self, _: u64) -> Result<Vec<LazyBytes>> {
        Ok(vec![self.0.clone()])
    }
}
