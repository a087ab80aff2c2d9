//! The handles of a chunk of pairs.

use crate::pairs::{KeyBytes, Pair, WALK_AHEAD};
use crate::pipeline::handles::{Handle, HandleLayout, Heaps};
use crate::pipeline::spec::PairSpec;
use crate::strategy::prefetch;

/// Fills `handles` with one for each pair of `heap`, in order. Returns their layout, and the size of
/// the largest pair.
///
/// They leave out the first bytes that all keys share. Real keys often share many, as URLs and paths do.
pub fn make<'a>(
    spec: &'a PairSpec,
    heap: &'a [u8],
    handles: &mut [Handle],
) -> (HandleLayout<'a>, usize) {
    // A comparator must see whole keys.
    let may_share = !handles.is_empty() && spec.schema.comparator.is_none();
    let mut shared = if may_share { KeyBytes::of_first(heap) } else { KeyBytes::default() };
    // The first handles, which were made when the keys still seemed to share more.
    let mut outdated = 0;
    let mut longest_key = 0;
    let mut largest_pair = 0;
    let mut offset = 0;
    for (number, handle) in handles.iter_mut().enumerate() {
        prefetch(heap.as_ptr().wrapping_add(offset + WALK_AHEAD));
        let key = KeyBytes::of_first(&heap[offset..]);
        let size = Pair::size_of_first(&heap[offset..]);
        if shared.size > 0 && key.shared_with(shared, 0) < shared.size {
            shared.size = key.shared_with(shared, 0);
            outdated = number;
        }
        *handle = Handle::in_only_heap(key, size, offset, shared.size);
        longest_key = longest_key.max(key.size);
        largest_pair = largest_pair.max(size);
        offset += size;
    }
    for handle in &mut handles[..outdated] {
        handle.head = KeyBytes::of_first(&heap[handle.offset()..]).word_at(shared.size);
    }
    (HandleLayout::new(spec, Heaps::One(heap), shared.size, longest_key), largest_pair)
}
