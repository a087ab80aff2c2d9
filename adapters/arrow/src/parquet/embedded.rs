//! The Arrow schema that a file may have in its metadata. Readers take from it what Parquet cannot state,
//! such as a zone or a dictionary, so it must stay true of the output.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use arrow_cast::base64::{BASE64_STANDARD, Engine};
use arrow_ipc::convert::try_schema_from_ipc_buffer;
use arrow_schema::{DataType, FieldRef, Fields, Schema};
use extsort_core::{Metadata, Result};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::basic::Type as Physical;
use parquet::data_type::ByteArrayType;
use parquet::file::metadata::{FileMetaData, KeyValue, ParquetMetaData};

use super::scan::Chunk;
use crate::checks::check_same_fields;
use crate::failure::Fallible;
use crate::file::InputFile;
use crate::types::{leaves, replace_leaves};

/// What a dictionary gets in place of an index that is too narrow.
const WIDE_INDEX: DataType = DataType::Int32;

pub struct ArrowSchema {
    /// Without one in the file, it is what Parquet states.
    schema: Schema,
    /// Whether the file has one with a type that Arrow lacks, as Polars' integers of 128 bits are.
    pub is_unreadable: bool,
}

impl ArrowSchema {
    /// `stated` are the file's columns as Parquet states them.
    pub fn of(file: &InputFile, footer: &FileMetaData, stated: &Fields) -> Result<Self> {
        let mut entries = footer.key_value_metadata().into_iter().flatten();
        let text = entries
            .find(|entry| entry.key == ARROW_SCHEMA_META_KEY)
            .and_then(|entry| entry.value.as_ref());
        let decode =
            |text| file.guard(|| Ok(try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(text)?)?));
        let is_like_stated =
            |own: &Schema| leaves_of(own.fields()).count() == leaves_of(stated).count();
        let own = text.and_then(|text| decode(text).ok()).filter(is_like_stated);
        let is_unreadable = text.is_some() && own.is_none();
        let schema = own.unwrap_or_else(|| Schema::new(stated.clone()));

        // Readers take the order from the dictionary pages, which follow the order of the rows.
        let is_ordered = |column: &&FieldRef| {
            leaves(column).iter().any(|leaf| leaf.dict_is_ordered() == Some(true))
        };
        if let Some(column) = schema.fields().iter().find(is_ordered) {
            return Err(file.invalid(format!(
                "the column {:?} has ordered categories or an enum, whose order a sorted Parquet file would \
                 lose; store it as text, or the table as Arrow IPC",
                column.name()
            )));
        }
        Ok(Self { schema, is_unreadable })
    }

    /// Whether each leaf is a time with a zone.
    pub fn zones(&self) -> Vec<bool> {
        let has_zone = |leaf: FieldRef| matches!(leaf.data_type(), DataType::Timestamp(_, Some(_)));
        leaves_of(self.schema.fields()).map(has_zone).collect()
    }

    /// Refuses that of a `later` file if it gives a value another meaning. Any other difference is metadata.
    pub fn check_same(&self, later: &Self, file: &InputFile, rule: Metadata) -> Result<()> {
        let (first, own) = (self.schema.fields(), later.schema.fields());
        let meanings = |fields| leaves_of(fields).map(|leaf| (meaning(leaf.data_type()), leaf));
        if let Some(((first, _), (own, leaf))) =
            meanings(first).zip(meanings(own)).find(|(a, b)| a.0 != b.0)
        {
            let name = leaf.name();
            return Err(file.invalid(format!(
                "its schema differs from the first input's: {name:?} is {own} here, and {first} there"
            )));
        }
        let plain = |fields| replace_leaves(fields, &mut meaning);
        check_same_fields(&plain(first), &plain(own), file, rule)
    }
}

fn leaves_of(fields: &Fields) -> impl Iterator<Item = FieldRef> {
    fields.iter().flat_map(leaves)
}

/// The plainest type that has the values of `leaf`.
fn meaning(leaf: &DataType) -> DataType {
    match leaf {
        DataType::Dictionary(_, values) => meaning(values),
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView => DataType::Binary,
        other => other.clone(),
    }
}

/// Counts the values of dictionaries that have a narrow index, as those of pandas do. A row group of the
/// output joins several of the inputs', so it may have more than that index can number.
pub struct NarrowIndexes {
    columns: Vec<NarrowIndex>,
    hasher: RandomState,
}

struct NarrowIndex {
    column: usize,
    most: usize,
    /// The hashes of the values so far, until they are too many.
    seen: Option<HashSet<u64>>,
}

impl NarrowIndexes {
    pub fn new(first: &ArrowSchema) -> Self {
        let narrow = |(column, leaf): (usize, FieldRef)| {
            let DataType::Dictionary(index, _) = leaf.data_type() else { return None };
            let bytes = index.primitive_width().filter(|&bytes| bytes < size_of::<i32>())?;
            let most = 1 << (8 * bytes - usize::from(index.is_signed_integer()));
            Some(NarrowIndex { column, most, seen: Some(HashSet::new()) })
        };
        let columns = leaves_of(first.schema.fields()).enumerate().filter_map(narrow).collect();
        Self { columns, hasher: RandomState::new() }
    }

    /// Reads those columns of one input.
    pub fn add(&mut self, file: &InputFile, footer: &ParquetMetaData) -> Fallible<()> {
        for group in footer.row_groups() {
            for NarrowIndex { column, most, seen } in &mut self.columns {
                // Readers make dictionaries only of text and bytes.
                let is_text = group.column(*column).column_type() == Physical::BYTE_ARRAY;
                if !is_text || seen.is_none() {
                    continue;
                }
                Chunk { file, group, column: *column }.scan::<ByteArrayType>(|values, _| {
                    let hashes = values.iter().map(|value| self.hasher.hash_one(value.data()));
                    seen.as_mut().into_iter().for_each(|seen| seen.extend(hashes.clone()));
                    seen.take_if(|seen| seen.len() > *most);
                })?;
            }
        }
        Ok(())
    }

    /// Widens the indexes that are too narrow, in the `metadata` that has the `first` input's schema.
    pub fn widen(&self, first: &ArrowSchema, metadata: &mut [KeyValue]) {
        let too_narrow: Vec<_> =
            self.columns.iter().filter(|own| own.seen.is_none()).map(|own| own.column).collect();
        let mut columns = 0..;
        let fields = replace_leaves(first.schema.fields(), &mut |leaf| match (
            leaf,
            columns.next().is_some_and(|column| too_narrow.contains(&column)),
        ) {
            (DataType::Dictionary(_, values), true) => {
                DataType::Dictionary(WIDE_INDEX.into(), values.clone())
            }
            _ => leaf.clone(),
        });
        let is_stale =
            |entry: &&mut KeyValue| entry.key == ARROW_SCHEMA_META_KEY && !too_narrow.is_empty();
        if let Some(entry) = metadata.iter_mut().find(is_stale) {
            entry.value = Some(encode_arrow_schema(&Schema { fields, ..first.schema.clone() }));
        }
    }
}
