//! Records as they leave: pairs that came from text become text again.

use super::Output;
use crate::Result;
use crate::pairs::{Form, LONG, Pair, copy_over};
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::Stream;

impl Output {
    /// As [`Stream::fill`], but with the records as a file has them.
    pub fn pull(&self, records: &mut dyn Stream, out: &mut [u8], most: u64) -> Result<Amount> {
        let form = self.spec.framer().map(|framer| framer.form());
        let Some(form) = form.filter(|&form| !records.take_form(form)) else {
            return records.fill(out, most);
        };
        let filled = records.fill(out, most)?;
        let mut start = 0;
        let mut end = 0;
        while start < filled.size() {
            let pair = Pair::first_in(&out[start..]);
            let hidden = form.skipped(pair.key.len());
            let size = pair.size();
            let (before, text) = out.split_at_mut(start + hidden);
            if end + size - hidden <= before.len() {
                copy_over::<LONG>(&mut before[end..], text, size - hidden);
            } else {
                out.copy_within(start + hidden..start + size, end);
            }
            start += size;
            end += size - hidden;
        }
        Ok(Amount { bytes: end as u64, ..filled })
    }

    /// What `amount` takes in a file, unless only the records themselves tell.
    pub fn in_file(&self, amount: Amount) -> Option<Amount> {
        let skipped = match self.spec.framer().map_or(Form::Whole, |framer| framer.form()) {
            Form::Value => return None,
            form => form.skipped(0) as u64,
        };
        Some(Amount { bytes: amount.bytes - amount.records * skipped, ..amount })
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
