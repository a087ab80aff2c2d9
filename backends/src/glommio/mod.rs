//! Direct I/O through io_uring.
//!
//! Files are created, sized, synced and linked as for every backend. Only their reads and writes
//! go to the [`executor`].

mod executor;
mod requirements;
mod ring;

use std::io;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crossbeam_channel::{Receiver, Sender};
use extsort_core::io::{IoBackend, IoFile, Request};
use extsort_core::{Error, Result};

use self::executor::{Executor, FileInUse};
use crate::bypass;
use crate::choose::Policy;
use crate::disk::{self, DiskFile};
use crate::os::unix::linux::uncached::Uncached;

/// Reads and writes with `O_DIRECT` through io_uring, on a glommio executor.
///
/// The first one starts the executor. Its thread and descriptors serve every later sort, and last
/// as long as the process.
#[derive(Clone, Debug)]
pub struct Glommio {
    policy: Policy,
}

impl Glommio {
    /// The backend, or an error if io_uring is denied or the limit on locked memory is too low. It
    /// refuses files without `O_DIRECT`; [`preferred_backend`](crate::preferred_backend) gives one
    /// that falls back.
    pub fn new() -> Result<Self> {
        Self::with_policy(Policy::Strict)
    }

    pub(crate) fn with_policy(policy: Policy) -> Result<Self> {
        executor()?;
        Ok(Self { policy })
    }

    fn serve(&self, file: DiskFile) -> io::Result<Box<dyn IoFile>> {
        let plain = Uncached::new(file);
        let is_strict = self.policy == Policy::Strict;
        if is_strict && !plain.is_direct() {
            let reason = "its file system has no O_DIRECT, which the glommio backend needs; use \
                          another path, or the pread backend";
            return Err(io::Error::new(io::ErrorKind::Unsupported, reason));
        }
        let refusal = OnceLock::new();
        let executor = match executor() {
            Ok(executor) => Some(executor),
            Err(error) if is_strict => return Err(io::Error::other(error)),
            Err(error) => {
                refusal.get_or_init(|| error.to_string());
                None
            }
        };
        let (guard, released) = crossbeam_channel::bounded(0);
        let served = Arc::new(Served { plain, refusal });
        let file = UringFile { served, executor, guard: Some(guard), released };
        Ok(Box::new(file))
    }
}

impl IoBackend for Glommio {
    fn name(&self) -> &str {
        "glommio"
    }

    fn alignment(&self) -> usize {
        bypass::alignment()
    }

    fn memory(&self, _: usize) -> usize {
        Executor::MEMORY
    }

    fn fallback(&self) -> Option<String> {
        self.policy.fallback()
    }

    disk::backend_methods!(Unbuffered, descriptors_per_input: 1);
}

/// The executor of the process, which is started anew after a failure or a fork. It is never
/// stopped, because glommio would leak a descriptor each time.
fn executor() -> Result<Executor> {
    static RUNNING: Mutex<Option<Executor>> = Mutex::new(None);
    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(executor) = running.as_ref().filter(|executor| executor.is_alive()) {
        return Ok(executor.clone());
    }
    requirements::check().map_err(|reason| Error::backend_unavailable("glommio", reason))?;
    Ok(running.insert(Executor::start()?).clone())
}

/// The part of a file that the executor shares.
struct Served {
    plain: Uncached,
    /// Why the ring does not serve this file, from the moment that it does not.
    refusal: OnceLock<String>,
}

struct UringFile {
    served: Arc<Served>,
    executor: Option<Executor>,
    /// Each request holds a clone, so `released` closes when the last one has ended.
    guard: Option<Sender<()>>,
    released: Receiver<()>,
}

impl Drop for UringFile {
    /// Waits for the requests that a failed sort has left, so that the file is gone on return.
    fn drop(&mut self) {
        self.guard = None;
        if self.executor.as_ref().is_some_and(Executor::is_in_this_process) {
            let _ = self.released.recv();
        }
    }
}

impl IoFile for UringFile {
    fn submit(&self, request: Request) -> Option<Request> {
        let (Some(executor), Some(guard)) = (&self.executor, &self.guard) else {
            return Some(request);
        };
        if !self.served.plain.is_direct() || self.served.refusal.get().is_some() {
            return Some(request);
        }
        executor.submit(request, FileInUse { served: self.served.clone(), _guard: guard.clone() });
        None
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.served.plain.read_at(buffer, offset)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        self.served.plain.write_at(buffer, offset)
    }

    fn fallback(&self) -> Option<String> {
        let Served { plain, refusal } = &*self.served;
        let role = &plain.disk.role;
        let refused = |why| format!("glommio could not serve the {role} ({why}): used O_DIRECT");
        plain.fallback().or_else(|| refusal.get().map(refused))
    }

    disk::file_methods!(served.plain);
}
