//! The bytes of one file in memory, in pages that each have their own lock.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, RwLock};

const PAGE: u64 = 64 << 10;
const UNPOISONED: &str = "nothing panics while it holds a lock";

/// The bytes that all the files of a backend hold.
#[derive(Debug, Default)]
pub struct Usage {
    pub live: AtomicU64,
    pub peak: AtomicU64,
}

/// A page is as long as what was written to it. What no page holds reads as zeros.
type Page = Arc<RwLock<Vec<u8>>>;

pub struct Pages {
    /// Locked to find a page, and never during a copy.
    table: RwLock<BTreeMap<u64, Page>>,
    size: AtomicU64,
    usage: Arc<Usage>,
}

/// Cuts `bytes` at the ends of pages: each piece's page, and its place in that page.
fn pieces(bytes: Range<u64>) -> impl Iterator<Item = (u64, Range<usize>)> {
    let numbers =
        if bytes.is_empty() { 0..0 } else { bytes.start / PAGE..bytes.end.div_ceil(PAGE) };
    numbers.map(move |number| {
        let within = |at: u64| at.saturating_sub(number * PAGE).min(PAGE) as usize;
        (number, within(bytes.start)..within(bytes.end))
    })
}

impl Pages {
    pub fn new(usage: Arc<Usage>) -> Self {
        Self { table: RwLock::default(), size: AtomicU64::new(0), usage }
    }

    pub fn size(&self) -> u64 {
        self.size.load(Relaxed)
    }

    fn page(&self, number: u64) -> Option<Page> {
        self.table.read().expect(UNPOISONED).get(&number).cloned()
    }

    pub fn read(&self, mut buffer: &mut [u8], offset: u64) -> usize {
        let count = self.size().saturating_sub(offset).min(buffer.len() as u64);
        for (number, place) in pieces(offset..offset + count) {
            let piece;
            (piece, buffer) = buffer.split_at_mut(place.len());
            let page = self.page(number).unwrap_or_default();
            let page = page.read().expect(UNPOISONED);
            let held = &page[place.start.min(page.len())..place.end.min(page.len())];
            piece[..held.len()].copy_from_slice(held);
            piece[held.len()..].fill(0);
        }
        count as usize
    }

    pub fn write(&self, mut buffer: &[u8], offset: u64) {
        let end = offset + buffer.len() as u64;
        let mut grown = 0;
        for (number, place) in pieces(offset..end) {
            let piece;
            (piece, buffer) = buffer.split_at(place.len());
            let page = self.table.write().expect(UNPOISONED).entry(number).or_default().clone();
            let mut page = page.write().expect(UNPOISONED);
            let held = page.len();
            page.reserve_exact(place.end.saturating_sub(held));
            page.resize(held.max(place.start), 0);
            let (over, beyond) = piece.split_at(piece.len().min(page.len() - place.start));
            page[place.start..][..over.len()].copy_from_slice(over);
            page.extend_from_slice(beyond);
            grown += (page.len() - held) as u64;
        }
        self.size.fetch_max(end, Relaxed);
        self.usage.peak.fetch_max(self.usage.live.fetch_add(grown, Relaxed) + grown, Relaxed);
    }

    /// Frees the pages within `bytes` and zeroes the rest, so that reading any of it again shows.
    pub fn discard(&self, bytes: Range<u64>) {
        for (number, place) in pieces(bytes.start..bytes.end.min(self.size())) {
            let Some(page) = self.page(number) else { continue };
            let mut page = page.write().expect(UNPOISONED);
            if place.end < page.len() {
                page[place].fill(0);
            } else if place.start < page.len() {
                self.usage.live.fetch_sub((page.len() - place.start) as u64, Relaxed);
                page.truncate(place.start);
                page.shrink_to_fit();
            }
        }
    }

    pub fn set_size(&self, size: u64) {
        self.discard(size..u64::MAX);
        self.size.store(size, Relaxed);
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.set_size(0);
    }
}
