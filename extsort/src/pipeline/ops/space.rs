//! Refuses a sort that cannot fit on its disks, before the work starts.

use std::collections::HashMap;
use std::path::Path;

use super::open::Operation;
use crate::{Error, Result};

/// Checks what is certain to be needed, so it refuses no sort that could finish. `splits` says
/// whether the input is split into runs, which go to scratch unless it fits in memory.
pub fn check(operation: &Operation, splits: bool, output: Option<&Path>) -> Result<()> {
    let Operation { spec, plan, resources, .. } = operation;
    // A fold may leave any share of the records, and a limit or an encoder any share of the bytes of pairs.
    let keeps_size = spec.pairs.is_none() || spec.limit.is_none() && spec.encoder().is_none();
    let is_checked =
        resources.space_check && !spec.folds() && keeps_size && spec.container.is_none();
    let Some(input_size) = operation.input_size.filter(|_| is_checked) else { return Ok(()) };
    let need = input_size.min(spec.amount(spec.limit.unwrap_or(u64::MAX)).bytes);
    let require = |path: &Path, need: u64, have: Option<u64>| match have {
        Some(have) if have < need => Err(Error::NoSpace { path: path.into(), need, have }),
        _ => Ok(()),
    };
    let volume = |path: &Path| resources.backend.volume(path);

    // Scratch is freed as the output grows, so on one volume the two do not add up.
    if let Some(path) = output {
        require(path, need, volume(path).map(|volume| volume.free))?;
    }
    // The size of compressed scratch is not known in advance.
    if splits && !plan.write.compresses {
        let volumes = resources.temp_dirs.iter().map(|dir| volume(dir).map(|v| (v.id, v.free)));
        let free: Option<HashMap<u64, u64>> = volumes.collect();
        let total = free.map(|free| free.into_values().fold(0, u64::saturating_add));
        require(&resources.temp_dirs[0], need.min(plan.split.spilled_size), total)?;
    }
    Ok(())
}

/// Whether the file `output` may be begun at the risk of becoming a run. The next output then grows
/// beside it, which could fill a disk that has room for only one. So it may not if the temp
/// directories have room for the input elsewhere.
pub fn may_abandon(operation: &Operation, output: &Path) -> bool {
    let resources = &operation.resources;
    let volume = |path: &Path| resources.backend.volume(path);
    let (Some(size), Some(own)) = (operation.input_size, volume(output)) else { return true };
    let others =
        resources.temp_dirs.iter().filter_map(|dir| volume(dir)).filter(|v| v.id != own.id);
    let free: HashMap<u64, u64> = others.map(|other| (other.id, other.free)).collect();
    own.free / 2 >= size || free.into_values().fold(0, u64::saturating_add) < size
}
