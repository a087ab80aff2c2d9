//! Parquet and Arrow, which `extsort-arrow` reads and writes. Here their keys are looked up.

use std::path::Path;

use extsort_arrow::{Class, Column, SortColumn, Table};
use extsort_core::{Error, Result, Source};

use super::magic::Signature;
use super::options::Options;
use super::{FormatKind, Found, Preview, show};
use crate::limits::MAX_FIELDS;
use crate::text::column::{ColumnSpec, Stated, column_number, find_name, no_such_column};

pub fn open(kind: FormatKind, options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    let Some(name) = sources.first().map(|first| first.name().to_owned()) else {
        refuse!("the {kind} format is for files, and not for records that are pushed");
    };
    for source in sources.iter_mut() {
        if let Some(other) = Signature::of(source)?.filter(|own| *own != Signature::Described(kind))
        {
            return Err(other.refusal(source.name(), &format!("it cannot be sorted as {kind}")));
        }
    }
    let table = match kind {
        FormatKind::Parquet => {
            Table::of_parquet(sources, options.metadata, options.shown.is_some())?
        }
        _ => Table::of_ipc(sources, options.metadata)?,
    };
    let columns = table.columns();
    let key = match options.shown {
        Some(_) if options.keys.is_empty() => Vec::new(),
        _ => sort_columns(&name, &columns, &options.keys)?,
    };
    let preview = options.shown.map(|rows| preview(&table, &columns, rows)).transpose()?;
    let details = table.details.clone();
    let (mut schema, container) = table.sort_by(key, sources);
    if let Some(keep) = options.keep {
        schema = schema.combine(std::sync::Arc::new(keep));
    }
    Ok(Found {
        details,
        preview,
        container: Some(container),
        ..Found::of_any_length(schema, options)
    })
}

fn preview(table: &Table, columns: &[Column], rows: usize) -> Result<Preview> {
    let types: Vec<_> =
        outermost(columns).map(|column| (column.name.clone(), column.type_name())).collect();
    let mut preview = Preview::new(types.into_iter());
    for row in table.preview(rows.min(show::MAX_RECORDS))? {
        preview.add_texts(row.into_iter());
    }
    Ok(preview)
}

fn outermost(columns: &[Column]) -> impl Iterator<Item = &Column> {
    columns.iter().filter(|column| column.path.len() == 1)
}

/// The key that `specs` name among the `columns` of `input`. With none it is all columns.
pub fn sort_columns(input: &Path, columns: &[Column], specs: &[String]) -> Result<Vec<SortColumn>> {
    let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
    let mut key = Vec::new();
    for spec in specs {
        let (spec, column) = find(input, columns, &names, spec)?;
        key.push(part(
            input,
            &spec,
            column,
            "a key is a flat column, or a flat field of a struct as a.b",
        )?);
    }
    for column in outermost(columns).filter(|_| specs.is_empty()) {
        key.push(part(input, &ColumnSpec::plain(&column.name), column, "name the key's columns")?);
    }
    if key.is_empty() {
        return Err(Error::invalid_input(input, "it has no columns"));
    } else if key.len() > MAX_FIELDS {
        refuse!("a key has at most {MAX_FIELDS} columns; name some with -k");
    }
    Ok(key)
}

fn find<'a>(
    input: &Path,
    columns: &'a [Column],
    names: &[String],
    spec: &'a str,
) -> Result<(ColumnSpec<'a>, &'a Column)> {
    let places = |name: &str| match column_number(name) {
        Some(number) => {
            columns.iter().position(|column| column.path == [number]).map(|place| vec![place])
        }
        None => Some(find_name(names, name)).filter(|places| !places.is_empty()),
    };
    let Some((reading, places)) = ColumnSpec::find(spec, places) else {
        return Err(no_such_column(input, spec, names, ""));
    };
    if places.len() > 1 {
        let cause =
            format!("two columns are named {:?}; give the number of one, from '#0'", reading.name);
        return Err(Error::invalid_input(input, cause));
    }
    Ok((reading, &columns[places[0]]))
}

fn part(input: &Path, spec: &ColumnSpec<'_>, column: &Column, advice: &str) -> Result<SortColumn> {
    let consequence = match (column.class(), &spec.stated) {
        (Class::Unordered, _) => format!("which has no order; {advice}"),
        (_, None)
        | (Class::Text, Some(Stated::Text))
        | (Class::Number, Some(Stated::Number))
        | (Class::Time, Some(Stated::Date(None))) => {
            return Ok(SortColumn {
                column: column.clone(),
                is_descending: spec.direction.is_descending,
                has_nulls_first: spec.direction.has_nulls_first,
            });
        }
        (_, Some(_)) => "and sorts only as that; drop the type from the key".into(),
    };
    let cause =
        format!("the column {:?} has the type {}, {consequence}", column.name, column.type_name());
    Err(Error::invalid_input(input, cause))
}
