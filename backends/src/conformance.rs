//! The tests that every backend must pass. A backend joins with one line:
//!
//! ```
//! # use std::sync::Arc;
//! # use extsort_backends::{Pread, conformance};
//! # let dir = std::env::temp_dir();
//! conformance::check(Arc::new(Pread::new()), "pread", dir);
//! ```

use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use extsort_core::io::{Block, File, Io, IoBackend, Opened};
use extsort_core::{Error, Result};

use crate::Faulty;

type Case = fn(&Suite) -> Result<()>;

const CASES: [(&str, Case); 10] = [
    ("files of any size", files_of_any_size),
    ("a missing input", a_missing_input),
    ("a read past the end", a_read_past_the_end),
    ("requests from many threads", requests_from_many_threads),
    ("allocate and discard", allocate_and_discard),
    ("all or nothing", all_or_nothing),
    ("an output that is the input", an_output_that_is_the_input),
    ("requests left in flight", requests_left_in_flight),
    ("as many inputs as promised", as_many_inputs_as_promised),
    ("directories", directories),
];

/// Tests `backend` the way that the engine uses it, in a new directory under `dir`. It must be
/// called `name`, and neither it nor any of its files may fall back.
///
/// Choose a `dir` on a disk, such as `env!("CARGO_TARGET_TMPDIR")`: tmpfs hides faults of alignment.
///
/// # Panics
///
/// On the first rule that the backend breaks.
pub fn check(backend: Arc<dyn IoBackend>, name: &str, dir: impl AsRef<Path>) {
    assert_eq!(backend.name(), name, "the backend's name");
    assert_eq!(backend.fallback(), None, "the backend fell back");
    assert!(backend.alignment().is_power_of_two(), "the alignment is not a power of two");
    assert!(backend.max_open_files() >= 2, "a merge needs two open files");
    for (case, run) in CASES {
        let dir = tempfile::tempdir_in(&dir).expect("a directory to test in");
        let backend = Faulty::new(backend.clone());
        let outcome = run(&Suite { backend: &backend, dir: dir.path() });
        outcome.unwrap_or_else(|error| panic!("{name}: {case}: {error}"));
        assert_eq!(backend.file_fallback(), None, "{name}: {case}: a file fell back");
        for entry in dir.path().read_dir().into_iter().flatten().flatten() {
            let is_ours = entry.file_name().to_string_lossy().starts_with("the ");
            assert!(is_ours, "{name}: {case}: {} was left behind", entry.path().display());
        }
    }
}

struct Suite<'a> {
    backend: &'a Faulty,
    dir: &'a Path,
}

/// Bytes that depend on their offset, so that a misplaced block shows.
fn pattern(offsets: Range<usize>) -> Vec<u8> {
    offsets.map(|at| ((at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8).collect()
}

fn regular<S>(opened: Result<Opened<File, S>>) -> Result<File> {
    match opened? {
        Opened::File(file) => Ok(file),
        Opened::Stream(_) => Err(Error::other("a regular file was opened as a stream")),
    }
}

fn ensure(holds: bool, otherwise: &str) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::other(otherwise))
}

fn fails_with<T>(outcome: Result<T>, kind: ErrorKind) -> bool {
    matches!(outcome, Err(Error::Io { cause, .. }) if cause.kind() == kind)
}

