//! What the test programs share.

#![allow(dead_code, reason = "each program uses a part")]

#[cfg(target_os = "linux")]
pub mod linux;

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use extsort_backends::backend_named;
use extsort_core::Result;
use extsort_core::io::{Block, File, Io, IoBackend, Opened};
use tempfile::TempDir;

/// The real backends of this build, with the one that the features prefer last.
pub fn names() -> Vec<&'static str> {
    let mut names = vec!["pread"];
    names.extend(cfg!(feature = "bypass").then_some("bypass"));
    if cfg!(all(feature = "glommio", target_os = "linux")) {
        match backend_named("glommio").err().map(|error| error.to_string()) {
            Some(why) if why.contains("io_uring is denied") && std::env::var_os("CI").is_none() => {
                skip("glommio", &why);
            }
            _ => names.push("glommio"),
        }
    }
    names
}

/// Says that something goes untested here.
pub fn skip(what: &str, why: &str) {
    // Not `eprintln!`, which the test harness would swallow.
    let _ = writeln!(std::io::stderr(), "SKIPPING {what}: {why}");
}

/// Runs `test` on each real backend, in a new directory on a disk.
pub fn on_each_backend(test: impl Fn(Arc<dyn IoBackend>, &Path)) {
    for name in names() {
        println!("on {name}");
        test(backend_named(name).unwrap(), new_dir().path());
    }
}

pub fn new_dir() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

pub fn entries(dir: &Path) -> Vec<String> {
    let name = |entry: std::fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    let mut names: Vec<_> = dir.read_dir().unwrap().map(|entry| name(entry.unwrap())).collect();
    names.sort();
    names
}

pub fn regular<F, S>(opened: Opened<F, S>) -> F {
    let Opened::File(file) = opened else { panic!("a stream, and not a file") };
    file
}

pub fn stream<F, S>(opened: Opened<F, S>) -> S {
    let Opened::Stream(stream) = opened else { panic!("a file, and not a stream") };
    stream
}

/// `bytes`, padded for any backend.
pub fn block(bytes: &[u8]) -> Block {
    let mut block = Block::new(bytes.len().next_multiple_of(1 << 16)).unwrap();
    block[..bytes.len()].copy_from_slice(bytes);
    block
}

/// An output that holds `bytes`, and is not committed.
pub fn stage(backend: &Arc<dyn IoBackend>, path: &Path, bytes: &[u8]) -> Result<File> {
    let file = regular(Io::new(backend.clone()).create(path)?);
    file.write(block(bytes), 0)?.wait()?;
    Ok(file)
}

pub fn put(backend: &Arc<dyn IoBackend>, path: &Path, bytes: &[u8]) -> Result<()> {
    stage(backend, path, bytes)?.commit(bytes.len() as u64)
}

/// Reads a file in requests of 1 MiB, one after the other.
pub fn get(backend: &Arc<dyn IoBackend>, path: &Path) -> Result<Vec<u8>> {
    let file = regular(Io::new(backend.clone()).open(path)?);
    let size = file.size()? as usize;
    let mut bytes = Vec::new();
    while bytes.len() < size {
        let needed = (size - bytes.len()).min(1 << 20);
        let read = file.read(Block::new(1 << 20)?, bytes.len() as u64, needed)?.wait()?;
        bytes.extend_from_slice(&read[..needed]);
    }
    Ok(bytes)
}

#[track_caller]
pub fn assert_fails<T, E: ToString>(outcome: Result<T, E>, expected: &str) {
    let message = outcome.err().expect("an error").to_string();
    assert!(message.contains(expected), "{message:?} does not say {expected:?}");
}

const CHILD: &str = "EXTSORT_TEST_CHILD";

/// A command that runs the current test again, alone in a process. `None` in that process.
pub fn child() -> Option<Command> {
    std::env::var_os(CHILD).is_none().then(|| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
        command.env(CHILD, "1");
        command
    })
}

/// Runs the body of a test in a process of its own, whose limits it may change.
pub fn isolated(test: impl FnOnce()) {
    let Some(mut child) = child() else { return test() };
    let output = child.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(said.contains("1 passed") && !said.contains("panicked"), "{said}");
}
