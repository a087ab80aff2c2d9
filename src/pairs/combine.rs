//! The folds that closures make of byte pairs.

use std::ops::Range;
use std::sync::Arc;

use extsort_core::pairs::{Combine, Combiner, Pair};

use crate::Result;

/// Adds each value to the first.
pub struct CombineEach<F>(pub Arc<F>);

impl<F: Fn(&[u8], &mut Vec<u8>, &[u8]) -> Result<()> + Send + Sync + 'static> Combine
    for CombineEach<F>
{
    fn combiner(&self) -> Box<dyn Combiner> {
        Box::new(Total { combine: self.0.clone(), key: Vec::new(), value: Vec::new() })
    }
}

struct Total<F> {
    combine: Arc<F>,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl<F: Fn(&[u8], &mut Vec<u8>, &[u8]) -> Result<()> + Send + Sync> Combiner for Total<F> {
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        first.key.clone_into(&mut self.key);
        first.value.clone_into(&mut self.value);
        Ok(())
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        (self.combine)(&self.key, &mut self.value, next.value)
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        Ok(Pair { key: &self.key, value: &self.value })
    }
}

/// Gathers the values, and makes their total at once.
pub struct CombineAll<F>(pub Arc<F>);

impl<F: Fn(&[u8], &[&[u8]]) -> Result<Vec<u8>> + Send + Sync + 'static> Combine for CombineAll<F> {
    fn combiner(&self) -> Box<dyn Combiner> {
        let (key, bytes, places) = Default::default();
        Box::new(Gathered { combine: self.0.clone(), key, bytes, places })
    }
}

struct Gathered<F> {
    combine: Arc<F>,
    key: Vec<u8>,
    /// The values one after another, and at the end their total.
    bytes: Vec<u8>,
    places: Vec<Range<usize>>,
}

impl<F: Fn(&[u8], &[&[u8]]) -> Result<Vec<u8>> + Send + Sync> Combiner for Gathered<F> {
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        first.key.clone_into(&mut self.key);
        self.bytes.clear();
        self.places.clear();
        self.add(first)
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        self.places.push(self.bytes.len()..self.bytes.len() + next.value.len());
        self.bytes.extend_from_slice(next.value);
        Ok(())
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        let values: Vec<_> = self.places.drain(..).map(|place| &self.bytes[place]).collect();
        self.bytes = (self.combine)(&self.key, &values)?;
        Ok(Pair { key: &self.key, value: &self.bytes })
    }
}
