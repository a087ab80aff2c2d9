//! The files that go with a LAS file: they have its name, and another extension.

use std::path::{Path, PathBuf};

use extsort_core::{Destination, Error, Result};

const SPATIAL_INDEX: &[&str] = &["lax", "LAX"];

/// The second pair is compressed.
const WAVEFORMS: &[&str] = &["wdp", "WDP", "wpz", "WPZ"];

/// Refuses an output beside a spatial index, through which readers would miss its points.
pub fn refuse_index(destination: &Destination<'_>) -> Result<()> {
    match destination.path().and_then(|output| find(destination, output, SPATIAL_INDEX)) {
        Some((index, _)) => Err(Error::invalid_option(format!(
            "{}: this spatial index would not fit the sorted points, and readers that use it would \
             miss them; delete it and index the output anew, or give the output another name",
            index.display()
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
    let Some((found, size)) = find(destination, output, WAVEFORMS) else {
        let wanted = output.with_extension(WAVEFORMS[0]);
        return Err(refusal(format!("copy or link that to {} first", wanted.display())));
    };
    let original = input.with_extension(found.extension().unwrap_or_default());
    if destination.size_of(&original).is_some_and(|original_size| original_size != size) {
        let (found, original) = (found.display(), original.display());
        return Err(refusal(format!("{found} holds others, so copy or link {original} there")));
    }
    Ok(())
}

/// The path and size of the companion of `file` that has one of these extensions.
fn find(destination: &Destination<'_>, file: &Path, extensions: &[&str]) -> Option<(PathBuf, u64)> {
    let paths = extensions.iter().map(|extension| file.with_extension(extension));
    paths
        .filter(|path| path != file)
        .find_map(|path| Some((path.clone(), destination.size_of(&path)?)))
}
