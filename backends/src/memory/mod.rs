//! A backend without a disk.

mod pages;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, io};

use extsort_core::io::{IoBackend, IoDir, IoFile, Opened};

use self::pages::{Pages, Usage};
use crate::{OpenedInput, OpenedOutput, disk};

type Files = BTreeMap<PathBuf, Arc<Pages>>;

/// Keeps every file in memory, outside the budget: for tests, and to measure a sort without I/O.
///
/// Clones share their files. A path is only a name, and needs no directory to exist.
///
/// ```
/// let memory = extsort_backends::Memory::new();
/// memory.clone().insert("input", b"cab");
/// assert_eq!(memory.get("input").unwrap(), b"cab");
/// ```
#[derive(Clone)]
pub struct Memory {
    files: Arc<Mutex<Files>>,
    usage: Arc<Usage>,
    alignment: usize,
}

impl Memory {
    /// A backend with no files.
    pub fn new() -> Self {
        Self { files: Arc::default(), usage: Arc::default(), alignment: 1 }
    }

    /// Rejects, as direct I/O does, any offset, length or buffer that is not aligned to `bytes`.
    ///
    /// # Panics
    ///
    /// If `bytes` is not a power of two.
    #[must_use]
    pub fn alignment(self, bytes: usize) -> Self {
        assert!(bytes.is_power_of_two(), "an alignment is a power of two");
        Self { alignment: bytes, ..self }
    }

    /// Puts a file at `path`. A sort that has the old one open keeps reading that.
    pub fn insert(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let pages = self.new_pages();
        pages.write(bytes.as_ref(), 0);
        self.files().insert(path.as_ref().into(), pages);
    }

    /// A copy of the file at `path`.
    pub fn get(&self, path: impl AsRef<Path>) -> Option<Vec<u8>> {
        let pages = self.files().get(path.as_ref())?.clone();
        let mut bytes = vec![0; pages.size() as usize];
        pages.read(&mut bytes, 0);
        Some(bytes)
    }

    /// The paths of all files, in order. Scratch and uncommitted outputs have none.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.files().keys().cloned().collect()
    }

    /// The bytes that inputs, scratch and outputs hold now.
    pub fn stored_bytes(&self) -> u64 {
        self.usage.live.load(Relaxed)
    }

    /// The most that [`stored_bytes`](Self::stored_bytes) has ever been.
    pub fn peak_stored_bytes(&self) -> u64 {
        self.usage.peak.load(Relaxed)
    }

    fn files(&self) -> MutexGuard<'_, Files> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn new_pages(&self) -> Arc<Pages> {
        Arc::new(Pages::new(self.usage.clone()))
    }

    fn file(&self, pages: Arc<Pages>, destination: Option<&Path>) -> Box<dyn IoFile> {
        let destination = destination.map(PathBuf::from);
        Box::new(MemoryFile { backend: self.clone(), pages, destination })
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("paths", &self.paths()).finish_non_exhaustive()
    }
}

impl IoBackend for Memory {
    fn name(&self) -> &str {
        "memory"
    }

    fn open(&self, path: &Path) -> io::Result<OpenedInput> {
        let pages = self.files().get(path).cloned();
        let pages = pages.ok_or_else(|| io::Error::from_raw_os_error(crate::os::NOT_FOUND))?;
        Ok(Opened::File(self.file(pages, None)))
    }

    fn create_scratch(&self, _: &Path) -> io::Result<Box<dyn IoFile>> {
        Ok(self.file(self.new_pages(), None))
    }

    fn create(&self, path: &Path) -> io::Result<OpenedOutput> {
        Ok(Opened::File(self.file(self.new_pages(), Some(path))))
    }

    fn create_dir(&self, path: &Path) -> io::Result<Box<dyn IoDir>> {
        static STAGED: AtomicU64 = AtomicU64::new(0);
        check_vacant(&self.files(), path)?;
        let staged = path.with_file_name(format!(".extsort-{}", STAGED.fetch_add(1, Relaxed)));
        Ok(Box::new(MemoryDir { backend: self.clone(), staged, path: path.into() }))
    }

    fn alignment(&self) -> usize {
        self.alignment
    }

    fn max_open_files(&self) -> usize {
        1 << 20
    }
}

fn check_vacant(files: &Files, dir: &Path) -> io::Result<()> {
    match files.keys().find(|path| path.starts_with(dir)) {
        Some(path) if path == dir => Err(disk::not_a_directory()),
        Some(_) => Err(disk::not_empty()),
        None => Ok(()),
    }
}

struct MemoryFile {
    backend: Memory,
    pages: Arc<Pages>,
    destination: Option<PathBuf>,
}

impl MemoryFile {
    fn check_aligned(&self, buffer: &[u8], offset: u64) -> io::Result<()> {
        const SMALLEST_PAGE: usize = 4096;
        let alignment = self.backend.alignment;
        let len = buffer.len();
        if (offset | len as u64).is_multiple_of(alignment as u64)
            && buffer.as_ptr().addr().is_multiple_of(alignment.min(SMALLEST_PAGE))
        {
            return Ok(());
        }
        let reason =
            format!("{len} bytes at offset {offset} in {buffer:p} are not aligned to {alignment}");
        Err(io::Error::new(io::ErrorKind::InvalidInput, reason))
    }
}

impl IoFile for MemoryFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.pages.size())
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.check_aligned(buffer, offset)?;
        Ok(self.pages.read(buffer, offset))
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        self.check_aligned(buffer, offset)?;
        self.pages.write(buffer, offset);
        Ok(buffer.len())
    }

    fn commit(&self, size: u64) -> io::Result<()> {
        let path = self.destination.clone().ok_or_else(disk::not_an_output)?;
        self.pages.set_size(size);
        self.backend.files().insert(path, self.pages.clone());
        Ok(())
    }

    fn is_readable(&self) -> bool {
        true
    }

    fn discard(&self, bytes: Range<u64>) -> io::Result<()> {
        self.pages.discard(bytes);
        Ok(())
    }
}

struct MemoryDir {
    backend: Memory,
    staged: PathBuf,
    path: PathBuf,
}

impl IoDir for MemoryDir {
    fn staged_path(&self, name: &str) -> PathBuf {
        self.staged.join(name)
    }

    fn commit(self: Box<Self>) -> io::Result<()> {
        let mut files = self.backend.files();
        check_vacant(&files, &self.path)?;
        let moved = |(path, pages): (&PathBuf, &Arc<Pages>)| {
            Some((self.path.join(path.strip_prefix(&self.staged).ok()?), pages.clone()))
        };
        let moved: Vec<_> = files.iter().filter_map(moved).collect();
        files.extend(moved);
        Ok(())
    }
}

impl Drop for MemoryDir {
    fn drop(&mut self) {
        self.backend.files().retain(|path, _| !path.starts_with(&self.staged));
    }
}
