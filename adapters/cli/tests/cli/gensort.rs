//! `gen`, `sort` and `check` against what gensort and valsort 1.5 gave.

use sha2::{Digest, Sha256};

use crate::harness::{Dir, table};

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn success(records: &str, checksum: &str, duplicates: &str) -> String {
    format!(
        "Records: {records}\nChecksum: {checksum}\nDuplicate keys: {duplicates}\n\
         SUCCESS - all records are in order\n"
    )
}

#[test]
fn gen_sort_and_check_give_the_originals_results() {
    let dir = Dir::new();
    let mut rows = table("adapters/formats/tests/gensort-vectors.tsv");
    rows.retain(|row| row[3] != "1000000");
    assert_eq!(rows.len(), 12);
    for row in rows {
        let [mode, skewed, begin, records, input, checksum, duplicates, sorted] = &row[..] else {
            panic!("{row:?}")
        };
        let ascii = if mode == "ascii" { "--ascii" } else { "" };
        let skewed = if skewed == "1" { "--skewed" } else { "" };
        let generate = format!("extsort gen {ascii} {skewed} --begin {begin} {records}");
        assert_eq!(&sha256(&dir.ok(&format!("{generate} -"))), input);
        assert_eq!(&sha256(&dir.ok(&format!("{generate} in; cat in"))), input);
        assert_eq!(&sha256(&dir.ok("extsort sort --format gensort in -o out; cat out")), sorted);
        let ran = dir.run("extsort check --format gensort out");
        assert_eq!((ran.status, ran.stderr), (Some(0), success(records, checksum, duplicates)));
        assert_eq!(ran.stdout, b"");
    }
}

#[test]
fn a_million_records_with_equal_keys_go_through_scratch_and_parts() {
    let rows = table("adapters/formats/tests/gensort-vectors.tsv");
    let row = rows.iter().find(|row| row[..4] == ["ascii", "1", "0", "1000000"]).unwrap();
    let ran = Dir::new().run(
        "extsort gen -q --ascii --skewed 1000000 in
         extsort sort --format gensort -S 32M in --parts 3 -o parts
         extsort check --format gensort parts/*",
    );
    assert_ne!(row[6], "0");
    assert_eq!((ran.status, ran.stderr), (Some(0), success(&row[3], &row[5], &row[6])));
}

#[test]
fn check_reports_disorder_as_valsort_does() {
    let (dir, _) = Dir::with_records(1000);
    let input = dir.read("in");
    let keys: Vec<_> = input.chunks(100).map(|record| &record[..10]).collect();
    let unordered: Vec<_> = (1..1000).filter(|&i| keys[i] < keys[i - 1]).collect();
    let (first, count) = (unordered[0], unordered.len());
    let expected = format!(
        "First unordered record is record {first}\nRecords: 1000\nChecksum: 1ea6370b955\n\
         ERROR - there are {count} unordered records\n"
    );
    for inputs in ["in", "- < in", "<(head -c 100 in) <(tail -c +101 in)"] {
        let ran = dir.run(&format!("extsort check --format gensort {inputs}"));
        assert_eq!((ran.status, &ran.stderr), (Some(1), &expected));
    }

    let ran = dir.run("extsort check --format gensort in -q --stats stats");
    assert_eq!((ran.status, &*ran.stderr), (Some(1), ""));
    let stats = serde_json::json!({
        "records": 1000, "checksum": "1ea6370b955", "duplicates": 0,
        "unordered": count, "first_unordered": first, "warnings": [],
    });
    assert_eq!(dir.json("stats"), stats);
}

#[test]
fn check_looks_across_the_seams_of_parts() {
    let dir = Dir::new();
    dir.ok("printf ab > ab; printf bc > bc; extsort gen 0 empty");
    let check = |inputs: &str| dir.run(&format!("extsort check --record-size 1 {inputs}"));
    assert!(check("ab empty bc").stderr.contains("Duplicate keys: 1\n"));
    assert!(check("bc ab").stderr.starts_with("First unordered record is record 2\n"));
    assert_eq!(check("empty").stderr, success("0", "0", "0"));
    assert_eq!((check("empty").status, check("-r ab").status), (Some(0), Some(1)));
    dir.ok("extsort sort --record-size 1 -r ab bc | extsort check --record-size 1 -qr -");
}

#[test]
fn gen_refuses_bad_numbers() {
    let dir = Dir::new();
    dir.fails("extsort gen 1e6 out", &["1e6", "RECORDS"]);
    dir.fails("extsort gen 18446744073709551615 out", &["more than a file can hold"]);
    dir.fails("extsort gen 1", &["OUTPUT"]);
    dir.assert_only(&[]);
}
