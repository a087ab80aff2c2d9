//! One sequence of bytes, dealt out over several files in turn.
//!
//! ```text
//! bytes    | 0 | 1 | 2 | 3 | 4 |      each cell is one stripe
//! file A   | 0 | 2 | 4 |
//! file B   | 1 | 3 |
//! ```

use std::ops::Range;

use crate::io::File;

/// A stripe so long that everything lies in the first.
const UNSTRIPED: u64 = 1 << 62;

#[derive(Clone)]
pub struct Stripes {
    /// Each file, and where its first stripe starts.
    files: Vec<(File, u64)>,
    stripe_size: u64,
}

/// Where a byte is.
pub struct Location<'a> {
    pub file: &'a File,
    pub offset: u64,
    /// The bytes from there to the end of the stripe.
    pub room: u64,
}

impl Stripes {
    /// `stripe_size` and the files' offsets are whole pages.
    pub fn new(files: Vec<(File, u64)>, stripe_size: u64) -> Self {
        let stripe_size = if files.len() == 1 { UNSTRIPED } else { stripe_size };
        Self { files, stripe_size }
    }

    /// A file as it is.
    pub fn whole(file: &File) -> Self {
        Self::new(vec![(file.clone(), 0)], UNSTRIPED)
    }

    pub fn locate(&self, at: u64) -> Location<'_> {
        let count = self.files.len() as u64;
        let stripe = at / self.stripe_size;
        let within = at % self.stripe_size;
        let (file, start) = &self.files[(stripe % count) as usize];
        let offset = start + stripe / count * self.stripe_size + within;
        Location { file, offset, room: self.stripe_size - within }
    }

    /// Each file, with the part of it that holds some of `bytes`. That part may be empty.
    pub fn parts(&self, bytes: Range<u64>) -> impl Iterator<Item = (&File, Range<u64>)> {
        let row_size = self.stripe_size * self.files.len() as u64;
        (0..).zip(&self.files).map(move |(column, (file, start))| {
            let offset = |at: u64| {
                let in_last_row = (at % row_size).saturating_sub(column * self.stripe_size);
                start + at / row_size * self.stripe_size + in_last_row.min(self.stripe_size)
            };
            (file, offset(bytes.start)..offset(bytes.end))
        })
    }
}
