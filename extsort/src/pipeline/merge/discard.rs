//! Frees the scratch that a merge has read, so that it and the output do not both hold the data.

use crossbeam_channel::Receiver;

use super::cursor::Cursor;
use crate::Result;
use crate::io::Io;

/// At most this share of the runs stays on disk after it has been read.
const FREEABLE_SHARE: u64 = 8;

pub struct Discarder {
    max_freeable: u64,
    /// The requests of the last call that made any.
    pending: Vec<Receiver<()>>,
}

impl Discarder {
    /// For a merge that reads `bytes`.
    pub fn new(bytes: u64) -> Self {
        Self { max_freeable: bytes / FREEABLE_SHARE, pending: Vec::new() }
    }

    /// Frees the scratch of finished runs, and as much more as it must. Every request stalls the
    /// reads of its file, so it makes few: it frees the runs that have the most to free.
    pub fn discard(&mut self, cursors: &mut [Cursor], io: &Io) -> Result<()> {
        let mut freeable: u64 = cursors.iter().map(|cursor| cursor.reader.freeable()).sum();
        let mut requests = Vec::new();
        loop {
            let is_over = freeable > self.max_freeable;
            let readers = cursors.iter_mut().map(|cursor| &mut cursor.reader);
            let due = readers.filter(|r| (is_over || !r.has_more()) && r.freeable() > 0);
            let Some(reader) = due.max_by_key(|r| (!r.has_more(), r.freeable())) else {
                break;
            };
            // Waiting for the earlier requests bounds the disk space where freeing is slow.
            for request in self.pending.drain(..) {
                let _ = io.waiting(|| request.recv());
            }
            freeable -= reader.freeable();
            requests.extend(reader.discard()?);
        }
        self.pending.extend(requests);
        Ok(())
    }
}
