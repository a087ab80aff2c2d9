//! Inputs that change during a sort.

use std::fs::{self, File};
// Symlinks take a privilege on Windows.
#[cfg(windows)]
use std::fs::hard_link as make_link;
use std::io::Write;
#[cfg(unix)]
use std::os::unix::fs::symlink as make_link;
use std::path::Path;
use std::sync::Arc;

use extsort_core::io::{Io, IoBackend};
use extsort_core::{Input, Result, Source};

use crate::common::*;

fn append(path: &Path) {
    File::options().append(true).open(path).unwrap().write_all(b"d").unwrap();
}

/// Keeps the size and the time of the content. Windows cannot tell that from no change.
#[cfg(unix)]
fn overwrite(path: &Path) {
    use std::os::unix::fs::MetadataExt;
    let before = fs::metadata(path).unwrap();
    let mut file = File::options().write(true).open(path).unwrap();
    let changed = |found: &fs::Metadata| (found.ctime(), found.ctime_nsec());
    file.write_all(b"x").unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
    // The clock of file times may tick only every few milliseconds.
    while changed(&file.metadata().unwrap()) == changed(&before) {
        file.set_modified(before.modified().unwrap()).unwrap();
    }
}

/// Puts another file of the same size in its place.
fn replace(path: &Path) {
    let other = path.with_extension("other");
    fs::write(&other, "zyx").unwrap();
    fs::rename(other, path).unwrap();
}

const CHANGES: &[fn(&Path)] = &[
    append,
    #[cfg(unix)]
    overwrite,
    replace,
];

/// Opens `input`, writes "abc" to `output`, and calls `meanwhile` just before the commit.
pub fn sort(
    backend: &Arc<dyn IoBackend>,
    input: &Path,
    output: &Path,
    meanwhile: impl FnOnce(),
) -> Result<()> {
    let io = Io::new(backend.clone());
    io.open(input)?;
    let file = regular(io.create(output)?);
    file.write(block(b"abc"), 0)?.wait()?;
    meanwhile();
    file.commit(3)
}

#[test]
fn an_input_that_has_changed_is_not_replaced() {
    on_each_backend(|backend, dir| {
        let path = dir.join("file");
        let link = dir.join("link");
        for change in CHANGES {
            fs::write(&path, "cab").unwrap();
            make_link(&path, &link).unwrap();
            let mut changed = Vec::new();
            let outcome = sort(&backend, &link, &path, || {
                change(&path);
                changed = fs::read(&path).unwrap();
            });
            assert_fails(outcome, "changed during the sort");
            assert_eq!(fs::read(&path).unwrap(), changed);
            assert_eq!(entries(dir), ["file", "link"]);
            fs::remove_file(&link).unwrap();
        }
    });
}

#[test]
fn a_change_is_harmless_unless_an_input_would_be_replaced() {
    on_each_backend(|backend, dir| {
        let input = dir.join("input");
        let output = dir.join("output");
        fs::write(&input, "cab").unwrap();
        fs::write(&output, "old").unwrap();
        for change in CHANGES {
            sort(&backend, &input, &output, || change(&output)).unwrap();
            sort(&backend, &input, &output, || change(&input)).unwrap();
        }
        sort(&backend, &input, &input, || {}).unwrap();
        sort(&backend, &input, &input, || fs::rename(&input, &output).unwrap()).unwrap();
        assert_eq!(fs::read(&input).unwrap(), b"abc");
    });
}

#[test]
fn a_file_that_is_standard_input_counts_as_an_input() {
    let Some(mut child) = child() else {
        let staged = stage(&extsort_backends::default_backend(), "file".as_ref(), b"abc").unwrap();
        append("file".as_ref());
        return assert_fails(staged.commit(3), "changed during the sort");
    };
    let dir = new_dir();
    let path = dir.path().join("file");
    fs::write(&path, "cab").unwrap();
    let ran = child.current_dir(&dir).stdin(File::open(&path).unwrap()).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    assert_eq!(fs::read(&path).unwrap(), b"cabd");
}

#[test]
fn an_input_that_changes_before_its_turn_is_an_error() {
    on_each_backend(|backend, dir| {
        let path = dir.join("input");
        for change in CHANGES {
            fs::write(&path, "cab").unwrap();
            let mut source = Source::open(&Io::new(backend.clone()), Input::file(&path)).unwrap();
            assert_eq!(source.peek(0..3).unwrap(), b"cab");
            change(&path);
            assert_fails(source.peek(0..3), "during the sort");
        }
    });
}