impl Suite<'_> {
    /// Each file gets its own, as if each step were a sort of its own.
    fn io(&self) -> Io {
        Io::new(Arc::new(self.backend.clone()))
    }

    fn aligned(&self, len: usize) -> usize {
        len.next_multiple_of(self.backend.alignment())
    }

    /// `bytes`, padded with something other than the zeros of a hole.
    fn block(&self, bytes: &[u8]) -> Result<Block> {
        let mut block = Block::new(self.aligned(bytes.len()))?;
        block.fill(0xee);
        block[..bytes.len()].copy_from_slice(bytes);
        Ok(block)
    }

    fn write(&self, file: &File, bytes: &[u8], offset: usize) -> Result<()> {
        file.write(self.block(bytes)?, offset as u64)?.wait().map(drop)
    }

    fn read(&self, file: &File, bytes: Range<usize>) -> Result<Vec<u8>> {
        let block = Block::new(self.aligned(bytes.len()))?;
        Ok(file.read(block, bytes.start as u64, bytes.len())?.wait()?[..bytes.len()].to_vec())
    }

    fn stage(&self, path: &Path, bytes: &[u8]) -> Result<File> {
        let file = regular(self.io().create(path))?;
        self.write(&file, bytes, 0)?;
        Ok(file)
    }

    fn put(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.stage(path, bytes)?.commit(bytes.len() as u64)
    }

    fn get(&self, path: &Path) -> Result<Vec<u8>> {
        let file = regular(self.io().open(path))?;
        self.read(&file, 0..file.size()? as usize)
    }

    fn is_absent(&self, path: &Path) -> bool {
        fails_with(self.io().open(path), ErrorKind::NotFound)
    }
}

fn files_of_any_size(suite: &Suite) -> Result<()> {
    let path = suite.dir.join("the file");
    // Downwards, so that each output replaces a longer one.
    for size in [(5 << 20) + 3, 1 << 20, 227 + 34 * 1000, 4097, 4096, 4095, 7, 1, 0] {
        let bytes = pattern(0..size);
        suite.put(&path, &bytes)?;
        ensure(suite.get(&path)? == bytes, &format!("{size} bytes came back changed"))?;
    }
    Ok(())
}

fn a_missing_input(suite: &Suite) -> Result<()> {
    ensure(suite.is_absent(&suite.dir.join("the void")), "the error is not `NotFound`")
}

fn a_read_past_the_end(suite: &Suite) -> Result<()> {
    let path = suite.dir.join("the input");
    let size = 10_001;
    suite.put(&path, &pattern(0..size))?;
    let file = regular(suite.io().open(&path))?;
    for bytes in [0..size + 1, suite.aligned(size)..suite.aligned(size) + 1] {
        let is_refused = fails_with(suite.read(&file, bytes), ErrorKind::UnexpectedEof);
        ensure(is_refused, "it gave bytes that the file does not have")?;
    }
    Ok(())
}

fn requests_from_many_threads(suite: &Suite) -> Result<()> {
    const THREADS: usize = 4;
    const PIECES: usize = 64;
    let path = suite.dir.join("the output");
    let scratch = suite.io().create_scratch(suite.dir)?;
    let output = regular(suite.io().create(&path))?;
    let size = suite.aligned(20_001);
    let copy_through_scratch = |thread: usize| {
        // Backwards and interleaved, so that most writes land beyond the end or in a hole.
        let pieces = || (thread..PIECES).step_by(THREADS).rev().map(|n| n * size..(n + 1) * size);
        let write =
            |at: Range<usize>| scratch.write(suite.block(&pattern(at.clone()))?, at.start as u64);
        for pending in pieces().map(write).collect::<Vec<_>>() {
            pending?.wait()?;
        }
        pieces()
            .try_for_each(|at| suite.write(&output, &suite.read(&scratch, at.clone())?, at.start))
    };
    std::thread::scope(|scope| {
        let threads: [_; THREADS] =
            std::array::from_fn(|thread| scope.spawn(move || copy_through_scratch(thread)));
        threads.into_iter().try_for_each(|thread| thread.join().expect("the backend panicked"))
    })?;
    output.commit((PIECES * size) as u64)?;
    ensure(suite.get(&path)? == pattern(0..PIECES * size), "the bytes changed")
}

