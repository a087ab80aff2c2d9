//! Frames: what a format puts in front of the records of each output, and after them.

use std::path::{Path, PathBuf};

use crate::{AtEnd, Destination, Excerpt, Result};

/// The header and the trailer of a format's outputs. The engine's side of it is the envelope.
pub trait Frame: Send + Sync {
    /// Whether [`header`](Self::header) is right for an output of this many records, without a
    /// look at them. `None` is any number, and a number beyond the inputs' means all of theirs.
    fn is_header_known(&self, records: Option<u64>) -> bool;

    /// The header of an output. It is equally long for every count, and does not fail for 0.
    fn header(&self, records: u64) -> Result<Vec<Excerpt>>;

    /// A new tally, if the header depends on what the records hold. It costs next to nothing.
    fn tally(&self) -> Option<Box<dyn Tally>> {
        None
    }

    /// What follows the records. A stream among the inputs must have been read to its end.
    fn trailer(&self, _records: u64) -> Result<Vec<Excerpt>> {
        Ok(Vec::new())
    }

    /// What the user should know about an output of this many records.
    fn warning(&self, _records: u64) -> Option<String> {
        None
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
pub trait Tally: Send {
    /// Takes in whole records, the `first` of which has that number in the output.
    fn add(&mut self, first: u64, records: &[u8]);

    /// The header, once all `records` have been added.
    fn header(&self, records: u64) -> Result<Vec<Excerpt>>;
}

/// A header that states the number of records.
pub struct Counted<F>(pub F);

impl<F: Fn(u64) -> Vec<u8> + Send + Sync> Frame for Counted<F> {
    fn is_header_known(&self, records: Option<u64>) -> bool {
        records.is_some()
    }

    fn header(&self, records: u64) -> Result<Vec<Excerpt>> {
        Ok(vec![self.0(records).into()])
    }
}

/// A header and a trailer that are copied from an input, and not understood.
#[derive(Default)]
pub struct Copied {
    /// The header.
    pub header: Excerpt,
    /// Gives the trailer, if there is one.
    pub trailer: Option<Box<dyn Fn() -> Result<Vec<u8>> + Send + Sync>>,
    /// Where they come from, if they may hold a count or a total.
    pub origin: Option<Origin>,
}

/// The input that a header or a trailer was written for.
pub struct Origin {
    /// Its name.
    pub name: PathBuf,
    /// What was copied from it, such as `"header"`.
    pub what: &'static str,
    /// The bytes in its records.
    pub size: AtEnd<u64>,
    /// The bytes in one.
    pub record_size: usize,
}

impl Frame for Copied {
    fn is_header_known(&self, _: Option<u64>) -> bool {
        true
    }

    fn header(&self, _: u64) -> Result<Vec<Excerpt>> {
        Ok(vec![self.header.clone()])
    }

    fn trailer(&self, _: u64) -> Result<Vec<Excerpt>> {
        self.trailer.iter().map(|trailer| Ok(trailer()?.into())).collect()
    }

    fn warning(&self, records: u64) -> Option<String> {
        let Origin { name, what, size, record_size } = self.origin.as_ref()?;
        let own = size.get_for(name).ok()? / *record_size as u64;
        (own != records).then(|| {
            format!(
                "{}: its {what} came with {own} records, and now with another number; a count or \
                 a total in it is out of date",
                name.display()
            )
        })
    }
}
