//! A glommio executor on a thread of its own, fed by a channel.
//!
//! glommio submits requests only while its reactor polls, and does not survive a nested run. So no
//! executor shares a thread with sorting, and none runs a caller's code.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use extsort_core::io::Request;
use flume::{Receiver, Sender};
use futures_lite::FutureExt;
use glommio::io::DmaFile;
use glommio::{GlommioError, LocalExecutorBuilder};
use rustix::fs::{SeekFrom, seek};

use crate::disk::{self, DiskFile, Role};

/// Requests in flight.
const WORKERS: usize = 4;

/// glommio moves bytes only through buffers of its own. A larger request goes in pieces.
const MAX_PIECE: usize = 256 << 10;

/// glommio's pool of buffers: a piece for each worker, and the pool's own tables. It stays resident
/// for good. What overflows it comes from the heap, where aligned buffers leave gaps.
const POOL: usize = WORKERS * MAX_PIECE + (8 << 10);

/// The way to an executor's thread.
#[derive(Clone)]
pub struct Executor {
    jobs: Sender<Job>,
    has_died: Arc<AtomicBool>,
    /// A forked child inherits the channel, and not the thread.
    process: u32,
}

/// A file that is open on an executor.
pub struct Handle {
    executor: Executor,
    id: u64,
}

type Reply = Sender<io::Result<bool>>;

enum Job {
    Open(u64, Open, Reply),
    Transfer(u64, Request),
    Close(u64, Reply),
}

struct Open {
    path: PathBuf,
    device: u64,
    is_write: bool,
    first_open: FirstOpen,
    refusal: Arc<OnceLock<String>>,
}

/// An executor's first open on a device reads the file's first block, to learn whether the device
/// can be polled. A read that never reaches the device says yes, and from then on requests fail.
#[derive(Clone, Copy, PartialEq)]
enum FirstOpen {
    /// The read reaches the device, or fails, which says no.
    Safe,
    /// It is safe after a write-only open.
    AfterWriteOnly,
    /// An input that starts with a hole.
    Misleading,
}

impl Executor {
    /// The memory of one executor: its pool, its rings and its stacks.
    pub const MEMORY: usize = POOL + (216 << 10);

    pub fn start() -> io::Result<Self> {
        let (jobs, queue) = flume::unbounded();
        let executor = Self { jobs, has_died: Arc::default(), process: std::process::id() };
        let (reply, started) = flume::bounded(1);
        let has_died = executor.has_died.clone();
        let thread = std::thread::Builder::new().name("extsort-uring".into());
        thread.spawn(move || run(&queue, reply, &has_died))?;
        started.recv().unwrap_or_else(|_| Err(died()))?;
        Ok(executor)
    }

    pub fn is_alive(&self) -> bool {
        !self.has_died.load(SeqCst) && self.process == std::process::id()
    }

    /// Opens `file` again, for reads or for writes. `None` leaves it to the blocking calls. The
    /// executor fills `refusal`, now or later, if it cannot serve the file.
    pub fn open(
        &self,
        file: &DiskFile,
        is_write: bool,
        refusal: &Arc<OnceLock<String>>,
    ) -> io::Result<Option<Handle>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let found = file.file.metadata()?;
        let first_open = match file.role {
            Role::Input if found.len() == 0 => return Ok(None),
            Role::Input if seek(&file.file, SeekFrom::Data(0)) != Ok(0) => FirstOpen::Misleading,
            Role::Scratch if !is_write => FirstOpen::AfterWriteOnly,
            _ => FirstOpen::Safe,
        };
        let (id, path) = (NEXT_ID.fetch_add(1, SeqCst), disk::descriptor_path(&file.file));
        let open =
            Open { path, device: found.dev(), is_write, first_open, refusal: refusal.clone() };
        let is_open = self.call(|reply| Job::Open(id, open, reply))?;
        Ok(is_open.then(|| Handle { executor: self.clone(), id }))
    }

    fn call(&self, job: impl FnOnce(Reply) -> Job) -> io::Result<bool> {
        let (reply, answer) = flume::bounded(1);
        if !self.is_alive() || self.jobs.send(job(reply)).is_err() {
            return Err(died());
        }
        answer.recv().unwrap_or_else(|_| Err(died()))
    }
}

fn died() -> io::Error {
    io::Error::other("glommio's executor has died")
}

impl Handle {
    pub fn submit(&self, request: Request) -> Option<Request> {
        // A request that finds no executor is dropped, which fails it.
        let _ = self.executor.jobs.send(Job::Transfer(self.id, request));
        None
    }
}

impl Drop for Handle {
    /// Waits, so that the descriptor is free for the next file.
    fn drop(&mut self) {
        let _ = self.executor.call(|reply| Job::Close(self.id, reply));
    }
}

/// What a worker owes an answer to. It is kept outside the worker's task, which glommio leaks when
/// it panics.
#[derive(Default)]
struct Owed {
    request: Cell<Option<Request>>,
    reply: Cell<Option<Reply>>,
}

#[derive(Default)]
struct State {
    files: RefCell<HashMap<u64, Served>>,
    probed_devices: RefCell<HashSet<u64>>,
    owed: [Owed; WORKERS],
}

#[derive(Clone)]
struct Served {
    file: Rc<DmaFile>,
    refusal: Arc<OnceLock<String>>,
}

