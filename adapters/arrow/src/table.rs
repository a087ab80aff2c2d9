//! The inputs of a sort as one table, whatever their format.

use std::sync::Arc;

use arrow_schema::Fields;
use extsort_core::{Container, Destination, Metadata, NewContainer, Result, Schema, Source};

use crate::batches::{Batches, Conversion, FORMS_OF_SLICE, RowPairs};
use crate::dictionaries::Dictionaries;
use crate::file::InputFile;
use crate::{Column, Preview, SortColumn, columns, ipc, parquet, preview};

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
    /// Opens Parquet files, of which there must be one at least. If it `is_only_shown`, the memory of a
    /// sort is not worked out exactly.
    pub fn of_parquet(
        sources: &mut [Source<'_>],
        metadata: Metadata,
        is_only_shown: bool,
    ) -> Result<Self> {
        parquet::open(open_all(sources, "Parquet")?, metadata, is_only_shown)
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
        let shared = dictionaries.memory() + files.iter().map(InputFile::memory).sum::<usize>();
        let conversion = Conversion::new(key, dictionaries, &fields);
        for ((source, file), len) in sources.iter_mut().zip(files).zip(lengths) {
            let mut pairs =
                RowPairs::new(file.name.clone(), format.read(&file), conversion.clone());
            pairs.len = Some(len);
            source.replace_with_batches(pairs);
        }
        let memory = read_memory.saturating_add(FORMS_OF_SLICE * conversion.slice_size + shared);
        let schema = Schema::of_batches().stream_memory(memory);
        (schema, Arc::new(move |destination| format.container(&conversion, destination)))
    }
}

fn open_all(sources: &mut [Source<'_>], format: &'static str) -> Result<Vec<InputFile>> {
    sources.iter_mut().map(|source| InputFile::open(source, format)).collect()
}
