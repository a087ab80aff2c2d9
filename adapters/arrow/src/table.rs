//! The inputs of a sort as one table, whatever their format.

use std::path::Path;
use std::sync::{Arc, Mutex};

use arrow_schema::Fields;
use extsort_core::{Container, Destination, Error, Metadata, NewContainer, Result, Schema, Source};

use crate::batches::{Batches, Conversion, FORMS_OF_SLICE, Pairs};
use crate::dictionaries::Dictionaries;
use crate::file::InputFile;
use crate::{Column, Preview, SortColumn, columns, ipc, parquet, preview, rows, types};

/// What differs between the formats.
pub trait TableFormat: Send + Sync {
    /// The batches of one input. Nothing is read or allocated before the first.
    fn read(&self, file: &InputFile) -> Batches;

    /// The same in the types that the table states, for a look at so many `rows`.
    fn show(&self, file: &InputFile, rows: usize) -> Result<Batches>;

    fn container(
        &self,
        conversion: &Conversion,
        destination: &Destination<'_>,
    ) -> Arc<dyn Container>;
}

/// Files of one schema, whose sizes have been looked at.
pub struct Table {
    pub(crate) files: Vec<InputFile>,
    /// The rows that each states.
    pub(crate) lengths: Vec<u64>,
    pub(crate) format: Box<dyn TableFormat>,
    /// The columns, in the types that the files state.
    pub(crate) fields: Fields,
    /// Whether bytes of one size may be numbers, of a type that only their writer knows.
    pub(crate) has_opaque_bytes: bool,
    pub(crate) dictionaries: Dictionaries,
    /// What reading one file allocates at most.
    pub(crate) read_memory: usize,
    /// A few words on the first file.
    pub details: String,
}

impl Table {
    /// Opens Parquet files, of which there must be one at least.
    pub fn of_parquet(sources: &mut [Source<'_>], metadata: Metadata) -> Result<Self> {
        parquet::open(open_all(sources, "Parquet")?, metadata)
    }

    /// Opens files or streams of Arrow IPC, of which there must be one at least.
    pub fn of_ipc(sources: &mut [Source<'_>], metadata: Metadata) -> Result<Self> {
        ipc::open(open_all(sources, "Arrow IPC")?, metadata)
    }

    /// The columns that a key can name.
    pub fn columns(&self) -> Vec<Column> {
        let mut columns = columns(&self.fields);
        columns.iter_mut().for_each(|column| column.has_opaque_bytes = self.has_opaque_bytes);
        columns
    }

    /// The first `rows` of the first file.
    pub fn preview(&self, rows: usize) -> Result<Preview> {
        let (file, mut shown) = (&self.files[0], Preview::new());
        let mut batches = self.format.show(file, rows)?;
        while shown.len() < rows
            && let Some(batch) = batches.next().transpose()?
        {
            file.guard(|| preview::add_rows(&batch, rows, &mut shown))?;
        }
        Ok(shown)
    }

    /// Has the `sources` that it was opened from give pairs with this `key`.
    pub fn sort_by(
        self,
        key: Vec<SortColumn>,
        sources: &mut [Source<'_>],
    ) -> (Schema, NewContainer) {
        let Self { files, lengths, format, fields, dictionaries, read_memory, .. } = self;
        let slice_size = rows::batch_size(fields.iter().flat_map(types::leaves).count());
        let shared = dictionaries.memory() + files.iter().map(InputFile::memory).sum::<usize>();
        let dictionaries = Arc::new(Mutex::new(dictionaries));
        let conversion = Conversion { key: key.into(), dictionaries, slice_size };
        for ((source, file), len) in sources.iter_mut().zip(files).zip(lengths) {
            let mut pairs = Pairs::new(file.name.clone(), format.read(&file), conversion.clone());
            pairs.len = Some(len);
            source.replace_with_batches(pairs);
        }
        let memory = read_memory.saturating_add(FORMS_OF_SLICE * slice_size + shared);
        let schema = Schema::of_batches().stream_memory(memory);
        (schema, Arc::new(move |destination| format.container(&conversion, destination)))
    }
}

fn open_all(sources: &mut [Source<'_>], format: &'static str) -> Result<Vec<InputFile>> {
    sources.iter_mut().map(|source| InputFile::open(source, format)).collect()
}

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
