//! What the inputs of a table must have in common, and what none of them may have.

use std::path::Path;

use arrow_schema::Fields;
use extsort_core::{Error, Metadata, Result};

use crate::file::InputFile;

/// Refuses a later `file` whose columns are not those of the first.
pub fn check_same_columns(first: &Fields, own: &Fields, file: &InputFile) -> Result<()> {
    let describe = |fields: &Fields, place: usize| match fields.get(place) {
        None => "missing".into(),
        Some(field) => {
            let nulls = if field.is_nullable() { "" } else { "non-null " };
            let order = if field.dict_is_ordered() == Some(true) { "ordered " } else { "" };
            format!("{:?} of {nulls}{order}{}", field.name(), field.data_type())
        }
    };
    let differs = |&place: &usize| {
        describe(first, place) != describe(own, place)
            || first[place].data_type() != own[place].data_type()
    };
    let Some(place) = (0..first.len().max(own.len())).find(differs) else { return Ok(()) };
    Err(file.invalid(format!(
        "its schema differs from the first input's: column #{place} is {} here, and {} there",
        describe(own, place),
        describe(first, place)
    )))
}

/// Refuses a table whose metadata has a named index of pandas as a range. No row holds its own value of that.
pub fn refuse_range_index<'a>(
    name: &Path,
    metadata: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<()> {
    const NAMED_RANGE: &str = r#"{"kind": "range", "name": ""#;
    let of_pandas = metadata.into_iter().find(|(key, _)| *key == "pandas");
    let Some((_, rest)) = of_pandas.and_then(|(_, value)| value.split_once(NAMED_RANGE)) else {
        return Ok(());
    };
    let index = rest.split('"').next().unwrap_or_default();
    let cause = format!(
        "its index {index:?} of pandas is stored as a range, and would not follow the rows; make it a \
         column with reset_index()"
    );
    Err(Error::invalid_input(name, cause))
}

/// Decides on a later `file` whose metadata, as keys and values, may differ from the first's.
pub fn check_same_metadata<'a>(
    first: impl IntoIterator<Item = (&'a str, &'a str)>,
    own: impl IntoIterator<Item = (&'a str, &'a str)>,
    file: &InputFile,
    rule: Metadata,
) -> Result<()> {
    // That of pandas repeats the schema, and counts the rows. The other is the schema itself.
    const RESTATED: [&str; 2] = ["pandas", "ARROW:schema"];
    let matters = |(key, _): &(&str, &str)| !RESTATED.contains(key);
    let first: std::collections::BTreeSet<_> = first.into_iter().filter(matters).collect();
    let own = own.into_iter().filter(matters).collect();
    let Some((key, _)) = first.symmetric_difference(&own).next() else { return Ok(()) };
    rule.allow(&file.name, &format!("its metadata {key:?} differs from the first input's"))
}

/// The same for what the fields of its schema say besides their names.
pub fn check_same_fields(
    first: &Fields,
    own: &Fields,
    file: &InputFile,
    rule: Metadata,
) -> Result<()> {
    let Some((field, _)) = first.iter().zip(own).find(|(first, own)| first != own) else {
        return Ok(());
    };
    let name = field.name();
    rule.allow(
        &file.name,
        &format!("the metadata of its column {name:?} differs from the first input's"),
    )
}
