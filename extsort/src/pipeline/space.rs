//! Refuses a sort that cannot fit on its disks, before the work starts.

use std::path::Path;

use super::context::Context;
use crate::{Error, Result};

/// Checks what is certain to be needed, so it refuses no sort that could finish. `spills` says
/// whether the records go through scratch.
pub(super) fn check(context: &Context, spills: bool, output: Option<&Path>) -> Result<()> {
    // A fold may leave any share of the records.
    let Some(records) = context.records.filter(|_| context.fold.is_none()) else { return Ok(()) };
    let kept = context.bytes(records.min(context.settings.limit.unwrap_or(u64::MAX)));
    let dirs = if spills { &context.settings.means.temp_dirs[..] } else { &[] };
    let volume = |path| context.io.backend().volume(path);

    let scratch = dirs.iter().filter_map(|dir| {
        let id = volume(dir)?.id;
        let sharing = dirs.iter().filter(|dir| volume(dir).is_some_and(|other| other.id == id));
        Some((dir.as_path(), kept / dirs.len() as u64 * sharing.count() as u64))
    });
    // Scratch is freed as the output grows, so on one volume the two do not add up.
    for (path, need) in output.map(|path| (path, kept)).into_iter().chain(scratch) {
        if let Some(have) = volume(path).map(|volume| volume.free).filter(|&have| have < need) {
            return Err(Error::NoSpace { path: path.into(), need, have });
        }
    }
    Ok(())
}
