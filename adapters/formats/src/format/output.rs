//! What the name of an output asks for: its compression, and a format that must be the inputs' own.

use std::path::Path;
use std::sync::Arc;

use extsort_core::{Container, Destination, Result};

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
}

impl Outputs {
    pub fn container(&self, destination: &Destination<'_>) -> Result<Option<Arc<dyn Container>>> {
        let Some(path) = destination.path() else {
            return self.stated_codec.unwrap_or(OutputCodec::None).container();
        };
        if let Some(named) = names::kind(path).filter(|&named| !self.may_be_named_as(named)) {
            refuse!(
                "{}: it is named as {named}, but a sort does not convert, and its input is {}; give \
                 it another name",
                path.display(),
                self.kind
            );
        }
        self.stated_codec.map_or_else(|| self.codec(path, destination), Ok)?.container()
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
