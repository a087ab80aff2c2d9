//! Frees the scratch that a merge has read, so that it and the output do not both hold the data.
//!
//! Every request stalls the reads of its file, so it makes as few as the limit on disk space allows.

use crossbeam_channel::Receiver;

use super::cursor::Cursor;
use crate::Result;
use crate::io::Io;

/// The scratch and what is merged from it take at most this share more than the larger of the two.
const FREEABLE_SHARE: u64 = 8;

pub struct Discarder {
    /// The bytes of scratch that the merge reads, and those of them that it has freed.
    stored: u64,
    freed: u64,
    /// The size of all its records in an output, if the scratch may stay for as long as that leaves
    /// room, and of those that it has merged.
    output_size: Option<u64>,
    merged: u64,
    /// The requests of the last call that made any.
    pending: Vec<Receiver<()>>,
}

impl Discarder {
    /// For a merge that reads `stored` bytes. Give an `output_size` only for the last merge, whose
    /// scratch goes with its files.
    pub fn new(stored: u64, output_size: Option<u64>) -> Self {
        Self { stored, freed: 0, output_size, merged: 0, pending: Vec::new() }
    }

    /// Counts `size` more bytes of output.
    pub fn count_merged(&mut self, size: usize) {
        self.merged += size as u64;
    }

    /// The most bytes that stay on disk after they have been read, once `read` bytes have been.
    fn most_freeable(&self, read: u64) -> u64 {
        // Compressed runs leave room that the output takes only as it grows.
        let limit = self.output_size.map_or(0, |size| size + size / FREEABLE_SHARE);
        let taken = self.stored.saturating_sub(read) + self.merged;
        limit.saturating_sub(taken).max(self.stored / FREEABLE_SHARE)
    }

    /// Frees as much as it must, from the runs that have the most to free. Unless the scratch may stay,
    /// it frees all of each run that has ended.
    pub fn discard(&mut self, cursors: &mut [Cursor], io: &Io) -> Result<()> {
        let mut freeable: u64 = cursors.iter().map(|cursor| cursor.reader.freeable()).sum();
        let most = self.most_freeable(self.freed + freeable);
        let frees_ended = self.output_size.is_none();
        let mut requests = Vec::new();
        loop {
            let readers = cursors.iter_mut().map(|cursor| &mut cursor.reader);
            let due = readers.filter(|r| freeable > most || frees_ended && !r.has_more());
            let Some(reader) =
                due.filter(|r| r.freeable() > 0).max_by_key(|r| (!r.has_more(), r.freeable()))
            else {
                break;
            };
            // Waiting for the earlier requests bounds the disk space where freeing is slow.
            for request in self.pending.drain(..) {
                let _ = io.waiting(|| request.recv());
            }
            freeable -= reader.freeable();
            self.freed += reader.freeable();
            requests.extend(reader.discard()?);
        }
        self.pending.extend(requests);
        Ok(())
    }
}
