//! Splitters and cuts: dividing sorted runs into ranges that can be merged independently.
//!
//! A *splitter* is one record of one run. Its *cut* says, for every run, how many records come
//! before it in the order (key, run, position). No two records tie in that order, so equal keys
//! divide as evenly as any others.

use std::ops::Range;

use crate::Layout;

/// A run, as far as it is in memory.
pub(super) trait Sorted {
    fn len(&self) -> usize;
    fn record(&self, index: usize) -> &[u8];
}

#[derive(Clone, Copy)]
pub(super) struct Splitter<'a> {
    pub key: &'a [u8],
    pub run: usize,
    pub position: usize,
}

impl<'a> Splitter<'a> {
    pub fn new(runs: &'a [impl Sorted], run: usize, position: usize) -> Self {
        Self { key: runs[run].record(position), run, position }
    }

    /// Where it falls in `runs[run]`, which is known to be within `window`.
    pub fn search(
        &self,
        layout: &dyn Layout,
        runs: &[impl Sorted],
        run: usize,
        window: Range<usize>,
    ) -> usize {
        if run == self.run {
            return self.position;
        }
        let Range { mut start, mut end } = window;
        while start < end {
            let middle = start + (end - start) / 2;
            match layout
                .compare(runs[run].record(middle), self.key)
                .then(run.cmp(&self.run))
                .is_lt()
            {
                true => start = middle + 1,
                false => end = middle,
            }
        }
        start
    }
}

/// The cut that has exactly `rank` records before it, and lies within the cut `limit`.
///
/// Each run has a window that holds its cut. A step samples one key from every window, where the
/// cut would be if the runs were alike, takes the weighted median as the splitter, and searches
/// every window for it; one end of all windows moves there. Runs that are alike need a handful of
/// steps. A step that gains little is followed by one that samples the middles, which removes at
/// least a quarter, so no input needs more than a logarithmic number.
pub(super) fn cut_at(
    layout: &dyn Layout,
    runs: &[impl Sorted],
    limit: &[usize],
    rank: usize,
) -> Vec<usize> {
    let mut windows: Vec<Range<usize>> = limit.iter().map(|&end| 0..end).collect();
    let mut samples = Vec::with_capacity(runs.len());
    let mut was_open = usize::MAX;
    loop {
        let wanted = rank - windows.iter().map(|window| window.start).sum::<usize>();
        windows.iter_mut().for_each(|window| window.end = window.end.min(window.start + wanted));
        let open: usize = windows.iter().map(Range::len).sum();
        if wanted == open {
            return windows.iter().map(|window| window.end).collect();
        }
        let share = if open > was_open / 4 * 3 { 0.5 } else { wanted as f64 / open as f64 };
        was_open = open;

        samples.clear();
        for (run, window) in windows.iter().enumerate().filter(|(_, window)| !window.is_empty()) {
            let offset = ((window.len() as f64 * share) as usize).min(window.len() - 1);
            samples.push(Splitter::new(runs, run, window.start + offset));
        }
        samples.sort_unstable_by(|a, b| layout.compare(a.key, b.key).then(a.run.cmp(&b.run)));
        let mut weight = 0;
        let median = samples.iter().find(|sample| {
            weight += windows[sample.run].len();
            2 * weight >= open
        });
        let splitter = *median.expect("the weights add up to `open`");

        let search =
            |(run, window): (_, &Range<_>)| splitter.search(layout, runs, run, window.clone());
        let cut: Vec<usize> = windows.iter().enumerate().map(search).collect();
        if cut.iter().sum::<usize>() < rank {
            windows.iter_mut().zip(cut).for_each(|(window, at)| window.start = at);
            windows[splitter.run].start += 1;
        } else {
            windows.iter_mut().zip(cut).for_each(|(window, at)| window.end = at);
        }
    }
}

#[cfg(test)]
mod tests {
    use quickcheck::{Gen, QuickCheck};

    use super::*;
    use crate::Typed;

    impl Sorted for Vec<u8> {
        fn len(&self) -> usize {
            self.as_slice().len()
        }
        fn record(&self, index: usize) -> &[u8] {
            &self[index..=index]
        }
    }

    #[test]
    fn a_cut_is_a_prefix_of_the_stable_order() {
        fn holds(mut runs: Vec<Vec<u8>>, keys: u8, rank: usize) -> bool {
            for run in &mut runs {
                run.iter_mut().for_each(|key| *key &= keys);
                run.sort();
            }
            let tagged =
                |(i, run): (usize, &Vec<u8>)| run.iter().map(|&key| (key, i)).collect::<Vec<_>>();
            let mut all: Vec<_> = runs.iter().enumerate().flat_map(tagged).collect();
            all.sort();
            let rank = rank % (all.len() + 1);
            let mut expected = vec![0; runs.len()];
            all[..rank].iter().for_each(|&(_, run)| expected[run] += 1);
            let limit: Vec<_> = runs.iter().map(Vec::len).collect();
            cut_at(&Typed::<u8>::default(), &runs, &limit, rank) == expected
        }
        QuickCheck::new()
            .rng(Gen::from_size_and_seed(40, 2))
            .tests(2000)
            .quickcheck(holds as fn(Vec<Vec<u8>>, u8, usize) -> bool);
    }
}
