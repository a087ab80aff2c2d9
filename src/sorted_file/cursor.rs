//! Reads the pairs of a sorted file in order: all, or those within two bounds.

use std::cmp::Ordering;
use std::ops::{Bound, Range};
use std::sync::Arc;

use extsort_core::pairs::Comparator;
use extsort_core::{BatchSource, PairBatch};

use super::blocks::{Blocks, OpenFile};
use super::format::{Child, FileOrder, Header, first_pair};
use crate::{Error, Result};

/// Lends out the pairs of a [`SortedFile`](super::SortedFile) one at a time. It reads on the calling
/// thread, and converts into an input of a merge.
pub struct FileCursor {
    blocks: Blocks,
    bounds: Bounds,
    /// The pairs of the current block that are to come, within the memory of `blocks`.
    rest: Range<usize>,
    next_block: NextBlock,
    /// If it reads the whole file, the pairs and their bytes that the footer still promises.
    promised: Option<(u64, u64)>,
}

enum NextBlock {
    /// The index will tell.
    First,
    At(u64),
    None,
}

/// Where a cursor starts and ends, in the order of its file.
pub struct Bounds {
    start: Bound<Vec<u8>>,
    end: Bound<Vec<u8>>,
    comparator: Option<Arc<dyn Comparator>>,
    is_reversed: bool,
}

impl Bounds {
    pub fn new(
        low: Bound<Vec<u8>>,
        high: Bound<Vec<u8>>,
        order: FileOrder,
        comparator: Option<Arc<dyn Comparator>>,
    ) -> Self {
        let (start, end) = if order.is_reversed { (high, low) } else { (low, high) };
        Self { start, end, comparator, is_reversed: order.is_reversed }
    }

    fn are_open(&self) -> bool {
        matches!((&self.start, &self.end), (Bound::Unbounded, Bound::Unbounded))
    }

    /// Whether `key` is on this `side` of `bound`, and so outside.
    #[inline(always)]
    fn is_beyond(&self, key: &[u8], bound: &Bound<Vec<u8>>, side: Ordering) -> bool {
        let (Bound::Included(limit) | Bound::Excluded(limit)) = bound else { return false };
        let order = self
            .comparator
            .as_ref()
            .map_or_else(|| key.cmp(limit), |order| order.compare(key, limit));
        let order = if self.is_reversed { order.reverse() } else { order };
        order == side || order.is_eq() && matches!(bound, Bound::Excluded(_))
    }

    fn is_before(&self, key: &[u8]) -> bool {
        self.is_beyond(key, &self.start, Ordering::Less)
    }
}

impl FileCursor {
    pub(super) fn new(file: Arc<OpenFile>, bounds: Bounds) -> Self {
        let promised =
            bounds.are_open().then(|| (file.summary.pairs.get(), file.summary.bytes.get()));
        Self {
            blocks: Blocks::new(file),
            bounds,
            rest: 0..0,
            next_block: NextBlock::First,
            promised,
        }
    }

    pub(crate) fn file(&self) -> &OpenFile {
        &self.blocks.file
    }

    /// The next key and value. There is none at the end, or after an error.
    #[allow(clippy::should_implement_trait, reason = "an `Iterator` cannot lend")]
    #[inline]
    pub fn next(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        if self.rest.is_empty() && !self.advance()? {
            return Ok(None);
        }
        let bytes = &self.blocks.memory()[self.rest.clone()];
        // Each pair of a block has been parsed once before it is current.
        let [key, value, end] = first_pair(bytes).expect("the block is sound");
        self.rest.start += end;
        Ok(Some((&bytes[key..value], &bytes[value..end])))
    }

    /// Moves to the next block that has pairs within the bounds, and returns whether there is one.
    #[inline(never)]
    fn advance(&mut self) -> Result<bool> {
        while self.rest.is_empty() {
            let offset = match std::mem::replace(&mut self.next_block, NextBlock::None) {
                NextBlock::None => return Ok(false),
                NextBlock::First => self.find_start()?,
                NextBlock::At(offset) => offset,
            };
            if offset == self.file().end {
                let is_kept = self.promised.is_none_or(|promised| promised == (0, 0));
                return if is_kept { Ok(false) } else { Err(self.file().damaged()) };
            }
            let block = self.blocks.load(offset)?;
            let is_last = block.level == 0
                && self.narrow(block.pairs).ok_or_else(|| self.file().damaged())?;
            self.next_block = if is_last { NextBlock::None } else { NextBlock::At(block.end) };
        }
        Ok(true)
    }

