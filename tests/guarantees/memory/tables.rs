//! The same for CSV, JSON Lines and compressed files.

use std::fs::File;
use std::io::{BufWriter, Write};

use extsort::formats::FileFormat;

use super::{ALLOWANCE, Baseline};
use crate::support::{Data, MIB, Stage, in_children};

const BUDGET: u64 = 24 * MIB;
const ROWS: u64 = 250_000;

/// The names of an input and its output, and the key.
type Case = (&'static str, &'static str, &'static str);

fn write(name: &str, file: File) {
    let (mut file, note) = (BufWriter::new(file), "word, ".repeat(30));
    if name.ends_with("csv") {
        writeln!(file, "n,note").unwrap();
    }
    for number in (0..ROWS).map(Data::hash) {
        match name.ends_with("jsonl") {
            true => writeln!(file, r#"{{"n":{number},"note":"{note}"}}"#),
            false => writeln!(file, r#"{number},"{note}""#),
        }
        .unwrap();
    }
}

#[test]
fn the_budget_holds() {
    let mut cases: Vec<Case> = vec![("in.csv", "out.csv.gz", "n"), ("in.jsonl", "out.jsonl", "n")];
    if cfg!(feature = "zstd") {
        cases.push(("in.txt", "out.zst", "1,1n"));
    }
    let rises = in_children(&cases, |&(input, output, key)| {
        let stage = Stage::new("pread");
        write(input, File::create(stage.path(input)).unwrap());
        let (input, output) = (stage.path(input), stage.path(output));
        let sort = stage.sorter().memory(BUDGET).threads(8).format(FileFormat::new().key(key));
        let baseline = Baseline::now();
        assert!(sort.sort_file(input, &output).unwrap().runs > 1);
        // This one decompresses too.
        assert_eq!(sort.reverse().sort_file(&output, &output).unwrap().records, ROWS);
        baseline.rise()
    });
    assert!(rises.iter().all(|&rise| rise <= BUDGET + ALLOWANCE), "{rises:?}");
}
