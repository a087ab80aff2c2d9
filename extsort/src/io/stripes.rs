//! One sequence of bytes, dealt out over several files in turn.
//!
//! ```text
//! bytes    | 0 | 1 | 2 | 3 | 4 |      each cell is one stripe
//! file A   | 0 | 2 | 4 |
//! file B   | 1 | 3 |
//! ```
//!
//! Several threads may each have written a region, without knowing how much room the ones before
//! would need. A reader sees the regions joined, without the gaps between them.

use std::ops::Range;

use super::File;

/// A stripe so long that everything lies in the first.
const UNSTRIPED: u64 = 1 << 62;

#[derive(Clone)]
pub struct Stripes {
    /// Each file, and where its first stripe starts.
    files: Vec<(File, u64)>,
    stripe_size: u64,
    /// In order, and not empty.
    regions: Vec<Placement>,
}

#[derive(Clone)]
struct Placement {
    /// Its bytes in the joined sequence.
    joined: Range<u64>,
    /// The room that it has in the stripes. Its bytes are at the start of that.
    room: Range<u64>,
}

/// Where a byte is.
pub struct Location<'a> {
    pub file: &'a File,
    pub offset: u64,
    /// The bytes from there on that lie together.
    pub room: u64,
}

impl Stripes {
    /// `stripe_size` and the files' offsets are whole pages.
    pub fn new(files: Vec<(File, u64)>, stripe_size: u64) -> Self {
        let stripe_size = if files.len() == 1 { UNSTRIPED } else { stripe_size };
        Self {
            files,
            stripe_size,
            regions: vec![Placement { joined: 0..UNSTRIPED, room: 0..UNSTRIPED }],
        }
    }

    /// A file as it is.
    pub fn whole(file: &File) -> Self {
        Self::new(vec![(file.clone(), 0)], UNSTRIPED)
    }

    /// Joins the bytes that were `written`, each range of which starts on a page.
    pub fn joining(self, written: &[Range<u64>], page_size: usize) -> Self {
        let mut regions = Vec::with_capacity(written.len());
        let mut start = 0;
        for bytes in written {
            let end = start + bytes.end - bytes.start;
            let room = bytes.start..bytes.end.next_multiple_of(page_size as u64);
            regions.push(Placement { joined: start..end, room });
            start = end;
        }
        Self { regions, ..self }
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.files[..]) + size_of_val(&self.regions[..])
    }

    pub fn locate(&self, at: u64) -> Location<'_> {
        let before = self.regions.partition_point(|region| region.joined.end <= at);
        let region = &self.regions[before];
        let room = region.joined.end - at;
        let at = region.room.start + at - region.joined.start;

        let count = self.files.len() as u64;
        let stripe = at / self.stripe_size;
        let within = at % self.stripe_size;
        let (file, start) = &self.files[(stripe % count) as usize];
        let offset = start + stripe / count * self.stripe_size + within;
        Location { file, offset, room: room.min(self.stripe_size - within) }
    }

    /// The parts of the files that hold `bytes`, with the gaps among them.
    pub fn parts(&self, bytes: Range<u64>) -> impl Iterator<Item = (&File, Range<u64>)> {
        let place = |at: u64| {
            let before = self.regions.partition_point(|region| region.joined.end < at);
            let Placement { joined, room } = &self.regions[before];
            // The end of a region stands for the rest of its last page.
            if at == joined.end { room.end } else { room.start + at - joined.start }
        };
        let Range { start, end } = place(bytes.start)..place(bytes.end);
        let row_size = self.stripe_size * self.files.len() as u64;
        (0..).zip(&self.files).map(move |(column, (file, first_stripe))| {
            let offset = |at: u64| {
                let in_last_row = (at % row_size).saturating_sub(column * self.stripe_size);
                first_stripe + at / row_size * self.stripe_size + in_last_row.min(self.stripe_size)
            };
            (file, offset(start)..offset(end))
        })
    }
}
