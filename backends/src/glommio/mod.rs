//! Direct I/O through io_uring.
//!
//! Files are created, sized, synced and linked as for every backend. Only their reads and writes
//! go to glommio, which [`executor`] alone knows.

mod executor;
mod probe;

use std::io;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use extsort_core::io::{IoBackend, IoFile, Request};
use extsort_core::{Error, Result};

use self::executor::{Executor, Handle};
use crate::bypass::{self, Uncached};
use crate::choose::Policy;
use crate::disk::{self, DiskFile, Role};

/// Reads and writes with `O_DIRECT` through io_uring, by way of the glommio crate.
///
/// The first one starts two executors, one for reads and one for writes. Their threads and
/// descriptors serve every later sort, and last as long as the process.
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
        executors().map_err(|reason| Error::backend_unavailable("glommio", reason))?;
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
        let mut file = UringFile { reader: None, writer: None, refusal: Arc::default(), plain };
        if file.plain.is_direct()
            && let Err(error) = file.attach()
        {
            if is_strict {
                return Err(error);
            }
            file.refusal.get_or_init(|| error.to_string());
        }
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
        2 * Executor::MEMORY
    }

    fn fallback(&self) -> Option<String> {
        self.policy.fallback()
    }

    // glommio cannot adopt a descriptor, so it opens each file again.
    disk::backend_methods!(descriptors_per_input: 2);
}

/// The executors for reads and for writes. They are never dropped, because each would leak a
/// descriptor.
fn executors() -> Result<[Executor; 2], String> {
    static RUNNING: Mutex<Vec<Executor>> = Mutex::new(Vec::new());
    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    running.retain(Executor::is_alive);
    if running.len() < 2 {
        probe::check()?;
    }
    while running.len() < 2 {
        running.push(Executor::start().map_err(|error| format!("it failed to start: {error}"))?);
    }
    Ok([running[0].clone(), running[1].clone()])
}

struct UringFile {
    reader: Option<Handle>,
    writer: Option<Handle>,
    /// Why glommio does not serve this file, from the moment that it does not.
    refusal: Arc<OnceLock<String>>,
    plain: Uncached,
}

impl UringFile {
    fn attach(&mut self) -> io::Result<()> {
        let [reads, writes] = executors().map_err(io::Error::other)?;
        let file = &self.plain.disk;
        if !matches!(file.role, Role::Output(_)) {
            self.reader = reads.open(file, false, &self.refusal)?;
        }
        if !matches!(file.role, Role::Input) {
            self.writer = writes.open(file, true, &self.refusal)?;
        }
        Ok(())
    }
}

impl IoFile for UringFile {
    fn submit(&self, request: Request) -> Option<Request> {
        match if request.is_write() { &self.writer } else { &self.reader } {
            Some(handle) if self.refusal.get().is_none() => handle.submit(request),
            _ => Some(request),
        }
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.plain.read_at(buffer, offset)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        self.plain.write_at(buffer, offset)
    }

    fn fallback(&self) -> Option<String> {
        let role = &self.plain.disk.role;
        let refused = |why| format!("glommio could not serve the {role} ({why}): used O_DIRECT");
        self.plain.fallback().or_else(|| self.refusal.get().map(refused))
    }

    disk::file_methods!(plain);
}
