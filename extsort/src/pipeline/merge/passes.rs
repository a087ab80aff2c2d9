//! Multi-pass merging: which runs to merge first when there are too many to merge at once.
//!
//! Only adjacent runs are merged, because the order of runs is what keeps the sort stable.

use std::ops::Range;

/// The runs to merge when their table is full, given the merges that each has been through.
///
/// It is the longest stretch that has been through equally many, so that a large run is not
/// rewritten for the sake of a few small ones.
pub fn early_group(passes: &[u32], fan_in: usize) -> Range<usize> {
    let mut group = passes.len() - 2..passes.len();
    let mut start = 0;
    for level in passes.chunk_by(|a, b| a == b) {
        let count = level.len().min(fan_in);
        if count >= group.len() {
            group = start..start + count;
        }
        start += level.len();
    }
    group
}

/// The merges that leave `fan_in` runs, each as indices at its time, and the bytes that they move.
///
/// The first merge takes only as many runs as make all later ones full, and each takes the
/// smallest runs that it can.
pub fn schedule(mut sizes: Vec<u64>, fan_in: usize) -> (Vec<Range<usize>>, u64) {
    let mut groups = Vec::new();
    let mut work = 0;
    while sizes.len() > fan_in {
        let group = smallest_group(&sizes, (sizes.len() - fan_in - 1) % (fan_in - 1) + 2);
        let size = sizes[group.clone()].iter().sum();
        sizes.splice(group.clone(), [size]);
        groups.push(group);
        work += size;
    }
    (groups, work)
}

/// The `count` adjacent runs with the fewest bytes.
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
