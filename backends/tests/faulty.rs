//! Fault injection reaches every call of every backend, once.

mod common;

use std::collections::HashSet;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use common::*;
use extsort_backends::{Call, Fault, Faulty, Memory, Pread};
use extsort_core::io::{Io, IoBackend};
use extsort_core::{Error, Result};

static RUN: [u8; 1 << 16] = [7; 1 << 16];

/// Sends a run through scratch to a part, and returns what the part holds.
fn job(faulty: &Faulty, dir: &Path) -> Result<Vec<u8>> {
    let backend: Arc<dyn IoBackend> = Arc::new(faulty.clone());
    let scratch = Io::new(backend.clone()).create_scratch(dir)?;
    scratch.allocate(0..1 << 20)?;
    scratch.write(block(b"first"), 1 << 16)?.wait()?;
    scratch.write(block(&RUN), 0)?.wait()?;
    let run = scratch.read(block(&[0]), 0, RUN.len())?.wait()?;
    let stage = || backend.create_dir(&dir.join("parts"));
    let parts = stage()
        .or_else(|e| if e.kind() == std::io::ErrorKind::Interrupted { stage() } else { Err(e) });
    let parts = parts.map_err(Error::other)?;
    put(&backend, &parts.staged_path("part"), &run)?;
    let part = get(&backend, &parts.staged_path("part"))?;
    parts.commit().map_err(Error::other)?;
    Ok(part)
}

const DISK_FULL: &str = if cfg!(windows) { "os error 112" } else { "No space left" };
const IO_FAILURE: &str = if cfg!(windows) { "os error 1117" } else { "Input/output error" };

#[test]
fn each_call_fails_in_each_way() {
    on_each_backend(|backend, dir| {
        let sound = Faulty::new(backend.clone());
        assert_eq!(job(&sound, dir).unwrap(), RUN);
        assert_eq!((sound.calls(), sound.scratch_writes(), sound.fired()), (13, 2, None));
        for (fault, error, kinds) in [
            (Fault::NoSpace, Some(DISK_FULL), 12),
            (Fault::Io, Some(IO_FAILURE), 12),
            (Fault::Interrupted, None, 11),
            (Fault::ShortCount, None, 4),
        ] {
            let mut fired = HashSet::new();
            for nth in 1..=sound.calls() {
                let faulty = Faulty::new(backend.clone()).inject(nth, fault);
                let dir = new_dir();
                let outcome = job(&faulty, dir.path());
                let error = error.filter(|_| faulty.fired() != Some(Call::Allocate));
                match (outcome, error) {
                    (outcome, None) => assert_eq!(outcome.unwrap(), RUN),
                    (outcome, Some(error)) => assert_fails(outcome, error),
                }
                assert_eq!(entries(dir.path()).is_empty(), error.is_some());
                fired.extend(faulty.fired());
            }
            assert_eq!(fired.len(), kinds, "{fault:?}: {fired:?}");
        }
    });
}

#[test]
fn damage_to_scratch_is_silent() {
    let damaged = |fault| {
        let faulty = Faulty::new(Arc::new(Memory::new().alignment(4096))).inject(2, fault);
        let part = job(&faulty, Path::new("dir")).unwrap();
        assert_eq!(faulty.fired(), Some(Call::WriteScratch));
        (0..RUN.len()).filter(|at| part[*at] != RUN[*at]).collect::<Vec<_>>()
    };
    assert_eq!(damaged(Fault::CorruptScratch), [0]);
    assert_eq!(damaged(Fault::CutScratch), Vec::from_iter(1 << 15..1 << 16));
}

#[test]
#[cfg_attr(windows, ignore = "it needs /dev/zero")]
fn streams_fail_too() {
    let faulty = |nth, fault| Faulty::new(Arc::new(Pread::new())).inject(nth, fault);
    let input = |faulty: Faulty| stream(faulty.open("/dev/zero".as_ref()).unwrap());
    let output = |faulty: Faulty| stream(faulty.create("/dev/null".as_ref()).unwrap());
    assert_eq!(input(faulty(2, Fault::ShortCount)).read(&mut [0; 10]).unwrap(), 5);
    assert_fails(output(faulty(2, Fault::NoSpace)).write(b"record"), DISK_FULL);
    assert_fails(output(faulty(2, Fault::Io)).flush(), IO_FAILURE);
}
