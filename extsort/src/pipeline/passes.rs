//! Multi-pass merging: which runs to merge first when there are too many to merge at once.
//!
//! Only adjacent runs are merged, because the order of runs is what keeps the sort stable.

use std::ops::Range;
use std::sync::Arc;

use super::check::InputCheck;
use super::context::Context;
use super::merge::Merge;
use super::ordered::Ordered;
use super::run::{Place, Run, Scratch};
use super::writer::Batches;
use crate::source::Body;
use crate::{Phase, Result, Source};

/// Merges the surplus, and returns the last merge.
pub(super) fn merge_all(
    context: &Arc<Context>,
    mut scratch: Scratch,
    mut runs: Vec<Run>,
) -> Result<Ordered<'static>> {
    let mut fan_in = context.plan.fan_in;
    if runs.iter().any(|run| matches!(run.place, Place::Input(_))) {
        let spare = context
            .io
            .backend()
            .max_open_files()
            .saturating_sub(context.settings.means.temp_dirs.len() - 1);
        fan_in = fan_in.min(spare.max(2));
    }
    let (groups, work) = schedule(runs.iter().map(|run| run.records).collect(), fan_in);
    context.begin(Phase::Merge, Some(work));
    merge_groups(context, &mut scratch, &mut runs, groups)?;
    context.report().passes = runs.iter().map(|run| run.passes + 1).max().unwrap_or(0);
    context.begin(Phase::Output, Some(runs.iter().map(|run| run.records).sum()));
    Merge::ordered(context, runs)
}

/// Makes room in a full table of runs. It merges the longest stretch of runs that have been through
/// equally many merges, so that a large run is not rewritten for the sake of a few small ones.
pub(super) fn merge_early(
    context: &Arc<Context>,
    scratch: &mut Scratch,
    runs: &mut Vec<Run>,
) -> Result<()> {
    let (mut group, mut start) = (runs.len() - 2..runs.len(), 0);
    for level in runs.chunk_by(|a, b| a.passes == b.passes) {
        let count = level.len().min(context.plan.fan_in);
        if count >= group.len() {
            group = start..start + count;
        }
        start += level.len();
    }
    merge_groups(context, scratch, runs, vec![group])
}

/// Merges inputs that are sorted already.
pub(super) fn merge_sources(
    context: &Arc<Context>,
    sources: Vec<Source<'_>>,
) -> Result<Ordered<'static>> {
    let (mut scratch, mut runs) = (Scratch::default(), Vec::new());
    context.report().runs = sources.len() as u64;
    for source in sources {
        match source.body {
            Body::File(file) => {
                let records = file.size() / context.record_size as u64;
                runs.push(Run { records, passes: 0, place: Place::Input(file) });
            }
            Body::Stream { .. } => spool(context, &mut scratch, source, &mut runs)?,
        }
    }
    context.report().records = runs.iter().map(|run| run.records).sum();
    merge_all(context, scratch, runs)
}

/// Copies a stream to scratch, since a merge needs the length of its runs.
fn spool(
    context: &Context,
    scratch: &mut Scratch,
    mut source: Source<'_>,
    runs: &mut Vec<Run>,
) -> Result<()> {
    // A run reserves room for its checksums first, so it needs some bound.
    let most = 64 * (context.plan.checksums_per_page * context.plan.segment_len) as u64;
    let mut check = InputCheck::new(source.name(), 0);
    let (mut batches, mut position) = (Batches::default(), 0);
    while !source.is_empty()? {
        let end = position + context.bytes(most);
        runs.push(scratch.write(context, &mut batches, most, |out| {
            let room = (end - position).min(out.len() as u64) as usize;
            let size = context.read_stream(&mut source, position, &mut out[..room])?;
            position += size as u64;
            context.in_current_pool(|| check.verify(context, &out[..size]))?;
            context.advance(&[Phase::Split], size).map(|()| size)
        })?);
    }
    batches.drain()
}

fn merge_groups(
    context: &Arc<Context>,
    scratch: &mut Scratch,
    runs: &mut Vec<Run>,
    groups: Vec<Range<usize>>,
) -> Result<()> {
    for group in groups {
        let at = group.start;
        let group: Vec<_> = runs.drain(group).collect();
        let passes = group.iter().map(|run| run.passes + 1).max().unwrap_or(0);
        let mut records = Merge::ordered(context, group)?.reduced_early();
        let mut batches = Batches::default();
        let run = scratch.write(context, &mut batches, records.most(), |out| records.fill(out))?;
        batches.drain()?;
        runs.insert(at, Run { passes, ..run });
    }
    Ok(())
}

/// The merges that leave `fan_in` runs, each as indices at its time, and the records that they move.
///
/// The first merge takes only as many runs as make all later ones full, and each takes the
/// smallest runs that it can.
fn schedule(mut sizes: Vec<u64>, fan_in: usize) -> (Vec<Range<usize>>, u64) {
    let (mut groups, mut work) = (Vec::new(), 0);
    while sizes.len() > fan_in {
        let group = smallest_group(&sizes, (sizes.len() - fan_in - 1) % (fan_in - 1) + 2);
        let size = sizes[group.clone()].iter().sum();
        sizes.splice(group.clone(), [size]);
        groups.push(group);
        work += size;
    }
    (groups, work)
}

/// The `count` adjacent runs with the fewest records.
fn smallest_group(sizes: &[u64], count: usize) -> Range<usize> {
    let mut sum: u64 = sizes[..count].iter().sum();
    let mut best = (sum, 0);
    for start in 1..=sizes.len() - count {
        sum = sum - sizes[start - 1] + sizes[start + count - 1];
        best = best.min((sum, start));
    }
    best.1..best.1 + count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_surplus_is_merged_twice() {
        assert_eq!(schedule(vec![10; 8], 8), (vec![], 0));
        let (groups, work) = schedule(vec![10, 10, 10, 10, 10, 10, 10, 10, 10, 3], 8);
        assert_eq!((groups.len(), &groups[0], work), (1, &(7..10), 23));
    }

    #[test]
    fn a_square_of_the_fan_in_takes_one_extra_pass() {
        assert_eq!(schedule(vec![1; 900], 30).1, 900);
        assert_eq!(schedule(vec![1; 1000], 10).1, 2000);
    }
}
