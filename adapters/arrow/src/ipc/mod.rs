//! Arrow IPC: files, which are also called Feather, and streams.

mod message;
mod sizes;
mod writer;

use std::io::BufReader;
use std::sync::Arc;

use arrow_array::RecordBatchReader;
use arrow_ipc::CompressionType;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;
use extsort_core::{Container, Destination, Metadata, Result};

use self::sizes::Sizes;
use self::writer::IpcContainer;
use crate::batches::{Batches, Conversion};
use crate::checks::{
    check_same_columns, check_same_fields, check_same_metadata, refuse_range_index,
};
use crate::dictionaries::Dictionaries;
use crate::failure::Fallible;
use crate::file::InputFile;
use crate::table::{Table, TableFormat};

/// A file starts and ends with it, and a stream does not.
const MAGIC: &[u8] = b"ARROW1";

/// What an output has from the first input.
#[derive(Clone)]
struct Ipc {
    schema: SchemaRef,
    /// The metadata in the footer. A stream has none.
    footer: Option<Vec<(String, String)>>,
    compression: Option<CompressionType>,
    /// About the bytes in the longest row.
    row_size: usize,
}

pub fn open(files: Vec<InputFile>, rule: Metadata) -> Result<Table> {
    let mut sizes = Sizes::default();
    let mut first: Option<(SchemaRef, Option<Vec<_>>)> = None;
    let mut details = String::new();
    let mut lengths = Vec::new();
    for file in &files {
        let rows_before = sizes.rows;
        let head = file.guard(|| sizes.add(file))?;
        refuse_range_index(&file.name, entries(&head.0, &None))?;
        lengths.push(sizes.rows - rows_before);
        let Some((schema, footer)) = &first else {
            details = format!("{} rows in {} batches", sizes.rows, sizes.batches);
            first = Some(head);
            continue;
        };
        check_same_columns(schema.fields(), head.0.fields(), file)?;
        check_same_fields(schema.fields(), head.0.fields(), file, rule)?;
        check_same_metadata(entries(schema, footer), entries(&head.0, &head.1), file, rule)?;
    }
    let (schema, footer) = first.expect("there is an input");
    let ipc = Ipc { schema, footer, compression: sizes.compression, row_size: sizes.row_size };

    // A file has room for one dictionary of each column, so a merge must know all values ahead.
    let fields = ipc.schema.fields().clone();
    let mut dictionaries = files[0].guard(|| Dictionaries::new(&files[0].name, &fields))?;
    for file in if dictionaries.is_empty() { &[] } else { &files[..] } {
        if sizes.read_memory as u64 > file.budget {
            break;
        }
        for batch in ipc.read(file) {
            file.guard(|| dictionaries.replace(&file.name, batch?.columns()))?;
            if dictionaries.memory() as u64 > file.budget {
                let cause = "the dictionaries of its columns need more than the memory budget";
                return Err(file.invalid(format!(
                    "{cause}: those so far take {} bytes, and the sort needs about twice that",
                    dictionaries.memory()
                )));
            }
        }
    }
    let read_memory = sizes.read_memory;
    Ok(Table {
        files,
        lengths,
        has_opaque_bytes: false,
        format: Box::new(ipc),
        fields,
        dictionaries,
        read_memory,
        details,
    })
}

fn entries<'a>(
    schema: &'a SchemaRef,
    footer: &'a Option<Vec<(String, String)>>,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let of_footer = footer.iter().flatten().map(|(key, value)| (key, value));
    schema.metadata().iter().chain(of_footer).map(|(key, value)| (key.as_str(), value.as_str()))
}

fn has_footer(file: &InputFile) -> Fallible<bool> {
    Ok(file.bytes(0, MAGIC.len())? == MAGIC)
}

fn reader(file: &InputFile) -> Fallible<Box<dyn RecordBatchReader + Send>> {
    Ok(match has_footer(file)? {
        true => Box::new(FileReader::try_new(file.clone(), None)?),
        false => Box::new(StreamReader::try_new(BufReader::new(file.clone()), None)?),
    })
}

impl TableFormat for Ipc {
    fn read(&self, file: &InputFile) -> Batches {
        let (file, mut batches) = (file.clone(), None);
        Box::new(std::iter::from_fn(move || {
            let next = || {
                let reader = batches.take().map_or_else(|| reader(&file), Ok)?;
                Ok(batches.insert(reader).next().transpose()?)
            };
            file.guard(next).transpose()
        }))
    }

    fn show(&self, file: &InputFile, _: usize) -> Result<Batches> {
        Ok(self.read(file))
    }

    fn container(&self, conversion: &Conversion, _: &Destination<'_>) -> Arc<dyn Container> {
        Arc::new(IpcContainer { like: self.clone(), conversion: conversion.clone() })
    }
}
