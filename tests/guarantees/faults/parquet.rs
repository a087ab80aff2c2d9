//! The same for Parquet, whose pages wait in a spool, and damage to such a file.

use std::fs;

use extsort::backend::Call;
use extsort::formats::FileFormat;
use extsort::{Error, Input, Sorter, Tuning};

use super::{READS, Task, WRITES, settler};
use crate::support::parquet::Table;
use crate::support::{Stage, on_backend, on_each_backend};

/// Its output is too large for a spool's memory.
const SPOOLED: Table = Table { rows: 90, texts: 1, text_size: 16 << 10, distinct: 90 };

fn by_key() -> FileFormat {
    FileFormat::new().key("key")
}

#[test]
fn a_sort_whose_pages_wait_in_scratch() {
    on_backend("pread", |stage| {
        let (inputs, output) = ([SPOOLED.write(stage.path("in"))], stage.path("out"));
        let run = |sorter: Sorter| {
            sorter.tuning(Tuning::default()).format(by_key()).sort_file(&inputs[0], &output)
        };
        run(stage.sorter()).unwrap();
        SPOOLED.assert_sorted_in(&output);
        let task = Task {
            name: "sort of Parquet",
            inputs: &inputs,
            output: output.clone(),
            calls: &[
                &READS,
                &WRITES,
                &[Call::CreateScratch, Call::WriteScratch, Call::ReadScratch],
            ],
            run: &run,
            settle: &settler(stage, Some(b"old"), stage.take("out")),
        };
        task.sweep(stage);
    });
}

#[test]
fn every_backend_budget_and_way_in_gives_the_same_bytes() {
    let first = Stage::new("pread");
    let input = Table { rows: 400, distinct: 400, ..SPOOLED }.write(first.path("in"));
    first.sorter().format(by_key()).sort_file(&input, first.path("out")).unwrap();
    let expected = first.take("out");
    on_each_backend(move |stage| {
        let mut tuning = Tuning::default();
        tuning.chunk_size = Some(200 << 10);
        let sort = stage.sorter().memory(32 << 20).threads(3).tuning(tuning).format(by_key());
        let (pipe, mut output) =
            (Input::reader("pipe", fs::File::open(&input).unwrap()), Vec::new());
        assert!(sort.sort([pipe]).write_to(&mut output).unwrap().runs > 1);
        assert!(output == expected);
    });
}

#[test]
fn a_damaged_file_is_an_error_or_a_table_and_never_a_panic() {
    let stage = Stage::new("pread");
    let table = Table { rows: 20, texts: 1, text_size: 16, distinct: 3 };
    let sound = fs::read(table.write(stage.path("in"))).unwrap();
    let sort = stage.sorter().format(by_key().kind(extsort::formats::FormatKind::Parquet));
    let outcome = |bytes: &[u8]| sort.sort([Input::reader("in", bytes)]).write_to(std::io::sink());
    let mut refused = 0;
    for place in 0..sound.len() {
        assert!(
            matches!(outcome(&sound[..place]), Err(Error::InvalidInput { .. })),
            "cut at {place}"
        );
        let mut damaged = sound.clone();
        damaged[place] ^= 1 << (place % 8);
        match outcome(&damaged) {
            Ok(report) => assert_eq!(report.records, table.rows, "byte {place}"),
            Err(Error::InvalidInput { .. } | Error::BudgetTooSmall { .. }) => refused += 1,
            Err(error) => panic!("byte {place}: {error}"),
        }
    }
    assert!(refused > sound.len() / 8, "{refused}");
}
