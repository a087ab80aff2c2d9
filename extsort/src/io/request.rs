//! One positional read or write, and the rules for retrying it.

use std::io;

use crossbeam_channel::{Receiver, Sender};

use super::{Block, IoFile};

/// How many short counts in a row may fall within one unit of alignment. A file that has shrunk
/// answers so for ever.
const MAX_STALLS: u32 = 16;

/// A read or a write that owns its buffer, as [`IoFile::submit`] receives it.
///
/// Move bytes between [`buffer`](Self::buffer) and the file at [`offset`](Self::offset), on any
/// thread, and report each attempt to [`advance`](Self::advance). A request that is dropped
/// unfinished fails the sort.
#[derive(Debug)]
pub struct Request {
    transfer: Transfer,
    block: Block,
    done: usize,
    stalls: u32,
    reply: Sender<io::Result<Block>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub is_write: bool,
    pub offset: u64,
    /// The bytes that must move. The rest of a read's block may lie past the end of the file.
    pub needed: usize,
    pub alignment: usize,
}

impl Request {
    pub(super) fn new(transfer: Transfer, block: Block) -> (Self, Receiver<io::Result<Block>>) {
        let (reply, receiver) = crossbeam_channel::bounded(1);
        (Self { transfer, block, done: 0, stalls: 0, reply }, receiver)
    }

    /// Whether the buffer goes to the file, rather than the other way.
    pub fn is_write(&self) -> bool {
        self.transfer.is_write
    }

    /// Where in the file the buffer belongs.
    pub fn offset(&self) -> u64 {
        self.transfer.offset + self.done as u64
    }

    /// The bytes that have yet to move. A backend may move any prefix of them.
    pub fn buffer(&mut self) -> &mut [u8] {
        &mut self.block[self.done..]
    }

    /// Records the outcome of one attempt: how many bytes moved, or why none did. Returns the
    /// request if it needs another attempt.
    #[must_use = "a request that comes back is unfinished"]
    pub fn advance(mut self, moved: io::Result<usize>) -> Option<Self> {
        let outcome = match moved {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Some(self),
            Err(error) => Err(error),
            Ok(count) if self.done + count >= self.transfer.needed => Ok(self.block),
            Ok(count) if count > 0 && self.stalls < MAX_STALLS => {
                let aligned = count - count % self.transfer.alignment;
                self.stalls = if aligned == 0 { self.stalls + 1 } else { 0 };
                self.done += aligned;
                return Some(self);
            }
            Ok(_) if self.is_write() => Err(io::ErrorKind::WriteZero.into()),
            Ok(_) => Err(shrunk()),
        };
        // Nobody waits for the requests of a sort that has already failed.
        let _ = self.reply.send(outcome);
        None
    }

    /// Completes the request with the file's blocking calls.
    pub(super) fn run(mut self, file: &dyn IoFile) {
        loop {
            let offset = self.offset();
            let moved = match self.is_write() {
                true => file.write_at(self.buffer(), offset),
                false => file.read_at(self.buffer(), offset),
            };
            match self.advance(moved) {
                Some(unfinished) => self = unfinished,
                None => return,
            }
        }
    }
}

/// The error for an input that no longer has all its bytes.
pub(super) fn shrunk() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the file has shrunk")
}
