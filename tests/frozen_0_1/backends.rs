//! The backends of the release, and an outside implementation of their traits.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::cast_slice;
use extsort::backend::{
    self, Bypass, Call, Fault, Faulty, Glommio, IoBackend, IoDir, IoFile, Memory, Opened,
    OpenedInput, OpenedOutput, Pread, Request, Volume,
};
use extsort::{Error, Result};

use crate::support::{Reading, Stage};

#[test]
fn every_backend_gives_one_answer() -> Result<()> {
    let stage = Stage::new();
    let mut backends: Vec<Arc<dyn IoBackend>> = vec![
        backend::default_backend(),
        backend::preferred_backend("glommio")?,
        backend::backend_named("pread")?,
        Arc::new(Bypass::new()?),
    ];
    match Glommio::new() {
        Ok(glommio) => backends.push(Arc::new(glommio)),
        Err(Error::BackendUnavailable { backend, reason, .. }) => {
            assert!(backend == "glommio" && !reason.is_empty());
        }
        Err(error) => return Err(error),
    }
    for backend in backends {
        stage.assert_sorts(&stage.sorter().backend(backend));
    }
    Ok(())
}

/// Pread with scrambled scratch. A path that ends in "full" has 10 bytes free.
pub struct Masked(pub Pread);

/// A file whose bytes are stored XORed with `mask`.
struct MaskedFile {
    inner: Box<dyn IoFile>,
    mask: u8,
}

struct MaskedDir(Box<dyn IoDir>);

fn unmasked<S>(opened: Opened<Box<dyn IoFile>, S>) -> Opened<Box<dyn IoFile>, S> {
    match opened {
        Opened::File(inner) => Opened::File(Box::new(MaskedFile { inner, mask: 0 })),
        Opened::Stream(stream) => Opened::Stream(stream),
    }
}

impl IoBackend for Masked {
    fn name(&self) -> &str {
        "masked"
    }

    fn open(&self, path: &Path) -> io::Result<OpenedInput> {
        self.0.open(path).map(unmasked)
    }

    fn create_scratch(&self, dir: &Path) -> io::Result<Box<dyn IoFile>> {
        Ok(Box::new(MaskedFile { inner: self.0.create_scratch(dir)?, mask: 0x5a }))
    }

    fn create(&self, path: &Path) -> io::Result<OpenedOutput> {
        self.0.create(path).map(unmasked)
    }

    fn create_dir(&self, path: &Path) -> io::Result<Box<dyn IoDir>> {
        Ok(Box::new(MaskedDir(self.0.create_dir(path)?)))
    }

    fn alignment(&self) -> usize {
        1
    }

    fn memory(&self, request_size: usize) -> usize {
        request_size
    }

    fn max_open_files(&self) -> usize {
        4
    }

    fn volume(&self, path: &Path) -> Option<Volume> {
        path.ends_with("full").then(|| Volume::new(1, 10, false))
    }

    fn fallback(&self) -> Option<String> {
        None
    }
}

impl IoFile for MaskedFile {
    fn size(&self) -> io::Result<u64> {
        self.inner.size()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = self.inner.read_at(buffer, offset)?;
        buffer[..count].iter_mut().for_each(|byte| *byte ^= self.mask);
        Ok(count)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        let masked: Vec<_> = buffer.iter().map(|byte| byte ^ self.mask).collect();
        self.inner.write_at(&masked, offset)
    }

    fn commit(&self, size: u64) -> io::Result<()> {
        self.inner.commit(size)
    }

    /// Serves writes at once, and hands reads back.
    fn submit(&self, mut request: Request) -> Option<Request> {
        if !request.is_write() {
            return Some(request);
        }
        let offset = request.offset();
        let moved = self.write_at(request.buffer(), offset);
        request.advance(moved)
    }

    fn allocate(&self, bytes: Range<u64>) -> io::Result<()> {
        self.inner.allocate(bytes)
    }

    fn discard(&self, bytes: Range<u64>) -> io::Result<()> {
        self.inner.discard(bytes)
    }

    fn fallback(&self) -> Option<String> {
        None
    }
}

impl IoDir for MaskedDir {
    fn staged_path(&self, name: &str) -> PathBuf {
        self.0.staged_path(name)
    }

    fn commit(self: Box<Self>) -> io::Result<()> {
        self.0.commit()
    }
}

#[test]
fn a_backend_of_your_own() -> Result<()> {
    let stage = Stage::new();
    let masked = Arc::new(Masked(Pread::new()));
    let sorter = stage.sorter().backend(masked.clone());
    stage.assert_sorts(&sorter);
    sorter.records::<Reading>().sort([stage.at("in")]).write_parts(stage.at("parts"), 1)?;
    assert!(stage.read("parts/part-00000") == cast_slice::<_, u8>(&stage.sorted));
    let Volume { id, free, is_ram, .. } = masked.volume("full".as_ref()).unwrap();
    assert_eq!((id, free, is_ram), (1u64, 10u64, false));
    backend::conformance::check(masked, "masked", stage.dir());
    Ok(())
}

#[test]
fn faults_are_injected_into_files_in_memory() -> Result<()> {
    let stage = Stage::new();
    let disk = Memory::new().alignment(512);
    disk.insert("in", cast_slice::<_, u8>(&stage.unsorted));
    let faulty = || Faulty::new(Arc::new(disk.clone()));
    let sort_on = |backend: &Faulty| {
        stage.sorter().backend(Arc::new(backend.clone())).sort_file::<Reading>("in", "out")
    };

    let sound = faulty();
    sort_on(&sound)?;
    assert!(sound.calls() > sound.scratch_writes() && sound.fired().is_none());
    assert_eq!(disk.paths(), [PathBuf::from("in"), PathBuf::from("out")]);
    assert!(disk.peak_stored_bytes() >= disk.stored_bytes());

    let broken = faulty().inject(1, Fault::Io);
    assert!(matches!(sort_on(&broken), Err(Error::Io { .. })));
    let _: Call = broken.fired().unwrap();

    for fault in [Fault::CorruptScratch, Fault::CutScratch] {
        match sort_on(&faulty().inject(1, fault)) {
            Err(Error::DamagedScratch { path, .. }) => assert_eq!(path, stage.dir()),
            // A later release may need no scratch for so little.
            outcome => assert!(outcome.is_ok()),
        }
        assert!(disk.get("out").unwrap() == cast_slice::<_, u8>(&stage.sorted));
    }
    Ok(())
}

// The names of the other faults, and of the calls.
const _: [Fault; 3] = [Fault::NoSpace, Fault::Interrupted, Fault::ShortCount];
const _: [Call; 14] = {
    use Call::*;
    [
        Open,
        Create,
        CreateScratch,
        CreateDir,
        Size,
        Read,
        Write,
        ReadScratch,
        WriteScratch,
        Flush,
        Allocate,
        Discard,
        Commit,
        CommitDir,
    ]
};
