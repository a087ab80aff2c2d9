//! The example programs, run as a user runs them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use extsort::gensort::Generator;
use tempfile::TempDir;

use crate::support::{Shape, assert_same};

/// `cargo test` builds the examples, unless it is told to build only this test.
fn program(name: &str) -> PathBuf {
    let this_test = std::env::current_exe().unwrap();
    let profile = this_test.ancestors().nth(2).unwrap();
    let path = profile.join("examples").join(name).with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "{} is missing: run `cargo build --examples` first", path.display());
    path
}

fn workplace() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

fn run(name: &str, dir: &Path, args: &[&str]) -> Output {
    // An emulator that runs this test must start the example too.
    let runner = std::env::var("EXTSORT_TEST_RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace().map(PathBuf::from).chain([program(name)]);
    Command::new(words.next().unwrap())
        .args(words)
        .current_dir(dir)
        .env("TMPDIR", dir)
        .args(args)
        .output()
        .unwrap()
}

#[test]
fn each_runs_without_arguments_and_cleans_up() {
    let examples = [
        ("gensort_sort", "validated 1000000 records in order"),
        ("trades", "the latest of 250000 ACME trades"),
        ("graph_edges", "2000000 clicks along 10000 links"),
        ("search_index", "merge is in 100000 documents"),
        ("fastq", "@two\nACGT\n+\n@III\n@three\nGATC\n+\nII#I\n@one\nTTGA\n+\nIIII\n"),
        ("custom_codec", "chr3 has 100000 intervals"),
        ("sorted_files", "key came 120000 times\nmerge came 120000 times\n"),
        #[cfg(feature = "serde")]
        ("places", "both orders agree"),
        ("custom_merger", "both mergers agree"),
        ("custom_backend", "backend   plain-files"),
        #[cfg(feature = "serde")]
        ("serde_events", "does not fit"),
        #[cfg(feature = "serde")]
        ("genome_fragments", "chr1:0-51 has 10 barcodes\nchr1:0-50 has 10 barcodes\nchr1:4-55"),
        #[cfg(feature = "serde")]
        ("any_order", "299/300\n298/299\n297/298\n"),
    ];
    for (name, expected) in examples {
        let dir = workplace();
        let output = run(name, dir.path(), &[]);
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains(expected), "{name}: {output:?}");
        assert_eq!(dir.path().read_dir().unwrap().count(), 0, "{name} left files behind");
    }
}

#[test]
fn gensort_sort_takes_a_file_and_options() {
    let (dir, mut records) = (workplace(), Vec::new());
    Generator::new().write_to(50_000, &mut records).unwrap();
    fs::write(dir.path().join("in"), &records).unwrap();
    let args = ["in", "out", "--memory", "4M", "--threads", "2", "--merger", "priority-queue"];
    let output = run("gensort_sort", dir.path(), &args);
    assert!(output.status.success(), "{output:?}");
    let expected = Shape::new(100, 0, 10).sort(&records, false);
    assert_same(fs::read(dir.path().join("out")).unwrap(), expected);
}

#[test]
fn gensort_sort_fails_with_one_clear_line_and_no_output() {
    let dir = workplace();
    fs::write(dir.path().join("whole"), [7; 300]).unwrap();
    fs::write(dir.path().join("cut"), [7; 250]).unwrap();
    let failures: [(&[&str], _); 3] = [
        (&["gone", "out"], "gone: cannot open"),
        (&["cut", "out"], "cut: 250 bytes are not a whole number of 100-byte records: 50 left"),
        (&["whole", "out", "--memory", "4"], "too small: the minimum is"),
    ];
    for (args, cause) in failures {
        let output = run("gensort_sort", dir.path(), args);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(cause) && message.lines().count() == 1, "{message}");
        assert_eq!((output.status.code(), dir.path().read_dir().unwrap().count()), (Some(2), 2));
    }
}
