//! Record batches that come from a caller, and go back to it.

use std::path::Path;

use arrow_array::RecordBatchReader;
use arrow_schema::SchemaRef;
use extsort_core::{BatchSource, Error, Result};

use crate::batches::{Conversion, DICTIONARY_SHARE, FORMS_OF_SLICE, RowPairs, blame};
use crate::dictionaries::Dictionaries;
use crate::failure::lock;
use crate::{RowDecoder, SortColumn};

/// A sort of record batches that come from a caller, and go back to it.
pub struct BatchStream {
    schema: SchemaRef,
    conversion: Conversion,
    budget: u64,
}

impl BatchStream {
    /// What errors call the input.
    pub const NAME: &str = "the table";

    /// For batches of this `schema`, and a sort with this `budget`.
    pub fn new(schema: SchemaRef, key: Vec<SortColumn>, budget: u64) -> Result<Self> {
        let name = Path::new(Self::NAME);
        let metadata = schema.metadata().iter().map(|(key, value)| (key.as_str(), value.as_str()));
        crate::checks::refuse_range_index(name, metadata)?;
        let dictionaries = Dictionaries::new(name, schema.fields()).map_err(|e| blame(name, e))?;
        let conversion = Conversion::new(key, dictionaries, schema.fields());
        Ok(Self { schema, conversion, budget })
    }

    /// What it allocates, besides the caller's batches.
    pub fn memory(&self) -> usize {
        let has_dictionaries = !lock(&self.conversion.dictionaries).is_empty();
        let dictionaries = if has_dictionaries { self.budget / DICTIONARY_SHARE } else { 0 };
        FORMS_OF_SLICE * self.conversion.slice_size + dictionaries as usize
    }

    /// The pairs of `batches`.
    pub fn pairs(&self, batches: impl RecordBatchReader + Send + 'static) -> Box<dyn BatchSource> {
        let schema = self.schema.clone();
        let checked = batches.map(move |batch| {
            let batch = batch.map_err(Error::other)?;
            let types = |schema: &SchemaRef| -> Vec<_> {
                schema.fields().iter().map(|field| field.data_type().clone()).collect()
            };
            match types(batch.schema_ref()) == types(&schema) {
                true => Ok(batch),
                false => {
                    Err(Error::invalid_input(Self::NAME, "a batch has other types than its schema"))
                }
            }
        });
        let mut pairs =
            RowPairs::new(Path::new(Self::NAME).into(), Box::new(checked), self.conversion.clone());
        pairs.budget = Some(self.budget);
        Box::new(pairs)
    }

    /// What makes batches of the sorted values. All pairs must have been read.
    pub fn decoder(&self) -> Result<RowDecoder> {
        let batch_size = self.conversion.output_batch_size();
        RowDecoder::new(self.schema.clone(), &lock(&self.conversion.dictionaries), batch_size)
            .map_err(Error::other)
    }
}
