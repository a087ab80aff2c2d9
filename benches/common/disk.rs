//! A simulated disk, since no real one keeps its rate.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use extsort::backend::IoFile;

/// Transfers one request at a time. The latencies of several overlap, as they do in an SSD.
pub struct Disk {
    bytes_per_second: f64,
    latency: Duration,
    state: Mutex<State>,
}

struct State {
    busy_until: Instant,
    bytes: u64,
}

impl Disk {
    pub fn new(bytes_per_second: f64, latency: Duration) -> Arc<Self> {
        let state = Mutex::new(State { busy_until: Instant::now(), bytes: 0 });
        Arc::new(Self { bytes_per_second, latency, state })
    }

    /// The bytes that it has been asked to move.
    pub fn bytes(&self) -> u64 {
        self.state().bytes
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under the lock")
    }

    /// Does `transfer`, and returns when this disk would have moved `len` bytes.
    fn serve<T>(&self, len: usize, transfer: impl FnOnce() -> T) -> T {
        let done = {
            let mut state = self.state();
            let start = (Instant::now() + self.latency).max(state.busy_until);
            state.busy_until = start + Duration::from_secs_f64(len as f64 / self.bytes_per_second);
            state.bytes += len as u64;
            state.busy_until
        };
        let outcome = transfer();
        std::thread::sleep(done.saturating_duration_since(Instant::now()));
        outcome
    }
}

/// A file in memory whose reads and writes take as long as on these disks.
pub struct SlowFile {
    pub file: Box<dyn IoFile>,
    pub reads: Arc<Disk>,
    pub writes: Arc<Disk>,
}

impl IoFile for SlowFile {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.reads.serve(buffer.len(), || self.file.read_at(buffer, offset))
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        self.writes.serve(buffer.len(), || self.file.write_at(buffer, offset))
    }

    fn commit(&self, size: u64) -> io::Result<()> {
        self.file.commit(size)
    }

    fn discard(&self, bytes: Range<u64>) -> io::Result<()> {
        self.file.discard(bytes)
    }
}
