//! The default merge of pairs: a loser tree of [codes](super::codes), which copies each pair as it wins.
//!
//! Each key is coded against the key before it in its run. When it enters the tree, that key has just
//! won, and is also the base of every loser on the way to the root. So most matches need no key.

use super::codes::{Code, Coder};
use super::{Handle, Heaps};
use crate::pairs::{Form, HEADER_SIZE, KeyBytes, MEDIUM, Pair, WALK_AHEAD, copy_over, with_block};
use crate::strategy::{prefetch, vectorised};

/// A run's pairs and codes are asked for this many bytes ahead. The processor follows only a few
/// streams by itself.
const RUN_AHEAD: usize = 128;

/// Consecutive pairs of one run. There is one at least.
#[derive(Clone, Copy)]
pub struct RunSlice<'a> {
    pub heap: &'a [u8],
    pub handles: &'a [Handle],
}

impl<'a> RunSlice<'a> {
    #[inline(always)]
    fn key(self, handle: Handle) -> KeyBytes<'a> {
        let tail = &self.heap[handle.offset() + HEADER_SIZE..];
        KeyBytes { tail, size: Heaps::One(self.heap).key_size(handle) }
    }

    fn ends(&self) -> [KeyBytes<'a>; 2] {
        [0, self.handles.len() - 1].map(|end| self.key(self.handles[end]))
    }
}

/// What is left of a slice.
#[derive(Clone, Copy, Default)]
struct Rest<'a> {
    /// Its heap, from the pair that is in the tree.
    pairs: &'a [u8],
    /// The codes of the pairs after that.
    codes: &'a [Code],
}

/// The bytes that [`merge`] allocates for this many runs. Its tree may have twice as many.
pub const fn memory(runs: usize) -> usize {
    runs * (size_of::<RunSlice<'_>>() + 2 * (size_of::<Rest<'_>>() + 3 * size_of::<Code>()))
}

/// Fills `out` with the pairs of `slices` in order, each in `form`. It has exactly their size, and
/// `spare` has a handle's room for each.
pub fn merge(
    slices: &[RunSlice<'_>],
    is_reversed: bool,
    spare: &mut [Handle],
    form: Form,
    out: &mut [u8],
) {
    if let Some(in_order) = if_apart(slices, is_reversed) {
        return concatenate(in_order, form, out);
    }
    // What the first and the last key of a slice share, all between them share too.
    let mut ends = slices.iter().flat_map(RunSlice::ends);
    let Some(first) = ends.next() else { return };
    let shared = ends.fold(first.size, |size, end| end.shared_with(KeyBytes { size, ..first }, 0));
    let coder = Coder { is_reversed, shared };

    let average_size = out.len() / spare.len();
    let mut tree = Tree { runs: Vec::new(), losers: Vec::new(), coder };
    let winner = vectorised!(|| tree.build(slices, bytemuck::cast_slice_mut(spare)));
    with_block!(average_size, |BLOCK| tree.drain::<BLOCK>(winner, form, out));
}

/// The `slices` in order, if none reaches into another. Runs of input that is partly in order are so.
fn if_apart<'a>(slices: &[RunSlice<'a>], is_reversed: bool) -> Option<Vec<RunSlice<'a>>> {
    // Of equal keys, that of the earlier run comes first.
    let compare = |(a, end_of_a): (usize, usize), (b, end_of_b): (usize, usize)| {
        let order = slices[a].ends()[end_of_a].bytes().cmp(slices[b].ends()[end_of_b].bytes());
        if is_reversed { order.reverse() } else { order }.then(a.cmp(&b))
    };
    let ends_before = |a: usize, b: usize| compare((a, 1), (b, 0)).is_lt();
    if slices.len() > 1 && !ends_before(0, 1) && !ends_before(1, 0) {
        return None;
    }
    let mut numbers = Vec::from_iter(0..slices.len());
    numbers.sort_unstable_by(|&a, &b| compare((a, 0), (b, 0)));
    let are_apart = numbers.is_sorted_by(|&a, &b| ends_before(a, b));
    are_apart.then(|| numbers.into_iter().map(|number| slices[number]).collect())
}

