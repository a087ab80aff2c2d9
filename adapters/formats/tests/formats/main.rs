//! Layouts and formats, each against a plain model.

mod engine;
mod fields;
mod fits;
mod garbage;
mod las;
#[cfg(feature = "serde")]
mod layout_file;
mod line_key;
mod lines;
mod metadata;
mod no_text;
mod npy;
mod probes;
mod raw;
mod show;
mod sum;
mod text;
mod trailer;

use std::path::Path;

use extsort_formats::FileFormat;
use quickcheck::{Arbitrary, Gen};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)).unwrap()
}

/// A copy of `file` with `bytes` written over it from `offset`.
fn patched(file: &[u8], offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut file = file.to_vec();
    file[offset..offset + bytes.len()].copy_from_slice(bytes);
    file
}

/// A number below `end`.
fn below(random: &mut Gen, end: usize) -> usize {
    let bytes = std::array::from_fn(|_| u8::arbitrary(random));
    u32::from_le_bytes(bytes) as usize % end
}

/// The output, which must be the same for files and for streams.
#[track_caller]
fn sorted(format: &FileFormat, inputs: &[&[u8]]) -> Vec<u8> {
    let [files, streams] = [false, true].map(|piped| engine::sort(format, inputs, piped).unwrap());
    assert!(files == streams, "files and streams differ");
    files
}

/// Asserts that files and streams both fail, with one line that holds all the phrases.
#[track_caller]
fn assert_refused(format: &FileFormat, inputs: &[&[u8]], phrases: &[&str]) {
    for piped in [false, true] {
        let Err(error) = engine::sort(format, inputs, piped) else {
            panic!("accepted, where the error should say {phrases:?}")
        };
        assert_says(&error, phrases);
    }
}

/// The warnings, joined, which must be the same for files and for streams.
#[track_caller]
fn warnings(format: &FileFormat, inputs: &[&[u8]]) -> String {
    let run = |piped| engine::run(format, inputs, piped).unwrap().1.warnings;
    assert_eq!(run(false), run(true));
    run(false).join("; ")
}

#[track_caller]
fn assert_says(error: &impl ToString, phrases: &[&str]) {
    let message = error.to_string();
    let is_right = !message.contains('\n') && phrases.iter().all(|phrase| message.contains(phrase));
    assert!(is_right, "{message:?} should say {phrases:?}");
}
