//! The handles of a chunk of pairs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::amount::Amount;
use crate::pairs::handles::{Handle, HandleLayout, Heaps};
use crate::pairs::{KeyBytes, KeyOrder, MEDIUM, Pair, WALK_AHEAD};
use crate::parallel;
use crate::strategy::prefetch;

/// One piece of the heap, and its handles.
struct Task<'a> {
    /// Where its first pair is.
    offset: usize,
    handles: &'a mut [Handle],
    /// The first bytes of the keys, which its later handles leave out.
    shared: usize,
    /// Its first handles, which were made when the keys still seemed to share more.
    outdated: usize,
    longest_key: usize,
    largest_pair: usize,
}

/// Fills `handles` with one for each pair of `heap`, in order. The heap consists of these `pieces`.
/// Returns the layout of the handles, and the size of the largest pair. Runs in the pool.
///
/// They leave out the first bytes that all keys share. Real keys often share many, as URLs and paths do.
pub fn make<'a>(
    order: &'a KeyOrder,
    heap: &'a [u8],
    pieces: &[Amount],
    mut handles: &mut [Handle],
) -> (HandleLayout<'a>, usize) {
    // A comparator must see whole keys.
    let may_share = !handles.is_empty() && order.comparator.is_none();
    let first = if may_share { KeyBytes::of_first(heap) } else { KeyBytes::default() };
    let mut end = 0;
    let task = |piece: &Amount| {
        let handles = handles.split_off_mut(..piece.records as usize).expect("each has a handle");
        end += piece.size();
        let offset = end - piece.size();
        Task { offset, handles, shared: 0, outdated: 0, longest_key: 0, largest_pair: 0 }
    };
    let mut tasks: Vec<_> = pieces.iter().map(task).collect();

    let shared = AtomicUsize::new(first.size);
    parallel::for_each(&mut tasks, |task| {
        task.make(heap, KeyBytes { size: shared.load(Relaxed), ..first });
        shared.fetch_min(task.shared, Relaxed);
    });
    let shared = shared.into_inner();
    parallel::for_each(&mut tasks, |task| task.update_heads(heap, shared));

    let longest_key = tasks.iter().map(|task| task.longest_key).max().unwrap_or(0);
    let largest_pair = tasks.iter().map(|task| task.largest_pair).max().unwrap_or(0);
    (HandleLayout::new(order, Heaps::One(heap), shared, longest_key), largest_pair)
}

impl Task<'_> {
    /// Makes its handles. `shared` is what all keys so far start with.
    fn make(&mut self, heap: &[u8], mut shared: KeyBytes<'_>) {
        let Self { mut offset, mut longest_key, mut largest_pair, .. } = *self;
        for (number, handle) in self.handles.iter_mut().enumerate() {
            prefetch(heap.as_ptr().wrapping_add(offset + WALK_AHEAD));
            prefetch(heap.as_ptr().wrapping_add(offset + WALK_AHEAD + MEDIUM));
            let key = KeyBytes::of_first(&heap[offset..]);
            let size = Pair::size_of_first(&heap[offset..]);
            if shared.size > 0 && key.shared_with(shared, 0) < shared.size {
                shared.size = key.shared_with(shared, 0);
                self.outdated = number;
            }
            *handle = Handle::in_only_heap(key, size, offset, shared.size);
            longest_key = longest_key.max(key.size);
            largest_pair = largest_pair.max(size);
            offset += size;
        }
        self.shared = shared.size;
        self.longest_key = longest_key;
        self.largest_pair = largest_pair;
    }

    /// Has every head start after the `shared` bytes of all keys of the chunk.
    fn update_heads(&mut self, heap: &[u8], shared: usize) {
        let outdated = if shared < self.shared { self.handles.len() } else { self.outdated };
        for handle in &mut self.handles[..outdated] {
            handle.head = KeyBytes::of_first(&heap[handle.offset()..]).word_at(shared);
        }
    }
}
