//! Records as they leave: pairs that came from text become text again.

use super::Output;
use crate::Result;
use crate::pairs::{HEADER_SIZE, Pair};
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::Stream;

impl Output {
    /// As [`Stream::fill`], but with the records as a file has them.
    pub fn pull(&self, records: &mut dyn Stream, out: &mut [u8], most: u64) -> Result<Amount> {
        let filled = records.fill(out, most)?;
        let Some(framer) = self.spec.framer() else { return Ok(filled) };
        let writes_key = framer.writes_key();
        let mut start = 0;
        let mut end = 0;
        while start < filled.size() {
            let pair = Pair::first_in(&out[start..]);
            let hidden = HEADER_SIZE + if writes_key { 0 } else { pair.key.len() };
            let size = pair.size();
            out.copy_within(start + hidden..start + size, end);
            start += size;
            end += size - hidden;
        }
        Ok(Amount { bytes: end as u64, ..filled })
    }

    /// The size of the first record in `block`, which [`pull`](Self::pull) has filled. A pair that
    /// has been combined may be larger than the block.
    #[inline]
    pub fn first_size(&self, block: &[u8]) -> usize {
        match (&self.spec.pairs, self.spec.framer()) {
            (None, _) => self.spec.record_size,
            (_, Some(framer)) => framer.first_size(block).unwrap_or(block.len()),
            (_, None) => Pair::size_of_first(block),
        }
    }

    /// The last record in `block`, which has whole ones.
    pub fn last_record<'a>(&self, mut block: &'a [u8]) -> &'a [u8] {
        if self.spec.pairs.is_none() {
            return &block[block.len() - self.spec.record_size..];
        }
        while let Some(rest @ [_, ..]) = block.get(self.first_size(block)..) {
            block = rest;
        }
        block
    }
}