fn allocate_and_discard(suite: &Suite) -> Result<()> {
    let bytes = pattern(0..suite.aligned(1 << 20));
    let mut block = suite.block(&bytes)?;
    let freed = 5_001..900_001;
    // Through the blocking calls, which must work too where there is a queue.
    let used = suite.backend.create_scratch(suite.dir).and_then(|scratch| {
        scratch.allocate(0..3 << 20)?;
        let mut done = 0;
        while done < block.len() {
            done += scratch.write_at(&block[done..], done as u64)?.max(1);
        }
        scratch.allocate(0..4 << 20)?;
        scratch.discard(7..7)?;
        scratch.discard(freed.start as u64..freed.end as u64)?;
        block.fill(0);
        while done > 0 {
            let at = block.len() - done;
            done -= scratch.read_at(&mut block[at..], at as u64)?.max(1);
        }
        Ok(())
    });
    used.map_err(|error| Error::io(suite.dir, "use scratch", error))?;
    block[freed.clone()].copy_from_slice(&bytes[freed]);
    ensure(*block == bytes, "bytes outside the discarded range changed")?;

    let path = suite.dir.join("the output");
    let output = suite.stage(&path, b"short")?;
    output.allocate(0..1 << 20)?;
    output.commit(5)?;
    ensure(suite.get(&path)? == b"short", "reserved room became part of the output")
}

fn all_or_nothing(suite: &Suite) -> Result<()> {
    let path = suite.dir.join("the output");
    let staged = suite.stage(&path, b"first")?;
    ensure(suite.is_absent(&path), "an output appeared before its commit")?;
    drop(staged);
    ensure(suite.is_absent(&path), "a dropped output appeared")?;
    suite.put(&path, b"old")?;
    drop(suite.stage(&path, b"dropped")?);
    let staged = suite.stage(&path, b"new")?;
    ensure(suite.get(&path)? == b"old", "the old output changed before the commit")?;
    staged.commit(3)?;
    ensure(suite.get(&path)? == b"new", "the commit did not replace the old output")
}

fn an_output_that_is_the_input(suite: &Suite) -> Result<()> {
    let path = suite.dir.join("the file");
    suite.put(&path, b"cab")?;
    // One sort opens both, so the commit compares versions if the backend has them.
    let io = suite.io();
    let input = regular(io.open(&path))?;
    let output = regular(io.create(&path))?;
    suite.write(&output, b"abc", 0)?;
    ensure(suite.read(&input, 0..3)? == b"cab", "the input changed")?;
    output.commit(3)?;
    ensure(suite.get(&path)? == b"abc", "the output is wrong")
}

fn requests_left_in_flight(suite: &Suite) -> Result<()> {
    let path = suite.dir.join("the output");
    let size = suite.aligned(64 << 10);
    let abandoned = regular(suite.io().create(&path))?;
    for piece in 0..16 {
        drop(abandoned.write(Block::new(size)?, (piece * size) as u64)?);
    }
    drop(abandoned);
    suite.put(&path, &pattern(0..4 * size))?;
    ensure(suite.get(&path)? == pattern(0..4 * size), "they reached the next file")
}

fn as_many_inputs_as_promised(suite: &Suite) -> Result<()> {
    let path = suite.dir.join("the input");
    suite.put(&path, b"shared")?;
    let open = |_| regular(suite.io().open(&path));
    let inputs =
        (0..suite.backend.max_open_files().min(50)).map(open).collect::<Result<Vec<_>>>()?;
    let _scratch = suite.io().create_scratch(suite.dir)?;
    for input in &inputs {
        ensure(suite.read(input, 0..6)? == b"shared", "an input is wrong")?;
    }
    suite.put(&suite.dir.join("the output"), b"merged")
}

fn directories(suite: &Suite) -> Result<()> {
    let path = suite.dir.join("the parts");
    let in_error = |error| Error::io(&path, "stage", error);
    for commit in [false, true] {
        let dir = match suite.backend.create_dir(&path) {
            // They are optional.
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(()),
            dir => dir.map_err(in_error)?,
        };
        let staged = dir.staged_path("a");
        suite.put(&staged, b"first")?;
        suite.put(&dir.staged_path("b"), b"second")?;
        ensure(suite.is_absent(&path.join("a")), "a part appeared before the commit")?;
        if commit {
            dir.commit().map_err(in_error)?
        } else {
            drop(dir)
        }
        ensure(suite.is_absent(&staged), "a staged part was left behind")?;
    }
    let parts = [suite.get(&path.join("a"))?, suite.get(&path.join("b"))?];
    ensure(parts == [&b"first"[..], b"second"], "the parts are wrong")?;
    ensure(suite.backend.create_dir(&path).is_err(), "it accepted a directory that is not empty")
}
