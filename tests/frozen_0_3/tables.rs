//! Keyed lines, tables of text, and record batches.

use std::sync::Arc;

use extsort::formats::{FileFormat, FormatKind, Keep};
use extsort::table::arrow_array::{Int32Array, RecordBatch, RecordBatchIterator};
use extsort::{Input, Sorter};

fn sorted(format: FileFormat, input: &str) -> String {
    let mut out = Vec::new();
    let input = Input::reader("in", input.as_bytes());
    Sorter::new().format(format).sort([input]).write_to(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn text_sorts_by_its_fields_columns_and_members() {
    let of = |kind| FileFormat::new().kind(kind);
    assert_eq!(sorted(FileFormat::new().key("2,2n"), "a 10\nb 9\n"), "b 9\na 10\n");
    assert_eq!(sorted(FileFormat::new().version_sort(), "1.10\n1.9\n"), "1.9\n1.10\n");
    assert_eq!(sorted(of(FormatKind::Csv).key("n:desc"), "n\n9\n10\n"), "n\n10\n9\n");
    let totals = of(FormatKind::Tsv).key("k").sum("n");
    assert_eq!(sorted(totals, "k\tn\na\t1\na\t2\n"), "k\tn\na\t3\n");
    let members = of("jsonl".parse().unwrap()).key("a.0");
    assert_eq!(sorted(members, "{\"a\":[2]}\n{\"a\":[1]}\n"), "{\"a\":[1]}\n{\"a\":[2]}\n");
}

#[test]
fn record_batches_go_in_and_come_out() -> Result<(), Box<dyn std::error::Error>> {
    let batch = |keys: Vec<i32>, values: Vec<i32>| {
        let column = |numbers| Arc::new(Int32Array::from(numbers)) as _;
        RecordBatch::try_from_iter([("key", column(keys)), ("value", column(values))])
    };
    let given = batch(vec![1, 2, 1], vec![7, 8, 9])?;
    let reader = RecordBatchIterator::new([Ok(given.clone())], given.schema());
    let sorted = Sorter::new().table(["key:desc"]).keep(Keep::Last).sort_table(reader)?;
    assert_eq!(sorted.collect::<Result<Vec<_>, _>>()?, [batch(vec![2, 1], vec![8, 9])?]);
    Ok(())
}
