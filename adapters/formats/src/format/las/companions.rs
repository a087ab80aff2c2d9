//! The files that go with a LAS file: they have its name, and another extension.

use std::path::Path;

use extsort_core::{Destination, Error, Result, Source};

use crate::format::join::Digest;

const SPATIAL_INDEX: &[&str] = &["lax", "LAX"];

/// The second pair is compressed.
const WAVEFORMS: &[&str] = &["wdp", "WDP", "wpz", "WPZ"];

/// Refuses an output beside a spatial index, through which readers would miss its points.
pub fn refuse_index(destination: &Destination<'_>) -> Result<()> {
    match destination.path().and_then(|output| find(destination, output, SPATIAL_INDEX)) {
        Some(index) => Err(Error::invalid_option(format!(
            "{}: this spatial index would not fit the sorted points, and readers that use it would \
             miss them; delete it and index the output anew, or give the output another name",
            index.name().display()
        ))),
        None => Ok(()),
    }
}

/// Refuses an output that lacks the file of waveforms which the points of `input` refer to.
pub fn require_waveforms(destination: &Destination<'_>, input: &Path) -> Result<()> {
    let refusal = |advice: String| {
        Error::invalid_input(
            input,
            format!("its points refer to waveforms in another file; {advice}"),
        )
    };
    let Some(output) = destination.path() else {
        return Err(refusal("write one regular file, beside a copy of the .wdp file".into()));
    };
    let Some(mut found) = find(destination, output, WAVEFORMS) else {
        let wanted = output.with_extension(WAVEFORMS[0]);
        return Err(refusal(format!("copy or link that to {} first", wanted.display())));
    };
    let Some(mut original) = find(destination, input, WAVEFORMS) else {
        return Err(refusal("sort it as a file that lies beside its .wdp file".into()));
    };
    let digest = |file: &mut Source<'_>| Digest::peek(file, 0, u64::MAX);
    if found.name() != original.name()
        && (found.size() != original.size() || digest(&mut found)? != digest(&mut original)?)
    {
        let (found, original) = (found.name().display(), original.name().display());
        return Err(refusal(format!("{found} holds others, so copy or link {original} there")));
    }
    Ok(())
}

/// The companion of `file` that has one of these extensions. That of a link may lie beside its target.
fn find(
    destination: &Destination<'_>,
    file: &Path,
    extensions: &[&str],
) -> Option<Source<'static>> {
    let files = [Some(file.into()), file.canonicalize().ok()];
    files.iter().flatten().find_map(|file| {
        let paths = extensions.iter().map(|extension| file.with_extension(extension));
        paths.filter(|path| path != file).find_map(|path| destination.file(&path))
    })
}
