//! A glommio executor on a thread of its own, which feeds a [`Ring`] from a channel.
//!
//! glommio makes progress only while its reactor polls, and does not survive a nested run. So the
//! executor shares no thread with sorting, and runs none of a caller's code.

use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use extsort_core::io::{IoFile, Request, spawn_thread};
use extsort_core::{Error, Result};
use glommio::io::PollableFd;
use glommio::{LocalExecutor, LocalExecutorBuilder, PoolPlacement};
use rustix::event::{EventfdFlags, eventfd};
use rustix::io::Errno;

use super::Served;
use super::ring::{Ring, Transfer};
use crate::bypass::alignment;

/// Requests in flight for one file in one direction, so that a slow disk cannot fill the ring.
const QUEUE_DEPTH: usize = 8;

/// glommio sleeps without running a task that it has woken, if an event of its own comes just before the
/// task's turn. That is rare, and these timers then wake it. One of them may be overslept in the same way.
const ALARMS: [Duration; 2] = [Duration::from_millis(500), Duration::from_millis(4750)];

/// The way to the executor's thread.
#[derive(Clone)]
pub struct Executor {
    jobs: Sender<Job>,
    /// An eventfd that wakes the executor, for a new job or a completion. A waker would not do:
    /// glommio can miss one that another thread calls.
    doorbell: Arc<OwnedFd>,
    has_died: Arc<AtomicBool>,
    /// A forked child inherits the channel, and not the thread.
    process: u32,
}

/// Keeps a file open for one request.
pub struct FileInUse {
    pub served: Arc<Served>,
    /// Never sent on. Dropped last, it tells the file's owner that `served` has been let go.
    pub _guard: Sender<()>,
}

impl Transfer for FileInUse {
    fn file(&self) -> BorrowedFd<'_> {
        self.served.plain.disk.file.as_fd()
    }
}

type Job = (Request, FileInUse);

impl Executor {
    /// The memory of the executor: its rings, its stack and glommio's tables.
    pub const MEMORY: usize = 512 << 10;

    pub fn start() -> Result<Self> {
        let failed = |error: io::Error| {
            Error::backend_unavailable(
                "glommio",
                format!("it failed to start: {error}; use the bypass backend"),
            )
        };
        let flags = EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK;
        let doorbell = Arc::new(eventfd(0, flags).map_err(|errno| failed(errno.into()))?);
        let (jobs, queue) = crossbeam_channel::unbounded();
        let executor =
            Self { jobs, doorbell, has_died: Arc::default(), process: std::process::id() };
        let (reply, started) = crossbeam_channel::bounded(1);
        let doorbell = executor.doorbell.clone();
        let has_died = executor.has_died.clone();
        spawn_thread("extsort-uring", move || run(queue, &doorbell, &reply, &has_died))?;
        let panicked = |_| Err(io::Error::other("its thread panicked"));
        started.recv().unwrap_or_else(panicked).map_err(failed)?;
        Ok(executor)
    }

    pub fn is_in_this_process(&self) -> bool {
        self.process == std::process::id()
    }

    pub fn is_alive(&self) -> bool {
        !self.has_died.load(SeqCst) && self.is_in_this_process()
    }

    /// A request that finds no executor is dropped, which fails it.
    pub fn submit(&self, request: Request, file: FileInUse) {
        if self.is_alive() && self.jobs.send((request, file)).is_ok() {
            // It fails only when the counter is full, and then the executor wakes anyway.
            let _ = rustix::io::write(&self.doorbell, &1u64.to_ne_bytes());
        }
    }
}

/// The executor's thread. It ends only if io_uring fails, and then drops all its requests.
fn run(
    jobs: Receiver<Job>,
    doorbell: &OwnedFd,
    started: &Sender<io::Result<()>>,
    has_died: &AtomicBool,
) {
    let made = new_executor().and_then(|executor| Ok((executor, Ring::new(doorbell.as_fd())?)));
    let (executor, ring) = match made {
        Ok(made) => made,
        Err(error) => {
            let _ = started.send(Err(error));
            return;
        }
    };
    let _ = started.send(Ok(()));
    // It lives outside glommio's task, which a panic leaks.
    let mut dispatcher = Dispatcher { jobs, ring, queues: HashMap::new(), ready: VecDeque::new() };
    let _ = catch_unwind(AssertUnwindSafe(|| executor.run(dispatcher.serve(doorbell))));
    has_died.store(true, SeqCst);
    // Its drop would use io_uring again.
    std::mem::forget(executor);
}

