//! Command lines of release 0.1.0, with their output and exit status.
//!
//! Every later release must pass them as they are: never edit this folder. They pin results, and
//! the names and types of report entries. They pin no count of runs, passes or bytes, no wording of
//! a message, and no refusal of what a later release could serve.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

/// Runs a bash script with the program on its path, and returns its standard output.
/// `$STORED` is the folder of files that the release wrote or read.
fn run(script: &str, dir: &Path) -> String {
    let program_dir = Path::new(env!("CARGO_BIN_EXE_extsort")).parent().unwrap();
    let output = Command::new("bash")
        .args(["--norc", "-e", "-o", "pipefail", "-c", script])
        .env("PATH", format!("{}:{}", program_dir.display(), std::env::var("PATH").unwrap()))
        .env("STORED", concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/frozen_0_1/stored"))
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

fn stats(command: &str) -> Value {
    let script = format!(
        "printf cabb | extsort {command} - --record-size 1 --stats s >&2 || [ $? = 1 ]; cat s"
    );
    serde_json::from_str(&run(&script, new_dir().path())).unwrap()
}

#[test]
fn the_report_of_a_sort_has_its_entries() {
    let report = stats("sort --unique --memory 16M --backend pread");
    assert_eq!(report["records"], 4);
    assert_eq!(report["records_out"], 3);
    assert_eq!(report["record_size"], 1);
    assert_eq!(report["memory"], 16 << 20);
    assert_eq!(report["backend"], "pread");
    let counts = "runs passes bytes_read bytes_written ranges smallest_range largest_range threads";
    for name in counts.split(' ') {
        assert!(report[name].is_u64(), "{name}");
    }
    for name in ["split_time", "merge_time", "output_time", "io_wait"] {
        assert!(report[name].is_f64(), "{name}");
    }
    assert!(report["fallbacks"].is_array() && report["warnings"].is_array());
}

#[test]
fn the_report_of_a_check_has_its_entries() {
    let report = stats("check");
    assert_eq!(report["records"], 4);
    assert_eq!(report["duplicates"], 1);
    assert_eq!(report["unordered"], 1);
    assert_eq!(report["first_unordered"], 1);
    // The CRC-32s of "c", "a", "b" and "b".
    let checksum: u64 = 0x06b9_df6f + 0xe8b7_be43 + 2 * 0x71be_eff9;
    assert_eq!(report["checksum"], format!("{checksum:x}"));
    assert!(report["warnings"].is_array());
    assert!(stats("check --key 0:u8 --header 1").get("first_unordered").unwrap().is_null());
}
