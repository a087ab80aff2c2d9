//! What the name of an output asks for: its compression, and a format that must be the inputs' own.

use std::path::Path;
use std::sync::Arc;

use extsort_core::{Container, Destination, NewContainer, Result};

use super::{FormatKind, names};
use crate::OutputCodec;
use crate::compression::Decompressed;

pub struct Outputs {
    pub kind: FormatKind,
    /// That of CSV or TSV.
    pub separator: Option<u8>,
    /// The format that the first input is named for, rightly or not.
    pub named_kind: Option<FormatKind>,
    pub stated_codec: Option<OutputCodec>,
    pub decompressed: Decompressed,
    pub own_container: Option<NewContainer>,
}

impl Outputs {
    pub fn container(&self, destination: &Destination<'_>) -> Result<Option<Arc<dyn Container>>> {
        let path = destination.path();
        path.map_or(Ok(()), |path| self.check_name(path))?;
        let Some(own_container) = &self.own_container else {
            let named = || path.map_or(Ok(OutputCodec::None), |path| self.codec(path, destination));
            return self.stated_codec.map_or_else(named, Ok)?.container();
        };
        let is_named_compressed = path.and_then(names::codec).is_some();
        if self.stated_codec.map_or(is_named_compressed, |codec| codec != OutputCodec::None) {
            refuse!(
                "the {} format is compressed within, as its first input is; give the output no codec, \
                 and no name that ends in one",
                self.kind
            );
        }
        Ok(Some(own_container(destination)))
    }

    fn check_name(&self, path: &Path) -> Result<()> {
        let other = names::kind(path).filter(|&named| !self.may_be_named_as(named));
        let foreign =
            (self.kind.is_table() && names::is_foreign_table(path)).then_some("another format");
        if let Some(named) = other.map(FormatKind::name).or(foreign) {
            refuse!(
                "{}: it is named as {named}, but a sort does not convert, and its input is {}; give \
                 it another name",
                path.display(),
                self.kind
            );
        }
        Ok(())
    }

    fn may_be_named_as(&self, named: FormatKind) -> bool {
        match (self.kind, self.separator) {
            _ if self.named_kind == Some(named) => true,
            (_, Some(b'\t')) => named == FormatKind::Tsv,
            (_, Some(_)) => named == FormatKind::Csv,
            // These may be the bytes of anything.
            (FormatKind::Raw | FormatKind::Gensort, _) => true,
            (FormatKind::Lines | FormatKind::Text, _) => named.is_text(),
            (kind, _) => kind == named,
        }
    }

    fn codec(&self, path: &Path, destination: &Destination<'_>) -> Result<OutputCodec> {
        let replaced =
            || self.decompressed.inputs.iter().find(|(input, _)| destination.replaces(input));
        let codec = names::codec(path).or_else(|| replaced().map(|(_, codec)| codec.parse().ok()));
        match codec {
            None => Ok(OutputCodec::None),
            Some(Some(codec)) => Ok(codec),
            Some(None) => refuse!(
                "{}: outputs are compressed only with gzip or zstd; end its name in .gz or .zst, or \
                 pipe standard output through another compressor",
                path.display()
            ),
        }
    }
}