fn new_executor() -> io::Result<LocalExecutor> {
    /// glommio's own rings carry only its timers and the wait for the doorbell.
    const RING_DEPTH: usize = 16;
    /// The end of a time slice is the most frequent of the events that [`ALARMS`] makes up for. Only one
    /// task has work, so the slice need never end.
    const TIME_SLICE: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
    let builder = LocalExecutorBuilder::default()
        .io_memory(0)
        .ring_depth(RING_DEPTH)
        .preempt_timer(TIME_SLICE)
        // No threads for blocking calls: there are none, and glommio panics if it is refused one.
        .blocking_thread_pool_placement(PoolPlacement::Custom(Vec::new()));
    Ok(builder.make()?)
}

/// Takes each request from the channel through its file's queue to the ring.
struct Dispatcher {
    jobs: Receiver<Job>,
    ring: Ring<FileInUse>,
    /// By file, and whether they write. An idle queue is removed.
    queues: HashMap<(RawFd, bool), Queue>,
    /// Admitted by their queues, and waiting for room in the ring.
    ready: VecDeque<Job>,
}

#[derive(Default)]
struct Queue {
    admitted: usize,
    backlog: VecDeque<Job>,
}

fn queue_key(request: &Request, file: &FileInUse) -> (RawFd, bool) {
    (file.file().as_raw_fd(), request.is_write())
}

impl Dispatcher {
    async fn serve(&mut self, doorbell: &OwnedFd) -> io::Result<()> {
        let pollable = PollableFd::new(doorbell.as_fd())?;
        for period in ALARMS {
            glommio::spawn_local(async move {
                loop {
                    glommio::timer::sleep(period).await;
                }
            })
            .detach();
        }
        loop {
            match pollable.readable().await.map_err(io::Error::from) {
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
            // Reset before the work, so that whatever comes during it rings again.
            let _ = rustix::io::read(doorbell, &mut [0; 8]);
            while let Some((request, file, moved)) = self.ring.finished() {
                self.advance(request, file, moved);
            }
            while let Ok(job) = self.jobs.try_recv() {
                self.admit(job);
            }
            while self.ring.has_room()
                && let Some((mut request, file)) = self.ready.pop_front()
            {
                if !request.is_write() {
                    file.served.plain.prepare_to_read(request.buffer());
                }
                self.ring.start(request, file)?;
            }
        }
    }

    fn admit(&mut self, job: Job) {
        let queue = self.queues.entry(queue_key(&job.0, &job.1)).or_default();
        if queue.admitted < QUEUE_DEPTH {
            queue.admitted += 1;
            self.ready.push_back(job);
        } else {
            queue.backlog.push_back(job);
        }
    }

    /// Records one attempt at a request, and readies its next one or the next request.
    fn advance(&mut self, mut request: Request, file: FileInUse, mut moved: io::Result<usize>) {
        let key = queue_key(&request, &file);
        if let Err(error) = &moved
            && is_refusal(error)
        {
            file.served.refusal.get_or_init(|| error.to_string());
            moved = attempt_blocking(&file.served.plain, &mut request);
        }
        // The ring would be cut short at the same place again. The blocking call tells why.
        if request.is_write() && moved.as_ref().is_ok_and(|len| !len.is_multiple_of(alignment())) {
            moved = attempt_blocking(&file.served.plain, &mut request);
        }
        if let (Ok(len), false) = (&moved, request.is_write()) {
            file.served.plain.finish_read(request.offset(), *len);
        }
        if let Some(unfinished) = request.advance(moved) {
            return self.ready.push_back((unfinished, file));
        }
        let queue = self.queues.get_mut(&key).expect("the request was admitted");
        match queue.backlog.pop_front() {
            Some(next) => self.ready.push_back(next),
            None => queue.admitted -= 1,
        }
        if queue.admitted == 0 {
            self.queues.remove(&key);
        }
    }
}

/// Whether a blocking call may succeed where the ring failed. The kernel cancels a request for
/// which it cannot start a thread.
fn is_refusal(error: &io::Error) -> bool {
    let errno = Errno::from_io_error(error);
    matches!(errno, Some(Errno::OPNOTSUPP | Errno::AGAIN | Errno::INVAL | Errno::CANCELED))
}

/// It stalls the executor only briefly: the file's later requests do not come here, or the sort fails.
fn attempt_blocking(file: &impl IoFile, request: &mut Request) -> io::Result<usize> {
    let offset = request.offset();
    match request.is_write() {
        true => file.write_at(request.buffer(), offset),
        false => file.read_at(request.buffer(), offset),
    }
}
