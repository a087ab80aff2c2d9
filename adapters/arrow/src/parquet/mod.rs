//! Parquet files.
//!
//! Values are read as they are stored, and written under the first input's own schema and metadata. So
//! no type has to survive a way through Arrow's.

mod column_orders;
mod file_writer;
mod int96;
mod page_store;
mod pages;
mod read_ahead;
mod reader;
mod schema;
mod settings;
mod sizes;
mod writer;

use std::sync::Arc;

use arrow_schema::Fields;
use extsort_core::{Container, Destination, Metadata, Result};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{arrow_reader::ArrowReaderOptions, parquet_to_arrow_schema};
use parquet::file::metadata::{FileMetaData, KeyValue};

use self::int96::Int96Times;
use self::reader::{Reader, footer};
use self::schema::Schemas;
use self::settings::Settings;
use self::sizes::Sizes;
use self::writer::ParquetContainer;
use crate::batches::{Batches, Conversion};
use crate::dictionaries::Dictionaries;
use crate::file::InputFile;
use crate::table::{
    Table, TableFormat, check_same_columns, check_same_fields, check_same_metadata,
};
use crate::types::leaves;

/// Polars keeps the values of an enum in the metadata of its field, under a key that starts so.
const POLARS_ENUM: &str = "_PL_ENUM_VALUES";

/// The rows that are decoded at a time to be shown. Each may be very long.
const SHOWN_AT_ONCE: usize = 8;

struct Parquet {
    schemas: Arc<Schemas>,
    sizes: Sizes,
    metadata: Option<Vec<KeyValue>>,
}

pub fn open(files: Vec<InputFile>, rule: Metadata) -> Result<Table> {
    let first_file = &files[0];
    let first = first_file.guard(|| footer(first_file))?;
    let (stated, of_arrow) = first_file.guard(|| fields(first.file_metadata()))?;
    refuse_ordered_dictionaries(&of_arrow, first_file)?;
    let mut sizes = Sizes::new(&first);
    let mut times = Int96Times::new(first.file_metadata().schema_descr());
    for (number, file) in files.iter().enumerate() {
        let later = (number > 0).then(|| file.guard(|| footer(file))).transpose()?;
        if let Some(later) = later.as_ref().map(|later| later.file_metadata()) {
            let (own, own_of_arrow) = file.guard(|| fields(later))?;
            check_same_columns(&stated, &own, file)?;
            schema::check_same_storage(
                first.file_metadata().schema_descr(),
                later.schema_descr(),
                file,
            )?;
            check_same_metadata(entries(first.file_metadata()), entries(later), file, rule)?;
            refuse_ordered_dictionaries(&own_of_arrow, file)?;
            check_same_fields(&of_arrow, &own_of_arrow, file, rule)?;
        }
        let own = later.as_ref().unwrap_or(&first);
        file.guard(|| sizes.add(file, own))?;
        file.guard(|| times.add(file, own))?;
    }
    let schema = first.file_metadata().schema_descr();
    let schemas = Arc::new(first_file.guard(|| Schemas::new(schema, &times.units()))?);
    let (rows, groups) = (first.file_metadata().num_rows(), first.num_row_groups());
    let metadata = first.file_metadata().key_value_metadata().cloned();
    Ok(Table {
        fields: schemas.stated.clone(),
        dictionaries: first_file
            .guard(|| Dictionaries::new(&first_file.name, schemas.stored.fields()))?,
        read_memory: sizes.read_memory,
        details: format!("{rows} rows in {groups} row groups"),
        format: Box::new(Parquet { schemas, sizes, metadata }),
        files,
    })
}

/// The columns as Parquet states them, and as the Arrow schema in its metadata does, if it has one.
fn fields(file: &FileMetaData) -> crate::failure::Fallible<(Fields, Fields)> {
    let stated = parquet_to_arrow_schema(file.schema_descr(), None)?.fields;
    let of_arrow = parquet_to_arrow_schema(file.schema_descr(), file.key_value_metadata());
    Ok((stated.clone(), of_arrow.map_or(stated, |schema| schema.fields)))
}

fn entries(file: &FileMetaData) -> impl Iterator<Item = (&str, &str)> {
    let entries = file.key_value_metadata().into_iter().flatten();
    entries.map(|entry| (entry.key.as_str(), entry.value.as_deref().unwrap_or_default()))
}

/// Readers take the order of such a column from its dictionary pages, which follow the order of the rows.
fn refuse_ordered_dictionaries(fields: &Fields, file: &InputFile) -> Result<()> {
    let has_one = |column| {
        leaves(column).iter().any(|leaf| {
            leaf.dict_is_ordered() == Some(true)
                && !leaf.metadata().keys().any(|key| key.starts_with(POLARS_ENUM))
        })
    };
    let Some(column) = fields.iter().find(|column| has_one(column)) else { return Ok(()) };
    Err(file.invalid(format!(
        "the column {:?} has ordered categories, whose order a sorted Parquet file would lose; store \
         it unordered, or the table as Arrow IPC",
        column.name()
    )))
}

impl TableFormat for Parquet {
    fn read(&self, file: &InputFile) -> Batches {
        read_ahead::if_worthwhile(file, Box::new(Reader::new(file.clone(), self.schemas.clone())))
    }

    fn show(&self, file: &InputFile, rows: usize) -> Result<Batches> {
        let stated = Arc::new(arrow_schema::Schema::new(self.schemas.stated.clone()));
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true).with_schema(stated);
        let mut reader = file.guard(|| {
            let builder =
                ParquetRecordBatchReaderBuilder::try_new_with_options(file.clone(), options)?;
            Ok(builder.with_batch_size(SHOWN_AT_ONCE).with_limit(rows).build()?)
        })?;
        let file = file.clone();
        let next = move || file.guard(|| Ok(reader.next().transpose()?)).transpose();
        Ok(Box::new(std::iter::from_fn(next)))
    }

    fn container(
        &self,
        conversion: &Conversion,
        destination: &Destination<'_>,
    ) -> Arc<dyn Container> {
        let settings = Settings::new(&self.schemas.written, &self.sizes);
        let properties = settings.properties(&conversion.key, destination.is_reversed());
        Arc::new(ParquetContainer {
            schemas: self.schemas.clone(),
            properties: Arc::new(properties.set_key_value_metadata(self.metadata.clone()).build()),
            conversion: conversion.clone(),
            memory: settings.memory(),
            thread_memory: settings.thread_memory(),
            row_group_size: settings.row_group_size(),
            spool: destination.spool(),
        })
    }
}
