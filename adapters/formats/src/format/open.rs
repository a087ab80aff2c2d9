//! Finds the format of the inputs, and has its module open them.

use extsort_core::{Format, Result, Schema, Source};

use super::options::Options;
use super::output::Outputs;
#[cfg(feature = "arrow")]
use super::table;
use super::{FileFormat, FormatKind, Found, choose, fits, las, names, npy, raw, show};
use crate::compression::{Decompressed, while_decompressed};
#[cfg(feature = "tables")]
use crate::text::{csv, jsonl};
use crate::text::{fixed, lines};

impl FileFormat {
    pub(crate) fn show(&self, source: Source<'_>, records: usize) -> Result<String> {
        let mut sources = [source];
        let mut format = self.clone();
        format.given.shown = Some(records);
        let (kind, found) = format.find(&mut sources)?;
        let counts_chars = self.given.chars || self.filed.chars;
        show::show(kind, &found, counts_chars, &mut sources[0], records)
    }

    /// The format that the options or the layout file name or imply. With none, the inputs decide.
    fn stated_kind(&self) -> Option<FormatKind> {
        let implies_raw = self.given.implies_raw() || self.filed.implies_raw();
        self.given.kind.or(self.filed.kind).or(implies_raw.then_some(FormatKind::Raw))
    }

    /// Opens the inputs as [`Format::open`] does, and says which format they have.
    pub fn open_with_kind(&self, sources: &mut [Source<'_>]) -> Result<(FormatKind, Schema)> {
        self.find(sources).map(|(kind, found)| (kind, found.schema))
    }

    fn find(&self, sources: &mut [Source<'_>]) -> Result<(FormatKind, Found)> {
        let options = self.given.clone().with_file(&self.filed)?;
        let open = |sources: &mut [Source<'_>]| self.open_contents(&options, sources);
        // Whoever names the raw format insists on the bytes that are there.
        let ((kind, found), decompressed) = match options.kind {
            Some(FormatKind::Raw) => (open(sources)?, Decompressed::default()),
            _ => while_decompressed(sources, open)?,
        };
        let memory = decompressed.memory;
        let part_kind = if found.separator == Some(b'\t') { FormatKind::Tsv } else { kind };
        let outputs = Outputs {
            kind,
            separator: found.separator,
            named_kind: sources.first().and_then(|first| names::kind(first.name())),
            stated_codec: options.output_codec,
            decompressed,
            own_container: found.container.clone(),
        };
        let found = found.map(|schema| {
            let schema =
                schema.stream_memory(memory).part_extension(names::part_extension(part_kind));
            schema.contained_in(move |destination| outputs.container(destination))
        });
        Ok((kind, found.warn(options.warning(kind))))
    }

    fn open_contents(
        &self,
        options: &Options,
        sources: &mut [Source<'_>],
    ) -> Result<(FormatKind, Found)> {
        let kind = match self.stated_kind() {
            Some(kind) => kind,
            None => choose::kind(options, self.layout_file.as_deref(), sources)?,
        };
        options.check(kind)?;
        let found = match kind {
            FormatKind::Gensort => raw::open_gensort(options, sources),
            FormatKind::Raw => raw::open(options, sources),
            FormatKind::Text => fixed::open(options, sources),
            FormatKind::Lines => lines::open(options, sources),
            FormatKind::Npy => npy::open(options, sources),
            FormatKind::Las => las::open(options, sources),
            FormatKind::Fits => fits::open(options, sources),
            #[cfg(feature = "tables")]
            FormatKind::Csv => csv::open(options, sources, b','),
            #[cfg(feature = "tables")]
            FormatKind::Tsv => csv::open(options, sources, b'\t'),
            #[cfg(feature = "tables")]
            FormatKind::Jsonl => jsonl::open(options, sources),
            #[cfg(not(feature = "tables"))]
            FormatKind::Csv | FormatKind::Tsv | FormatKind::Jsonl => {
                refuse!("this build reads no {kind}; turn on the feature `tables`")
            }
            #[cfg(feature = "arrow")]
            FormatKind::Parquet | FormatKind::Arrow => table::open(kind, options, sources),
            #[cfg(not(feature = "arrow"))]
            FormatKind::Parquet | FormatKind::Arrow => {
                refuse!("this build cannot read {}; turn on the feature `arrow`", kind.a_file())
            }
        };
        Ok((kind, found?))
    }
}

impl Format for FileFormat {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        Ok(self.find(sources)?.1.schema)
    }
}
