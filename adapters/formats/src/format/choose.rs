//! Chooses the format where the options name none: by an input's first bytes, then by the keys, and
//! then by the names of the inputs. Other text is lines.

use std::path::Path;

use extsort_core::{Error, Result, Source};

use super::magic::Signature;
use super::options::Options;
use super::{FormatKind, names};
use crate::Field;
use crate::text::encoding::wide_encoding;

/// The bytes in which a NUL shows that a file is no text.
const REACH: u64 = 4096;

pub fn kind(
    options: &Options,
    layout_file: Option<&Path>,
    sources: &mut [Source<'_>],
) -> Result<FormatKind> {
    if sources.is_empty() {
        refuse!("pushed records need a layout: give a record size, a dtype or the gensort format");
    }
    let mut first = 0;
    while first + 1 < sources.len() && sources[first].peek(0..1)?.is_empty() {
        first += 1;
    }
    let name = sources[first].name().to_owned();
    match Signature::of(&mut sources[first])? {
        Some(signature @ Signature::Described(_)) if options.has_header_or_trailer() => {
            return Err(
                signature.refusal(&name, "it has its own header and trailer, so drop the option")
            );
        }
        Some(Signature::Described(kind)) => return Ok(kind),
        Some(signature) => return Err(signature.refusal(&name, "")),
        None => {}
    }
    if options.has_gnu_keys() || options.zero_terminated {
        return Ok(FormatKind::Lines);
    } else if let Some(kind) = named_table(sources)?.filter(|_| options.fields.is_empty()) {
        return Ok(kind);
    } else if let Some(layout_file) = layout_file {
        refuse!(
            "{}: it states no format and no record_size, and {} does not describe itself; add one \
             of them",
            layout_file.display(),
            name.display()
        );
    }
    let speaks_of_text = options.chars || options.comment.is_some() || options.separator.is_some();
    for (number, source) in sources.iter_mut().enumerate().filter(|_| !speaks_of_text) {
        // A later stream would have to keep what was looked at until its turn.
        if number == first || source.size().is_some() {
            refuse_binary(source)?;
        }
    }
    if !options.keys.iter().chain(&options.sums).any(|spec| names_column(options, spec)) {
        return Ok(FormatKind::Lines);
    }
    // This passes over a byte-order mark too, and over the zeros of UTF-16.
    let is_json =
        sources[first].peek(0..REACH)?.into_iter().find(u8::is_ascii_graphic) == Some(b'{');
    Ok(if is_json { FormatKind::Jsonl } else { FormatKind::Csv })
}

fn names_column(options: &Options, spec: &str) -> bool {
    let has_offset =
        spec.split_once(':').is_some_and(|(offset, _)| offset.trim().parse::<usize>().is_ok());
    options.fields.is_empty() && !has_offset && spec.parse::<Field>().is_err()
}

/// The kind of table that the inputs are named for. They must agree.
fn named_table(sources: &[Source<'_>]) -> Result<Option<FormatKind>> {
    let mut named = sources.iter().filter_map(|source| {
        names::kind(source.name()).filter(|kind| kind.is_table()).map(|kind| (source.name(), kind))
    });
    let Some((first, kind)) = named.next() else { return Ok(None) };
    let family = |kind| if kind == FormatKind::Tsv { FormatKind::Csv } else { kind };
    match named.find(|(_, other)| family(*other) != family(kind)) {
        None => Ok(Some(kind)),
        Some((name, other)) => {
            let cause = format!(
                "it is named as {other}, and {} as {kind}; sort them apart",
                first.display()
            );
            Err(Error::invalid_input(name, cause))
        }
    }
}

fn refuse_binary(source: &mut Source<'_>) -> Result<()> {
    let start = source.peek(0..REACH)?;
    // A format says more about a file with a signature.
    if !start.contains(&0) || wide_encoding(&start).is_some() || Signature::of(source)?.is_some() {
        return Ok(());
    }
    let cause = "it is binary, and its layout is not known; give --record-size, --layout or --format \
                 gensort, or for text -z or --format lines";
    Err(Error::invalid_input(source.name(), cause))
}
