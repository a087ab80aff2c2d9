//! Command lines that are new in release 0.3.0, with their output and exit status.
//!
//! Every later release must pass them as they are: never edit this folder. They pin results.
//! They pin no count of runs, passes or bytes, no wording of
//! a message or of what `show` prints, and no refusal of what a later release could serve.

#![cfg(all(unix, feature = "arrow", feature = "zstd"))]

use std::path::Path;
use std::process::{Command, Stdio};

/// Runs a bash script with the program on its path, and returns its standard output.
/// `$STORED` is the folder of files that other programs wrote.
fn run(script: &str, dir: &Path) -> String {
    let program_dir = Path::new(env!("CARGO_BIN_EXE_extsort")).parent().unwrap();
    let output = Command::new("bash")
        .args(["--norc", "-e", "-o", "pipefail", "-c", script])
        .env("PATH", format!("{}:{}", program_dir.display(), std::env::var("PATH").unwrap()))
        .env("STORED", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen_0_3/stored"))
        .env("TMPDIR", dir)
        .env("LC_ALL", "C")
        .current_dir(dir)
        .stdin(Stdio::null())
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn new_dir() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// In the transcript a line that starts with `$ ` is a command, which must succeed, and the lines
/// up to the next one are its output. Empty lines and those that start with `# ` are left out.
#[test]
fn each_command_of_the_transcript_gives_its_output() {
    let dir = new_dir();
    let is_kept = |line: &&str| !line.is_empty() && !line.starts_with("# ");
    let mut lines = include_str!("transcript.txt").lines().filter(is_kept).peekable();
    while let Some(line) = lines.next() {
        let command = line.strip_prefix("$ ").unwrap();
        let expected: Vec<_> =
            std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("$ "))).collect();
        assert_eq!(run(command, dir.path()).lines().collect::<Vec<_>>(), expected, "{command}");
    }
}
