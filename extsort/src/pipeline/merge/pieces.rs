//! Cuts the records of one round into even pieces, and merges those in parallel.

use std::ops::Range;

use super::Merger;
use super::cursor::Cursor;
use super::round::amount_up_to;
use crate::amount::Amount;
use crate::cut::cut;
use crate::pairs::Form;
use crate::pairs::handles::tree::{self, RunSlice};
use crate::pairs::handles::{Handle, Heaps, comparing};
use crate::parallel;
use crate::plan::StrategyChoice;
use crate::{Layout, Result};

/// A piece has this many records of each run on average, or its cut would cost more than its merge.
const RECORDS_PER_RUN: u64 = 32;

/// A piece may differ from its even size by this share.
const UNEVEN_SHARE: u64 = 128;

/// What the pieces of one round are merged with.
pub struct Round<'a> {
    pub merger: &'a Merger,
    pub layout: &'a dyn Layout,
    /// Where the pairs are, if the cursors show handles.
    pub heaps: Option<Heaps<'a>>,
    pub form: Form,
}

/// Consecutive records of a round.
struct Piece<'a> {
    /// Its records in each cursor.
    windows: Vec<Range<u64>>,
    /// Room for their handles, if they are pairs.
    handles: &'a mut [Handle],
    out: &'a mut [u8],
}

impl Round<'_> {
    /// Merges `cursors` up to `ends` into `out`, in at most `tasks` pieces: pairs by way of `handles`.
    /// Returns what each piece has put there. Runs in the pool.
    pub fn merge(
        &self,
        cursors: &[Cursor],
        ends: &[u64],
        tasks: usize,
        handles: &mut Vec<Handle>,
        out: &mut [u8],
    ) -> Result<Vec<Amount>> {
        let amount = amount_up_to(cursors, ends);
        if amount.is_empty() {
            return Ok(Vec::new());
        }
        // A run with nothing to give would only slow every cut.
        let giving = cursors.iter().zip(ends).filter(|(_, end)| **end > 0);
        let (cursors, windows): (Vec<_>, Vec<_>) = giving.map(|(run, &end)| (run, 0..end)).unzip();
        let worthwhile = amount.records / (RECORDS_PER_RUN * cursors.len() as u64);
        let pieces = self.merger.plan.pieces(cursors.len()).min(worthwhile.max(1) as usize);
        let mut merged = vec![Amount::default(); pieces.min(tasks)];
        let handle_count = if self.heaps.is_some() { amount.records as usize } else { 0 };
        let handles = Handle::at_least(handles, handle_count);
        let size = self.size_of(&cursors, &windows);
        let whole = Piece { windows, handles, out: &mut out[..size] };
        self.merge_halves(&cursors, whole, &mut merged)?;
        Ok(merged)
    }

    /// The size in the output of these `windows` of `cursors`.
    fn size_of(&self, cursors: &[&Cursor], windows: &[Range<u64>]) -> usize {
        let size = |(cursor, window): (&&Cursor, &Range<u64>)| {
            let whole = (cursor.size_of(window.end) - cursor.size_of(window.start)) as usize;
            let records = cursor.slice().records_in(window.clone());
            whole
                - self
                    .heaps
                    .map_or(0, |heaps| heaps.skipped(bytemuck::cast_slice(records), self.form))
        };
        cursors.iter().zip(windows).map(size).sum()
    }

    /// Merges `whole` as one piece for each of `merged`, which gets what it has put out.
    fn merge_halves(
        &self,
        cursors: &[&Cursor],
        whole: Piece<'_>,
        merged: &mut [Amount],
    ) -> Result<()> {
        let len = len_of(&whole.windows);
        if let [amount] = merged {
            *amount = Amount { records: len, bytes: whole.out.len() as u64 };
            return self.merge_piece(cursors, whole);
        }
        let piece_len = len / merged.len() as u64;
        let (left_merged, right_merged) = merged.split_at_mut(merged.len() / 2);
        let rank = piece_len * left_merged.len() as u64;
        let tolerance = piece_len / UNEVEN_SHARE + cursors.len() as u64 / 2;
        let ranks = rank - tolerance..=rank + tolerance;
        let mut runs: Vec<_> = cursors.iter().map(|cursor| cursor.slice()).collect();
        let middle =
            cut(&|a, b| self.layout.compare(a, b), &mut runs, whole.windows.clone(), ranks)?;
        let (left, right) = self.split(cursors, whole, &middle);
        let halves = [(left, left_merged), (right, right_merged)];
        parallel::map(halves, |(half, merged)| self.merge_halves(cursors, half, merged)).collect()
    }

    fn merge_piece<'c>(&self, cursors: &[&'c Cursor], piece: Piece<'_>) -> Result<()> {
        let windows = cursors.iter().zip(piece.windows).filter(|(_, window)| !window.is_empty());
        let strategy = &self.merger.plan.strategy;
        let pairs = self.merger.spec.pairs.as_ref();
        if let Some((pairs, heaps)) =
            pairs.filter(|pairs| pairs.order.comparator.is_some()).zip(self.heaps)
        {
            let runs = windows
                .map(|(cursor, window)| bytemuck::cast_slice(cursor.slice().records_in(window)));
            let mut merged = piece.handles.iter_mut();
            let emit = |handle| *merged.next().expect("each has a place") = handle;
            comparing::merge(&pairs.order, heaps, runs.collect(), emit);
            heaps.copy(piece.handles, self.form, piece.out);
            return Ok(());
        } else if let (StrategyChoice::OfPairs(_), Some(pairs)) = (strategy, pairs) {
            let slice = |(cursor, window): (&&'c Cursor, _)| RunSlice {
                heap: cursor.reader.records(),
                handles: bytemuck::cast_slice(cursor.slice().records_in(window)),
            };
            let slices: Vec<_> = windows.map(slice).collect();
            tree::merge(&slices, pairs.order.is_reversed, piece.handles, self.form, piece.out);
            return Ok(());
        }
        let runs: Vec<_> =
            windows.map(|(cursor, window)| cursor.slice().records_in(window)).collect();
        let Some(heaps) = self.heaps else { return strategy.merge(self.layout, &runs, piece.out) };
        strategy.merge(self.layout, &runs, bytemuck::cast_slice_mut(piece.handles))?;
        heaps.copy(piece.handles, self.form, piece.out);
        Ok(())
    }

    /// The records of `whole` before the cut `middle`, and those after it.
    fn split<'p>(
        &self,
        cursors: &[&Cursor],
        whole: Piece<'p>,
        middle: &[u64],
    ) -> (Piece<'p>, Piece<'p>) {
        let places = || whole.windows.iter().zip(middle);
        let left: Vec<_> = places().map(|(window, &at)| window.start..at).collect();
        let right = places().map(|(window, &at)| at..window.end).collect();
        let handle_count = whole.handles.len().min(len_of(&left) as usize);
        let (left_handles, right_handles) = whole.handles.split_at_mut(handle_count);
        let (left_out, right_out) = whole.out.split_at_mut(self.size_of(cursors, &left));
        (
            Piece { windows: left, handles: left_handles, out: left_out },
            Piece { windows: right, handles: right_handles, out: right_out },
        )
    }
}

fn len_of(windows: &[Range<u64>]) -> u64 {
    windows.iter().map(|window| window.end - window.start).sum()
}
