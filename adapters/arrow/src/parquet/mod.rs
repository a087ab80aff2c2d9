//! Parquet files.
//!
//! Values are read as they are stored, and written under the first input's own schema and metadata. So
//! no type has to survive a way through Arrow's.

mod column_orders;
mod embedded;
mod file_writer;
mod int96;
mod page_store;
mod pages;
mod read_ahead;
mod reader;
mod scan;
mod schema;
mod settings;
mod sizes;
mod writer;

use std::sync::Arc;

use extsort_core::{Container, Destination, Metadata, Result};
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::file::metadata::{FileMetaData, KeyValue};

use self::embedded::{ArrowSchema, NarrowIndexes};
use self::int96::Int96Times;
use self::reader::{Reader, footer};
use self::schema::Schemas;
use self::settings::Settings;
use self::sizes::Sizes;
use self::writer::ParquetContainer;
use crate::batches::{Batches, Conversion};
use crate::checks::{check_same_columns, check_same_metadata, refuse_range_index};
use crate::dictionaries::Dictionaries;
use crate::file::InputFile;
use crate::table::{Table, TableFormat};

/// The rows that are decoded at a time to be shown. Each may be very long.
const SHOWN_AT_ONCE: usize = 8;

struct Parquet {
    schemas: Arc<Schemas>,
    sizes: Sizes,
    metadata: Option<Vec<KeyValue>>,
}

pub fn open(files: Vec<InputFile>, rule: Metadata, is_only_shown: bool) -> Result<Table> {
    let first_file = &files[0];
    let first_footer = first_file.guard(|| footer(first_file))?;
    let first = Head::of(first_file, first_footer.file_metadata())?;
    let schema = first.footer.schema_descr();
    let details =
        format!("rows: {}, row groups: {}", first.footer.num_rows(), first_footer.num_row_groups());
    let mut sizes = Sizes::new(&first_footer, is_only_shown);
    let mut times = Int96Times::new(schema);
    let mut indexes = NarrowIndexes::new(&first.of_arrow);
    let mut lengths = Vec::new();
    let mut first_footer = Some(first_footer);
    for file in &files {
        let own = first_footer.take().map_or_else(|| file.guard(|| footer(file)), Ok)?;
        first.check_same(&Head::of(file, own.file_metadata())?, file, rule)?;
        let rows_before = sizes.rows;
        file.guard(|| sizes.add(file, &own))?;
        lengths.push((sizes.rows - rows_before) as u64);
        file.guard(|| times.add(file, &own))?;
        file.guard(|| indexes.add(file, &own))?;
    }
    let schemas =
        first_file.guard(|| Schemas::new(schema, &times.types(&first.of_arrow.zones())))?;
    let mut metadata = first.footer.key_value_metadata().cloned();
    indexes.widen(&first.of_arrow, metadata.as_deref_mut().unwrap_or_default());
    Ok(Table {
        fields: schemas.stated.clone(),
        has_opaque_bytes: first.of_arrow.is_unreadable,
        dictionaries: first_file
            .guard(|| Dictionaries::new(&first_file.name, schemas.stored.fields()))?,
        read_memory: sizes.read_memory,
        details,
        format: Box::new(Parquet { schemas: Arc::new(schemas), sizes, metadata }),
        files,
        lengths,
    })
}

/// What a footer says of all the rows of its file.
struct Head {
    footer: FileMetaData,
    /// The columns as Parquet states them.
    stated: arrow_schema::Fields,
    of_arrow: ArrowSchema,
}

impl Head {
    fn of(file: &InputFile, footer: &FileMetaData) -> Result<Self> {
        let stated =
            file.guard(|| Ok(parquet_to_arrow_schema(footer.schema_descr(), None)?.fields))?;
        let head = Self {
            footer: footer.clone(),
            of_arrow: ArrowSchema::of(file, footer, &stated)?,
            stated,
        };
        refuse_range_index(&file.name, head.entries())?;
        Ok(head)
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.footer.key_value_metadata().into_iter().flatten();
        entries.map(|entry| (entry.key.as_str(), entry.value.as_deref().unwrap_or_default()))
    }

    fn check_same(&self, later: &Self, file: &InputFile, rule: Metadata) -> Result<()> {
        check_same_columns(&self.stated, &later.stated, file)?;
        schema::check_same_storage(self.footer.schema_descr(), later.footer.schema_descr(), file)?;
        self.of_arrow.check_same(&later.of_arrow, file, rule)?;
        check_same_metadata(self.entries(), later.entries(), file, rule)
    }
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
