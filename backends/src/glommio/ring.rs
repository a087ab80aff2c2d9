//! An io_uring that moves bytes straight between a file and a request's own buffer.
//!
//! glommio's files cannot: they read and write only buffers that glommio allocated, which would
//! cost a copy of every byte.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use extsort_core::io::Request;
use io_uring::{IoUring, opcode, types};

/// The most requests in flight. The kernel has room for twice as many completions.
const CAPACITY: usize = 256;

/// An entry's length has 32 bits. A longer request comes back unfinished.
const MAX_TRANSFER: usize = 1 << 30;

/// What a ring moves bytes for.
pub trait Transfer {
    /// The file, which stays open for as long as `self` lasts.
    fn file(&self) -> BorrowedFd<'_>;
}

/// Owns each request from its start until the kernel has finished with its buffer.
pub struct Ring<T> {
    ring: IoUring,
    in_flight: HashMap<u64, (Request, T)>,
    next_id: u64,
}

impl<T: Transfer> Ring<T> {
    /// A ring that signals `eventfd` at each completion.
    pub fn new(eventfd: BorrowedFd<'_>) -> io::Result<Self> {
        let ring = IoUring::new(CAPACITY as u32)?;
        ring.submitter().register_eventfd(eventfd.as_raw_fd())?;
        Ok(Self { ring, in_flight: HashMap::new(), next_id: 0 })
    }

    pub fn has_room(&self) -> bool {
        self.in_flight.len() < CAPACITY
    }

    /// Hands one attempt at `request` to the kernel. After an error the ring is of no more use.
    pub fn start(&mut self, mut request: Request, transfer: T) -> io::Result<()> {
        let file = types::Fd(transfer.file().as_raw_fd());
        let offset = request.offset();
        let len = request.buffer().len().min(MAX_TRANSFER) as u32;
        let buffer = request.buffer().as_mut_ptr();
        let entry = match request.is_write() {
            true => opcode::Write::new(file, buffer, len).offset(offset).build(),
            false => opcode::Read::new(file, buffer, len).offset(offset).build(),
        };
        let id = self.next_id;
        self.next_id += 1;
        // SAFETY: the buffer is a mapping that the request owns, so it does not move with it.
        // `in_flight` keeps it and the file, untouched, until `finished` or `drop` has seen the
        // entry complete, or until it is certain that the kernel will never take the entry.
        unsafe { self.ring.submission().push(&entry.user_data(id)) }.map_err(io::Error::other)?;
        self.in_flight.insert(id, (request, transfer));
        while !self.ring.submission().is_empty() {
            match self.ring.submit() {
                // The kernel is short of memory for the moment.
                Err(error) if error.kind() == ErrorKind::WouldBlock => pause(),
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// An attempt that has ended, with the bytes that it moved.
    pub fn finished(&mut self) -> Option<(Request, T, io::Result<usize>)> {
        let completion = self.ring.completion().next()?;
        let (request, transfer) = self.in_flight.remove(&completion.user_data())?;
        let result = completion.result();
        let moved = usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result));
        Some((request, transfer, moved))
    }
}

impl<T> Drop for Ring<T> {
    /// Waits for what the kernel has taken. It does so without `io_uring_enter`, which may be what
    /// failed, and which would also submit what is left.
    fn drop(&mut self) {
        let mut in_kernel = self.in_flight.len() - self.ring.submission().len();
        while in_kernel > 0 {
            pause();
            in_kernel -= self.ring.completion().count();
        }
    }
}

fn pause() {
    std::thread::sleep(Duration::from_millis(1));
}
