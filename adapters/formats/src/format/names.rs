//! What the name of a file says of its format and its compression.

use std::path::Path;

use super::FormatKind;
use crate::OutputCodec;

/// The extensions of formats. The first of each is the one that its parts get.
const FORMATS: &[(&str, FormatKind)] = &[
    ("csv", FormatKind::Csv),
    ("tsv", FormatKind::Tsv),
    ("tab", FormatKind::Tsv),
    ("jsonl", FormatKind::Jsonl),
    ("ndjson", FormatKind::Jsonl),
    ("json", FormatKind::Jsonl),
    ("parquet", FormatKind::Parquet),
    ("parq", FormatKind::Parquet),
    ("arrow", FormatKind::Arrow),
    ("arrows", FormatKind::Arrow),
    ("feather", FormatKind::Arrow),
    ("npy", FormatKind::Npy),
    ("las", FormatKind::Las),
    ("fits", FormatKind::Fits),
];

/// The extensions of compressed files, and the codec that writes each, if any does.
const CODECS: &[(&str, Option<OutputCodec>)] = &[
    ("gz", Some(OutputCodec::Gzip)),
    ("gzip", Some(OutputCodec::Gzip)),
    ("bgz", Some(OutputCodec::Gzip)),
    ("zst", Some(OutputCodec::Zstd)),
    ("zstd", Some(OutputCodec::Zstd)),
    ("xz", None),
    ("bz2", None),
    ("lz4", None),
    ("lzma", None),
    ("lz", None),
    ("br", None),
    ("zip", None),
    ("7z", None),
    ("tgz", None),
];

/// The extensions of tables that no format writes.
const FOREIGN_TABLES: &[&str] = &["avro", "h5", "hdf5", "ods", "orc", "sqlite", "xlsx"];

/// Whether `path` is named as such a table.
pub fn is_foreign_table(path: &Path) -> bool {
    path.extension()
        .is_some_and(|own| FOREIGN_TABLES.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

fn look_up<T: Copy>(table: &[(&str, T)], path: &Path) -> Option<T> {
    let extension = path.extension()?;
    table.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|&(_, found)| found)
}

/// The format that `path` is named for, under any compression.
pub fn kind(path: &Path) -> Option<FormatKind> {
    look_up(FORMATS, if codec(path).is_some() { path.file_stem()?.as_ref() } else { path })
}

/// If `path` is named as compressed, the codec that writes such files.
pub fn codec(path: &Path) -> Option<Option<OutputCodec>> {
    look_up(CODECS, path)
}

/// What ends the name of a part. Only tables have one.
pub fn part_extension(kind: FormatKind) -> String {
    let found = FORMATS.iter().find(|(_, own)| *own == kind && kind.is_table());
    found.map_or(String::new(), |(extension, _)| format!(".{extension}"))
}