fn concatenate(slices: Vec<RunSlice<'_>>, form: Form, mut out: &mut [u8]) {
    for RunSlice { heap, handles } in slices {
        let last = handles[handles.len() - 1].offset();
        let pairs = &heap[handles[0].offset()..last + Pair::size_of_first(&heap[last..])];
        let size = pairs.len() - Heaps::One(heap).skipped(handles, form);
        form.copy(pairs, out.split_off_mut(..size).expect("the output has their size"));
    }
}

struct Tree<'a> {
    runs: Vec<Rest<'a>>,
    /// Node `i` has the children `2i` and `2i + 1`, and run `r` is node `runs.len() + r`.
    losers: Vec<Code>,
    coder: Coder,
}

impl<'a> Tree<'a> {
    /// Codes all keys into `spare`, and plays the first round. Returns its winner.
    #[inline(always)]
    fn build(&mut self, slices: &[RunSlice<'a>], mut spare: &'a mut [Code]) -> Code {
        // All paths to the root are then equally long, so their ends are predicted.
        let count = slices.len().next_power_of_two();
        self.runs = vec![Rest::default(); count];
        self.losers = (0..count).map(Code::ended).collect();
        let coder = self.coder;
        for (number, &slice) in slices.iter().enumerate() {
            let (first, later) = (slice.handles[0], &slice.handles[1..]);
            let codes = spare.split_off_mut(..later.len()).expect("each pair has room");
            let mut base = slice.key(first);
            self.losers[number] = coder.first(base, number);
            for (code, &handle) in codes.iter_mut().zip(later) {
                let key = slice.key(handle);
                prefetch(key.tail.as_ptr().wrapping_add(WALK_AHEAD));
                prefetch(key.tail.as_ptr().wrapping_add(WALK_AHEAD + MEDIUM));
                *code = coder.against(base, key, number);
                base = key;
            }
            self.runs[number] = Rest { pairs: &slice.heap[first.offset()..], codes };
        }
        let mut winners = self.losers.repeat(2);
        for node in (1..count).rev() {
            (winners[node], self.losers[node]) =
                play(&self.runs, coder, winners[2 * node], winners[2 * node + 1]);
        }
        winners[1]
    }

    #[inline(always)]
    fn drain<const BLOCK: usize>(&mut self, mut winner: Code, form: Form, mut out: &mut [u8]) {
        let runs = &mut self.runs[..];
        let losers = &mut self.losers[..];
        let coder = self.coder;
        while !winner.has_ended() {
            let number = winner.run();
            let Rest { pairs, codes } = &mut runs[number];
            winner = codes.split_off_first().map_or(Code::ended(number), |&code| code);

            let (kept, size) = form.kept_of_first(pairs);
            copy_over::<BLOCK>(out, &pairs[kept.start..], kept.len());
            out = &mut out[kept.len()..];
            *pairs = &pairs[size..];
            prefetch(codes.as_ptr().cast::<u8>().wrapping_add(RUN_AHEAD));
            for line in (0..BLOCK.min(RUN_AHEAD)).step_by(MEDIUM) {
                prefetch(pairs.as_ptr().wrapping_add(RUN_AHEAD + line));
            }

            // The same key again, in the same run, wins again.
            if winner.equals_base() {
                continue;
            }
            let mut node = (runs.len() + number) / 2;
            while node > 0 {
                (winner, losers[node]) = play(runs, coder, winner, losers[node]);
                node /= 2;
            }
        }
    }
}

/// The winner and the loser of two codes with one base. The loser's base is then the winner.
#[inline(always)]
fn play(runs: &[Rest<'_>], coder: Coder, a: Code, b: Code) -> (Code, Code) {
    if !a.ties_with(b) {
        return a.min_max(b);
    }
    let key_a = KeyBytes::of_first(runs[a.run()].pairs);
    let key_b = KeyBytes::of_first(runs[b.run()].pairs);
    coder.settle([a, b], [key_a, key_b])
}
