//! The records of the scenarios, as a format whose records may vary in length would give them.

use std::sync::Arc;

use extsort::Result;
use extsort::formats::{
    Combine, Combiner, Decoder, Encoder, Format, Pair, PairBatch, Pairs, Schema, Source,
};

use super::scenario::{NUMBER, Record, SIZE};

#[derive(Clone)]
pub struct Decoded {
    pub key: Arc<dyn Fn(&Record) -> u64 + Send + Sync>,
    /// Whether it adds up the numbers of each key.
    pub sums: bool,
    /// Whether an encoder writes the records.
    pub encodes: bool,
}

impl Format for Decoded {
    fn open(&self, _: &mut [Source<'_>]) -> Result<Schema> {
        let schema = Schema::decoded_by(Arc::new(self.clone()));
        let schema = if self.encodes { schema.encoded_by(Arc::new(self.clone())) } else { schema };
        Ok(if self.sums { schema.combine(Arc::new(Sum::default())) } else { schema })
    }
}

impl Decoder for Decoded {
    fn whole_records(&self, bytes: &[u8], _: bool) -> usize {
        bytes.len() - bytes.len() % SIZE
    }

    fn decode(&self, records: &[u8], out: &mut PairBatch) -> Result<usize, String> {
        let record = records.first_chunk().unwrap();
        out.push(&(self.key)(record).to_be_bytes(), record);
        Ok(SIZE)
    }

    fn largest_key(&self) -> Option<usize> {
        Some(size_of::<u64>())
    }
}

impl Encoder for Decoded {
    fn encode(&self, pairs: Pairs<'_>, out: &mut Vec<u8>) -> Result<()> {
        pairs.for_each(|pair| out.extend(pair.value));
        Ok(())
    }
}

#[derive(Default)]
struct Sum {
    key: Vec<u8>,
    total: Vec<u8>,
}

impl Combine for Sum {
    fn combiner(&self) -> Box<dyn Combiner> {
        Box::new(Self::default())
    }
}

impl Combiner for Sum {
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        (self.key, self.total) = (first.key.into(), first.value.into());
        Ok(())
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        let number = |record: &[u8]| u64::from_le_bytes(record[NUMBER].try_into().unwrap());
        let total = number(&self.total) + number(next.value);
        self.total[NUMBER].copy_from_slice(&total.to_le_bytes());
        Ok(())
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        Ok(Pair { key: &self.key, value: &self.total })
    }
}
