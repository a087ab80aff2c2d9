//! A cursor: one run's place in a merge. It shows fixed-width records, or else handles of pairs.

use crate::cut::InMemory;
use crate::pairs::handles::{Handle, HandleLayout, Heaps};
use crate::pairs::{KeyBytes, Pair, WALK_AHEAD};
use crate::pipeline::run::RunReader;
use crate::pipeline::spec::Spec;
use crate::strategy::prefetch;
use crate::{Layout, Result};

pub struct Cursor {
    pub reader: RunReader,
    record_size: usize,
    /// How many of its records in memory come before all records that are still on disk.
    pub safe: u64,
    handles: Option<Handles>,
}

/// The handles of the first pairs in the reader's window, which is their heap.
struct Handles {
    /// The number of that heap.
    heap: usize,
    list: Vec<Handle>,
    /// The most handles that it has memory for.
    capacity: usize,
    /// Those that have been merged. Their pairs stay in the window until it is filled again.
    merged: usize,
    /// Where the pair after the last handle starts.
    end: usize,
    /// At least the size of the longest key that has a handle.
    longest_key: usize,
    /// Whether the merged ones have been dropped, and none added since.
    is_released: bool,
}

impl Handles {
    /// Where the pair of the `count`th handle that is not merged starts.
    fn offset(&self, count: u64) -> usize {
        self.list.get(self.merged + count as usize).map_or(self.end, |handle| handle.offset())
    }

    /// Drops those that have been merged. Returns the size of their pairs, which the heap must lose.
    fn drop_merged(&mut self) -> usize {
        let size = self.offset(0);
        self.list.drain(..self.merged);
        self.list.iter_mut().for_each(|handle| *handle = handle.moved_down(size));
        self.merged = 0;
        self.end -= size;
        self.is_released = true;
        size
    }

    /// Adds handles for the next pairs of `heap`, as far as there is memory for them.
    fn add(&mut self, heap: &[u8]) {
        let Self { heap: number, mut end, mut longest_key, .. } = *self;
        let room = self.capacity - self.list.len();
        self.list.reserve_exact(room);
        self.list.extend((0..room).map_while(|_| {
            let rest = heap.get(end..).filter(|rest| !rest.is_empty())?;
            prefetch(rest.as_ptr().wrapping_add(WALK_AHEAD));
            let key = KeyBytes::of_first(rest);
            let handle = Handle::in_heap(key, end, number);
            end += Pair::size_of_first(rest);
            longest_key = longest_key.max(key.size);
            Some(handle)
        }));
        self.end = end;
        self.longest_key = longest_key;
        self.is_released = false;
    }
}

impl Cursor {
    /// Cursor `number` of a merge, with memory for this many handles if its records are pairs.
    pub fn new(reader: RunReader, spec: &Spec, number: usize, capacity: usize) -> Self {
        let handles = spec.pairs.as_ref().map(|_| Handles {
            heap: number,
            list: Vec::new(),
            capacity,
            merged: 0,
            end: 0,
            longest_key: 0,
            is_released: false,
        });
        Self { reader, record_size: spec.record_size, safe: 0, handles }
    }

    /// The records in memory that are not merged yet, or their handles.
    #[inline]
    pub fn slice(&self) -> InMemory<'_> {
        let records = match &self.handles {
            Some(handles) => bytemuck::cast_slice(&handles.list[handles.merged..]),
            None => self.reader.records(),
        };
        InMemory { records, record_size: self.record_size }
    }

    pub fn len(&self) -> u64 {
        (self.slice().records.len() / self.record_size) as u64
    }

    /// The last of the [`slice`](Self::slice). There must be one.
    pub fn last(&self) -> &[u8] {
        let records = self.slice().records;
        &records[records.len() - self.record_size..]
    }

    /// The bytes of the first `count` records.
    pub fn size_of(&self, count: u64) -> u64 {
        match &self.handles {
            Some(handles) => (handles.offset(count) - handles.offset(0)) as u64,
            None => count * self.record_size as u64,
        }
    }

    /// Whether the run has records beyond the [`slice`](Self::slice).
    pub fn has_more(&self) -> bool {
        let end = self.handles.as_ref().map_or(usize::MAX, |handles| handles.end);
        self.reader.has_more() || end < self.reader.records().len()
    }

    /// Marks the first `count` records as merged.
    pub fn consume(&mut self, count: u64) {
        match &mut self.handles {
            Some(handles) => handles.merged += count as usize,
            None => self.reader.consume(count as usize * self.record_size),
        }
        self.safe = self.safe.saturating_sub(count);
    }

    pub fn needs_refill(&self) -> bool {
        match &self.handles {
            Some(handles) => {
                self.has_more() && (handles.is_released || 2 * handles.merged >= handles.list.len())
            }
            None => self.reader.needs_refill(),
        }
    }

    /// Lets the reader move its window.
    pub fn release(&mut self) {
        if let Some(handles) = &mut self.handles {
            self.reader.consume(handles.drop_merged());
        }
    }

    /// Runs in the pool.
    pub fn refill(&mut self, spec: &Spec) -> Result<()> {
        self.release();
        if self.reader.needs_refill() {
            self.reader.refill(spec)?;
        }
        if let Some(handles) = &mut self.handles {
            handles.add(self.reader.records());
        }
        Ok(())
    }
}

/// Calls `work` with the layout of what `cursors` show, and with the heaps if those are handles.
pub fn with_layout<T>(
    spec: &Spec,
    cursors: &[Cursor],
    work: impl FnOnce(&dyn Layout, Option<Heaps<'_>>) -> T,
) -> T {
    let Some(pair_spec) = &spec.pairs else { return work(&*spec.layout, None) };
    let windows: Vec<_> = cursors.iter().map(|cursor| cursor.reader.records()).collect();
    let handles = cursors.iter().filter_map(|cursor| cursor.handles.as_ref());
    let longest_key = handles.map(|handles| handles.longest_key).max().unwrap_or(0);
    let heaps = Heaps::Several(&windows);
    work(&HandleLayout::new(&pair_spec.order, heaps, 0, longest_key), Some(heaps))
}
