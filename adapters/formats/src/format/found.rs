//! What a format finds in its inputs.

use extsort_core::{NewContainer, Schema};

use super::Preview;
use super::options::{Options, bytes};
use crate::Field;
use crate::field::{Coding, NullValue, Shape};

/// The schema for the engine, and what `show` says about it.
pub struct Found {
    pub schema: Schema,
    pub record: Shape,
    /// The fields that the options or the format name, besides the record's own.
    pub named: Vec<(String, Field)>,
    /// The key as it was written. With none, it is the whole record.
    pub key_specs: Vec<String>,
    pub scales: Vec<Scale>,
    /// A few words on this variety of the format.
    pub details: String,
    /// The records in the first input, if its header states them.
    pub rows: Option<u64>,
    /// That of CSV or TSV.
    pub separator: Option<u8>,
    /// The first records, if the format has cut them into columns itself.
    pub preview: Option<Preview>,
    /// What writes an output, if the format has files that are no run of records.
    pub container: Option<NewContainer>,
}

impl Found {
    /// Records that have no fields at fixed places.
    pub fn of_any_length(schema: Schema, options: &Options) -> Self {
        Self {
            schema,
            record: bytes(0),
            named: Vec::new(),
            key_specs: options.keys.clone(),
            scales: Vec::new(),
            details: String::new(),
            rows: None,
            separator: None,
            preview: None,
            container: None,
        }
    }

    pub fn map(self, change: impl FnOnce(Schema) -> Schema) -> Self {
        Self { schema: change(self.schema), ..self }
    }

    pub fn warn(self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.map(|schema| warnings.into_iter().fold(schema, Schema::warn))
    }
}

/// A field's value is its stored number times `factor`, plus `offset`.
#[derive(Clone, PartialEq)]
pub struct Scale {
    pub name: String,
    pub factor: f64,
    pub offset: f64,
}

impl Scale {
    pub fn is_identity(&self) -> bool {
        self.factor == 1.0 && self.offset == 0.0
    }

    pub fn coding(&self, null: Option<NullValue>) -> Coding {
        Coding {
            null,
            is_negated: self.factor < 0.0,
            has_offset: self.offset != 0.0,
            ..Coding::default()
        }
    }
}
