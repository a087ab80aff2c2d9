//! A format of one's own, with records of any length.

use std::io::Write;
use std::sync::Arc;

use extsort::formats::{Combine, Combiner, Decoder, Encoder, Format};
use extsort::formats::{Pair, PairBatch, Pairs, Schema, Source};
use extsort::{Error, Input, Result, Sorter};

struct Words;

impl Format for Words {
    fn open(&self, _: &mut [Source<'_>]) -> Result<Schema> {
        Ok(Schema::decoded_by(Arc::new(Words)).combine(Arc::new(Words)).encoded_by(Arc::new(Words)))
    }
}

impl Decoder for Words {
    fn whole_records(&self, bytes: &[u8], is_last: bool) -> usize {
        let last_blank = bytes.iter().rposition(u8::is_ascii_whitespace);
        if is_last { bytes.len() } else { last_blank.map_or(0, |at| at + 1) }
    }

    fn decode(&self, text: &[u8], out: &mut PairBatch) -> Result<usize, String> {
        let size = text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len());
        if size > 0 {
            out.push(&text[..size], &1u64.to_le_bytes());
        }
        Ok(text.len().min(size + 1))
    }
}

fn count(pair: Pair<'_>) -> u64 {
    u64::from_le_bytes(pair.value.try_into().expect("a value is a count"))
}

#[derive(Default)]
struct Total {
    word: Vec<u8>,
    count: u64,
    encoded: [u8; 8],
}

impl Combine for Words {
    fn combiner(&self) -> Box<dyn Combiner> {
        Box::new(Total::default())
    }
}

impl Combiner for Total {
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        first.key.clone_into(&mut self.word);
        self.count = count(first);
        Ok(())
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        self.count += count(next);
        Ok(())
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        self.encoded = self.count.to_le_bytes();
        Ok(Pair { key: &self.word, value: &self.encoded })
    }
}

impl Encoder for Words {
    fn encode(&self, pairs: Pairs<'_>, out: &mut Vec<u8>) -> Result<()> {
        for pair in pairs {
            out.extend(pair.key);
            writeln!(out, " {}", count(pair)).map_err(Error::other)?;
        }
        Ok(())
    }

    // A pair has 16 bytes beside its word, and a line at most 22.
    fn growth(&self) -> usize {
        2
    }
}

#[test]
fn a_decoder_a_fold_and_an_encoder_count_words() -> Result<()> {
    let text = Input::reader("text", &b"to be or not\nto  be"[..]);
    let mut counts = Vec::new();
    Sorter::new().format(Words).sort([text]).write_to(&mut counts)?;
    assert_eq!(counts, b"be 2\nnot 1\nor 1\nto 2\n");
    Ok(())
}