fn run(queue: &Receiver<Job>, started: Reply, has_died: &AtomicBool) {
    let builder = LocalExecutorBuilder::default().io_memory(POOL).ring_depth(8 * WORKERS);
    let executor = match builder.make() {
        Ok(executor) => executor,
        Err(error) => return drop(started.send(Err(plain_error(error)))),
    };
    let _ = started.send(Ok(true));
    let state = Rc::new(State::default());
    let serve = async {
        glommio::spawn_local(tick(state.clone())).detach();
        let spawn = |worker| glommio::spawn_local(work(state.clone(), worker, queue.clone()));
        for worker in (0..WORKERS).map(spawn).collect::<Vec<_>>() {
            worker.await;
        }
    };
    if catch_unwind(AssertUnwindSafe(|| executor.run(serve))).is_err() {
        has_died.store(true, SeqCst);
        state.owed.iter().for_each(|owed| drop((owed.request.take(), owed.reply.take())));
        queue.iter().for_each(drop);
        // The kernel may still be writing to its buffers.
        std::mem::forget((executor, state));
    }
}

/// glommio 0.9 can, rarely and under load, go to sleep although another thread has woken one of its
/// tasks, and then stays asleep. With a timer running, that costs one tick instead of the sort.
async fn tick(state: Rc<State>) {
    loop {
        let millis = if state.files.borrow().is_empty() { 250 } else { 20 };
        glommio::timer::sleep(Duration::from_millis(millis)).await;
    }
}

async fn work(state: Rc<State>, worker: usize, queue: Receiver<Job>) {
    let owed = &state.owed[worker];
    while let Ok(job) = queue.recv_async().await {
        let answer = match job {
            Job::Open(id, open, reply) => {
                owed.reply.set(Some(reply));
                // glommio panics on a description of the device in /sys that it does not expect.
                let opened = AssertUnwindSafe(state.open(id, open)).catch_unwind().await;
                opened.unwrap_or_else(|_| Err(io::Error::other("glommio cannot use this device")))
            }
            Job::Transfer(id, request) => {
                owed.request.set(Some(request));
                let served = state.files.borrow().get(&id).cloned();
                if let Some(served) = served {
                    served.transfer(&owed.request).await;
                    served.release().await;
                }
                drop(owed.request.take());
                continue;
            }
            Job::Close(id, reply) => {
                owed.reply.set(Some(reply));
                let served = state.files.borrow_mut().remove(&id);
                if let Some(served) = served {
                    // A sort that has failed leaves transfers in flight on other workers.
                    while Rc::strong_count(&served.file) > 1 {
                        glommio::timer::sleep(Duration::from_micros(100)).await;
                    }
                    served.release().await;
                }
                Ok(true)
            }
        };
        if let Some(reply) = owed.reply.take() {
            let _ = reply.send(answer);
        }
    }
}

impl State {
    async fn open(&self, id: u64, open: Open) -> io::Result<bool> {
        let dma_open = async |is_write: bool| {
            let mut options = glommio::io::OpenOptions::new();
            options.read(!is_write).write(is_write).dma_open(&open.path).await.map_err(plain_error)
        };
        let is_probed = self.probed_devices.borrow().contains(&open.device);
        if !is_probed && open.first_open == FirstOpen::Misleading {
            open.refusal.get_or_init(|| "it starts with a hole".into());
            return Ok(false);
        }
        if !is_probed && open.first_open == FirstOpen::AfterWriteOnly {
            dma_open(true).await?.close().await.map_err(plain_error)?;
        }
        let file = Rc::new(dma_open(open.is_write).await?);
        self.probed_devices.borrow_mut().insert(open.device);
        self.files.borrow_mut().insert(id, Served { file, refusal: open.refusal });
        Ok(true)
    }
}

impl Served {
    async fn transfer(&self, owed: &Cell<Option<Request>>) {
        while let Some(mut request) = owed.take() {
            let (offset, len) = (request.offset(), request.buffer().len().min(MAX_PIECE));
            let source = request.is_write().then(|| {
                let mut source = self.file.alloc_dma_buffer(len);
                source.as_bytes_mut().copy_from_slice(&request.buffer()[..len]);
                source
            });
            owed.set(Some(request));
            let outcome = match source {
                Some(source) => self.file.write_at(source, offset).await.map(|count| (count, None)),
                // Plain `read_at` reports too many bytes at the end of a file.
                None => self.file.read_at_aligned(offset, len).await.map(|r| (r.len(), Some(r))),
            };
            let Some(mut request) = owed.take() else { return };
            let moved = match outcome.map_err(plain_error) {
                Ok((count, read)) => {
                    read.inspect(|read| request.buffer()[..count].copy_from_slice(read));
                    Ok(count)
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::WouldBlock) =>
                {
                    self.refusal.get_or_init(|| error.to_string());
                    self.blocking(&mut request)
                }
                Err(error) => Err(error),
            };
            owed.set(request.advance(moved));
        }
    }

    /// Finishes a request that the ring refused. The file's later ones do not come here.
    fn blocking(&self, request: &mut Request) -> io::Result<usize> {
        let (is_write, offset) = (request.is_write(), request.offset());
        let mut options = OpenOptions::new();
        options.read(!is_write).write(is_write).custom_flags(libc::O_DIRECT);
        let file = options.open(disk::descriptor_path(&*self.file))?;
        match is_write {
            true => file.write_at(request.buffer(), offset),
            false => file.read_at(request.buffer(), offset),
        }
    }

    /// The last user closes the file: a drop may leak its descriptor.
    async fn release(self) {
        let _ = self.file.close_rc().await;
    }
}

/// The system's error, without glommio's wrapping, which names a path in /proc and hides errno.
fn plain_error(error: GlommioError<()>) -> io::Error {
    match error {
        GlommioError::EnhancedIoError { source, .. } => source,
        other => other.into(),
    }
}
