//! The jobs by typed-extsort, under the options' memory, threads and temp directory.

use anyhow::{Result, bail};
use extsort_peers::pairs;

use crate::Options;
use crate::digest::Digest;

/// Pushes every pair, joins the values of a word, and gives each result to [`Digest::pair`].
pub fn postings(_options: &Options, _input: pairs::Reader, _digest: &mut Digest) -> Result<()> {
    bail!("typed-extsort does not sort byte pairs")
}

/// Pushes every pair, and gives each result to [`Digest::pair`].
pub fn tiles(_options: &Options, _input: pairs::Reader, _digest: &mut Digest) -> Result<()> {
    bail!("typed-extsort does not sort byte pairs")
}

/// Sorts the [`Records`](crate::records::Records) of the input as serde values, and gives each to
/// [`Digest::fragment`].
pub fn fragments(_options: &Options, _input: pairs::Reader, _digest: &mut Digest) -> Result<()> {
    bail!("typed-extsort does not sort serde values without a capacity")
}
