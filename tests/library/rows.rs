//! A format of rows with a key in front, whose decoder, encoder and fold take some liberties.

use std::sync::Arc;

use extsort::formats::{Combine, Combiner, Decoder, Encoder, Format, Keep, Typed};
use extsort::formats::{Pair, PairBatch, Pairs, Schema, Source};
use extsort::{Error, Report, Result};

use crate::support::{assert_fails, assert_same, disk_with, sorter};

const MIB: u64 = 1 << 20;

/// Lines of `key,rest`. Those that start with `#` are comments.
#[derive(Clone, Copy)]
struct Rows {
    /// Makes the value of a row from its key and its rest.
    value: fn(&str, &str) -> String,
    schema: fn(Schema) -> Schema,
}

const ROWS: Rows = Rows { value: |key, rest| format!("{key},{rest}\n"), schema: |schema| schema };

impl Format for Rows {
    fn open(&self, _: &mut [Source<'_>]) -> Result<Schema> {
        Ok((self.schema)(Schema::decoded_by(Arc::new(*self))))
    }
}

impl Decoder for Rows {
    fn whole_records(&self, bytes: &[u8], _: bool) -> usize {
        bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1)
    }

    fn decode(&self, rows: &[u8], out: &mut PairBatch) -> Result<usize, String> {
        let row = str::from_utf8(rows.split(|&byte| byte == b'\n').next().unwrap()).unwrap();
        if row.starts_with('#') {
            out.skip_record();
        } else {
            let (key, rest) = row.split_once(',').ok_or("it has no comma")?;
            out.push(key.as_bytes(), (self.value)(key, rest).as_bytes());
        }
        Ok(row.len() + 1)
    }
}

/// Some 8 MB of rows in order, as `row` spells them.
fn rows(row: fn(&str, &str) -> String) -> String {
    (1..200_000).map(|n| row(&format!("{n:020}"), &format!("{:020}", u32::MAX - n))).collect()
}

fn sort(format: Rows, input: &str, budget: u64) -> Result<(Vec<u8>, Report)> {
    let disk = disk_with(input);
    let report = sorter(&disk).memory(budget).format(format).sort_file("in", "out")?;
    Ok((disk.get("out").unwrap(), report))
}

#[test]
fn rows_in_order_are_written_once_though_their_keys_may_be_large() {
    let input = rows(ROWS.value);
    for budget in [4 * MIB, 6 * MIB, 16 * MIB] {
        let (output, report) = sort(ROWS, &input, budget).unwrap();
        assert_same(output, &input);
        assert_eq!(report.scratch_bytes, 0, "{report}");
    }
}

#[test]
fn values_that_are_not_the_rows_are_never_read_back() {
    let input = rows(ROWS.value) + "0,0\n";
    let swapped: fn(&str, &str) -> String = |key, rest| format!("{rest},{key}\n");
    for value in [swapped, |_, rest| format!("{rest}\n")] {
        let (output, _) = sort(Rows { value, ..ROWS }, &input, 6 * MIB).unwrap();
        assert_same(output, value("0", "0") + &rows(value));
    }
}

#[test]
fn a_rare_value_that_decodes_to_another_pair_is_an_error() {
    let value = |key: &str, rest: &str| match key.ends_with("00001000") {
        true => format!("{rest},{key}\n"),
        false => format!("{key},{rest}\n"),
    };
    let outcome = sort(Rows { value, ..ROWS }, &(rows(ROWS.value) + "0,0\n"), 6 * MIB);
    assert_fails!(outcome, Error::InconsistentKey);
}

#[test]
fn errors_count_the_records_that_have_no_pair() {
    let outcome = sort(ROWS, "#\n#\na,1\nbad\n", 6 * MIB);
    assert_eq!(assert_fails!(outcome, Error::InvalidInput { .. }), "in: record 4: it has no comma");
}

/// Writes each value many times.
struct Repeat;

impl Encoder for Repeat {
    fn encode(&self, pairs: Pairs<'_>, out: &mut Vec<u8>) -> Result<()> {
        pairs.for_each(|pair| out.extend(pair.value.repeat(self.growth())));
        Ok(())
    }

    fn growth(&self) -> usize {
        20
    }
}

#[test]
fn growth_lowers_the_size_of_a_record_and_needs_no_larger_budget() {
    let format = Rows { schema: |schema| schema.encoded_by(Arc::new(Repeat)), ..ROWS };
    let (output, _) = sort(format, "b,1\na,2\n", 4 * MIB).unwrap();
    assert_same(output, "a,2\n".repeat(20) + &"b,1\n".repeat(20));

    let long = format!("a,{}\n", "x".repeat(10_000));
    let message = assert_fails!(sort(format, &long, 4 * MIB), Error::InvalidInput { .. });
    assert!(message.contains("the most that a record may have"), "{message}");
    assert_same(sort(format, &long, 8 * MIB).unwrap().0, long.repeat(20));
}

struct ChangeKey;

impl Combine for ChangeKey {
    fn combiner(&self) -> Box<dyn Combiner> {
        Box::new(Self)
    }
}

impl Combiner for ChangeKey {
    fn start(&mut self, _: Pair<'_>) -> Result<()> {
        Ok(())
    }

    fn add(&mut self, _: Pair<'_>) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        Ok(Pair { key: b"z", value: b"z,0\n" })
    }
}

#[test]
fn a_fold_that_changes_the_key_or_is_of_the_wrong_kind_is_an_error() {
    let message = |schema| sort(Rows { schema, ..ROWS }, "a,1\nb,2\na,3\n", 6 * MIB).unwrap_err();
    let changed = message(|schema| schema.combine(Arc::new(ChangeKey))).to_string();
    assert!(changed.contains("changed the key"), "{changed}");

    let of_pairs = message(|schema| schema.fold(Arc::new(Keep::First))).to_string();
    assert!(of_pairs.contains("give the schema a `Combine`"), "{of_pairs}");
    let of_bytes =
        message(|_| Schema::new(Arc::new(Typed::<u8>::default())).combine(Arc::new(Keep::First)));
    assert!(of_bytes.to_string().contains("give the schema a `Fold`"), "{of_bytes}");
}
