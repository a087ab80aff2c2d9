//! Records as they leave: pairs become the records that they came from, or what their format's encoder
//! makes of them.

use std::collections::VecDeque;

use super::Output;
use crate::amount::Amount;
use crate::io::Block;
use crate::pairs::{Form, pairs};
use crate::parallel;
use crate::pipeline::sequence::Sequence;
use crate::pipeline::spec::{TASK_SIZE, cut};
use crate::{Encoder, Result};

/// The pieces of a batch for each thread, so that all end at about the same time.
const PIECES_PER_THREAD: usize = 2;

/// A sequence, as the bytes of an output.
pub struct Encoded<'a> {
    records: &'a mut dyn Sequence,
    way: Way<'a>,
}

enum Way<'a> {
    /// The sequence gives them so.
    AsTheyCome,
    /// The sequence gives whole pairs, of which the output gets this form.
    Trimmed(Form),
    ByEncoder(Encoding<'a>),
}

struct Encoding<'a> {
    output: &'a Output,
    encoder: &'a dyn Encoder,
    pairs: Block,
    /// The encoded pieces that have not been handed on, each with the number of its pairs.
    pieces: VecDeque<(Vec<u8>, u64)>,
    /// How much of the first has been.
    handed_on: usize,
}

impl Output {
    /// Encodes `records`. It pulls no more of them than it is asked for.
    pub fn encode<'a>(&'a self, records: &'a mut dyn Sequence) -> Result<Encoded<'a>> {
        let way = match (self.spec.encoder(), self.spec.form()) {
            (Some(encoder), _) => Way::ByEncoder(Encoding {
                output: self,
                encoder,
                pairs: Block::new(self.pairs_to_encode(encoder, records.most()))?,
                pieces: VecDeque::new(),
                handed_on: 0,
            }),
            (None, form) if form == Form::Whole || records.take_form(form) => Way::AsTheyCome,
            (None, form) => Way::Trimmed(form),
        };
        Ok(Encoded { records, way })
    }

    /// The size of the pairs that are encoded at once: as many of `all` as surely make one batch.
    fn pairs_to_encode(&self, encoder: &dyn Encoder, all: Amount) -> usize {
        self.plan.batch_for(all.bytes).min(self.plan.batch_size / encoder.growth().max(1))
    }
}

impl Sequence for Encoded<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        match &mut self.way {
            Way::AsTheyCome => self.records.fill(out, most),
            Way::Trimmed(form) => {
                let filled = self.records.fill(out, most)?;
                Ok(Amount { bytes: form.apply(&mut out[..filled.size()]) as u64, ..filled })
            }
            Way::ByEncoder(encoding) => encoding.fill(self.records, out, most),
        }
    }

    fn work_ahead(&mut self) -> bool {
        self.records.work_ahead()
    }

    fn most(&self) -> Amount {
        let most = self.records.most();
        let Way::ByEncoder(encoding) = &self.way else { return most };
        Amount { bytes: most.bytes.saturating_mul(encoding.encoder.growth().max(1) as u64), ..most }
    }
}

impl Encoding<'_> {
    /// A piece that is larger than `out` is handed on in parts, and its records count with the last.
    fn fill(&mut self, records: &mut dyn Sequence, out: &mut [u8], most: u64) -> Result<Amount> {
        let mut filled = Amount::default();
        while filled.records < most {
            let Some((piece, count)) = self.pieces.front() else {
                if filled.size() > out.len() / 2 || !self.encode(records, most - filled.records)? {
                    break;
                }
                continue;
            };
            let (rest, room) = (&piece[self.handed_on..], &mut out[filled.size()..]);
            if rest.len() > room.len() && !filled.is_empty() {
                break;
            }
            let size = rest.len().min(room.len());
            room[..size].copy_from_slice(&rest[..size]);
            filled.bytes += size as u64;
            self.handed_on += size;
            if size == rest.len() {
                filled.records += count;
                self.handed_on = 0;
                self.pieces.pop_front();
            }
        }
        Ok(filled)
    }

    /// Encodes a batch of up to `most` pairs, and returns whether there was one.
    fn encode(&mut self, records: &mut dyn Sequence, most: u64) -> Result<bool> {
        let size = records.fill(&mut self.pairs, most)?.size();
        let runtime = self.output.runtime.as_started();
        let piece_size = size.div_ceil(PIECES_PER_THREAD * runtime.threads()).min(TASK_SIZE);
        let amounts = self.output.spec.pieces(&self.pairs[..size], piece_size);
        let pieces = cut(&self.pairs, amounts.iter().map(|amount| amount.size()));
        let encode = |piece: &[u8]| {
            let mut encoded = Vec::with_capacity(piece.len());
            self.encoder.encode(pairs(piece), &mut encoded).map(|()| encoded)
        };
        let encoded: Vec<_> = runtime.in_pool(|| Ok(parallel::map(pieces, encode).collect()))?;
        for (piece, amount) in encoded.into_iter().zip(amounts) {
            self.pieces.push_back((piece?, amount.records));
        }
        Ok(size > 0)
    }
}