    /// Makes those of a block's `pairs` current that are within the bounds. Returns whether the range ends
    /// among them, or `None` if they are no pairs.
    fn narrow(&mut self, pairs: Range<usize>) -> Option<bool> {
        let (memory, mut within) = (&self.blocks.memory()[..pairs.end], pairs.start..pairs.start);
        let (mut count, mut size) = (0, 0);
        while within.end < pairs.end {
            let bytes = &memory[within.end..];
            let [key, value, end] = first_pair(bytes)?;
            if self.promised.is_none() {
                if self.bounds.is_beyond(&bytes[key..value], &self.bounds.end, Ordering::Greater) {
                    break;
                } else if self.bounds.is_before(&bytes[key..value]) {
                    within.start = within.end + end;
                } else {
                    self.bounds.start = Bound::Unbounded;
                }
            }
            (count, size) = (count + 1, size + (end - key) as u64);
            within.end += end;
        }
        if let Some((pairs, bytes)) = self.promised {
            self.promised = Some((pairs.checked_sub(count)?, bytes.checked_sub(size)?));
        }
        self.rest = within;
        Some(self.rest.end < pairs.end)
    }

    /// The offset of the last block of pairs whose first key is before the start, or else of the first.
    fn find_start(&mut self) -> Result<u64> {
        if self.file().order.has_comparator
            && self.bounds.comparator.is_none()
            && self.promised.is_none()
        {
            let cause = "its order is a comparator's; read a range of it with `read_sorted` on a sort that has that";
            return Err(Error::invalid_input(&self.file().path, cause));
        } else if self.bounds.start == Bound::Unbounded || self.file().summary.pairs.get() == 0 {
            return Ok(size_of::<Header>() as u64);
        }
        let mut offset = self.file().summary.root.get();
        let mut level = self.blocks.load(offset)?.level;
        while level > 0 {
            let index = self.pairs_of(offset, level)?.to_vec();
            let children = children(&index).ok_or_else(|| self.file().damaged())?;
            level -= 1;
            let mut open = 1..children.len();
            while !open.is_empty() {
                let middle = open.start.midpoint(open.end);
                let is_before = match children[middle] {
                    (_, Some(first_key)) => self.bounds.is_before(first_key),
                    (offset, None) => self.starts_before(offset, level)?,
                };
                open = if is_before { middle + 1..open.end } else { open.start..middle };
            }
            offset = children[open.start - 1].0;
        }
        Ok(offset)
    }

    /// The pairs of the block at `offset`, which must be of this `level`.
    fn pairs_of(&mut self, offset: u64, level: u32) -> Result<&[u8]> {
        let block = self.blocks.load(offset)?;
        let pairs = (block.level == level).then(|| &self.blocks.memory()[block.pairs]);
        pairs.ok_or_else(|| self.file().damaged())
    }

    /// Whether the first key under a block is before the start. It is too long for the index to have it.
    fn starts_before(&mut self, mut offset: u64, level: u32) -> Result<bool> {
        for level in (1..=level).rev() {
            let first = children(self.pairs_of(offset, level)?).map(|children| children[0].0);
            offset = first.ok_or_else(|| self.file().damaged())?;
        }
        let pairs = self.pairs_of(offset, 0)?;
        let key = first_pair(pairs).map(|[key, value, _]| pairs[key..value].to_vec());
        Ok(self.bounds.is_before(&key.ok_or_else(|| self.file().damaged())?))
    }
}

/// The offset of a block, and its first key if the index has that.
type Entry<'a> = (u64, Option<&'a [u8]>);

/// Those of a block of the index. A sound block has one at least.
fn children(mut index: &[u8]) -> Option<Vec<Entry<'_>>> {
    let mut children = Vec::new();
    while children.is_empty() || !index.is_empty() {
        let [key, value, end] = first_pair(index)?;
        let child: &Child = bytemuck::try_from_bytes(&index[value..end]).ok()?;
        children.push((child.offset.get(), (child.has_key == 1).then(|| &index[key..value])));
        index = &index[end..];
    }
    Some(children)
}

/// A cursor as an input of a merge.
pub struct FileBatches(pub FileCursor);

impl BatchSource for FileBatches {
    fn next(&mut self, out: &mut PairBatch) -> Result<()> {
        while !out.is_full()
            && let Some((key, value)) = self.0.next()?
        {
            out.push(key, value);
        }
        Ok(())
    }

    fn size(&self) -> Option<(u64, u64)> {
        self.0.promised.filter(|_| self.0.rest.is_empty())
    }

    fn largest_pair(&self) -> u64 {
        self.0.file().summary.largest_pair.get()
    }
}
