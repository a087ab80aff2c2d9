//! The same for Parquet and record batches, each in the smallest budget that is accepted.

use std::path::Path;

use extsort::Error;
use extsort::formats::FileFormat;
use extsort::table::arrow_array::RecordBatchIterator;

use super::{ALLOWANCE, Baseline};
use crate::support::parquet::Table;
use crate::support::{MIB, Stage, in_children};

#[test]
fn the_stated_minimum_holds() {
    let tables = [
        // One huge row group.
        Table { rows: 150_000, texts: 2, text_size: 512, distinct: u64::MAX },
        Table { rows: 300, texts: 1000, text_size: 64, distinct: u64::MAX },
        Table { rows: 150, texts: 1, text_size: 512 << 10, distinct: u64::MAX },
        // Its pages are tiny, and its rows are not.
        Table { rows: 1000, texts: 1, text_size: 128 << 10, distinct: 3 },
    ];
    // Writing a table takes more memory than sorting it, so that has a process of its own.
    let steps = tables.map(|table| [(table, true), (table, false)]).concat();
    let excesses = in_children(&steps, |&(table, only_writes)| {
        let name = format!("table-{}.parquet", std::os::unix::process::parent_id());
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        if only_writes {
            table.write(shared);
            return 0;
        }
        let stage = Stage::new("pread");
        let (input, output) = (stage.path("in"), stage.path("out"));
        std::fs::rename(shared, &input).unwrap();
        let sort = |budget| {
            stage
                .sorter()
                .memory(budget)
                .format(FileFormat::new().key("key"))
                .sort_file(&input, &output)
        };
        let Err(Error::BudgetTooSmall { minimum, .. }) = sort(2 * MIB) else { panic!("2 MiB do") };
        let budget = minimum.max(40 * table.text_size as u64);
        let baseline = Baseline::now();
        sort(budget).unwrap();
        let rise = baseline.rise();
        assert!(table.assert_sorted_in(&output) <= 2);
        println!("memory: {} MiB on {} MiB: {table:?}", rise / MIB, budget / MIB);
        rise.saturating_sub(budget)
    });
    assert!(excesses.iter().all(|&excess| excess <= ALLOWANCE), "{excesses:?}");
}

#[test]
fn a_sort_of_record_batches_holds() {
    const BUDGET: u64 = 24 * MIB;
    let table = Table { rows: 100_000, texts: 2, text_size: 512, distinct: u64::MAX };
    let rises = in_children(&[table], |table| {
        let (stage, schema) = (Stage::new("pread"), table.batches().next().unwrap().schema());
        let baseline = Baseline::now();
        let batches = RecordBatchIterator::new(table.batches().map(Ok), schema);
        let sorted = stage.sorter().memory(BUDGET).table(["key"]).sort_table(batches).unwrap();
        assert_eq!(sorted.map(|batch| batch.unwrap().num_rows() as u64).sum::<u64>(), table.rows);
        baseline.rise()
    });
    assert!(rises[0] <= BUDGET + ALLOWANCE, "{rises:?}");
}
