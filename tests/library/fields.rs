//! Key fields and sums, through the engine.

use extsort::formats::{Field, FieldLayout, FieldType, FileFormat};

use crate::support::*;

/// Asserts what records of one size become, in memory and through runs. Each is given many times.
#[track_caller]
fn assert_sorts(key: &str, reverse: bool, records: &[&[u8]], order: &[usize]) {
    const COPIES: usize = 50;
    let disk = disk_with(records.concat().repeat(COPIES));
    let expected: Vec<_> = order.iter().map(|&index| records[index].repeat(COPIES)).collect();
    on_both_paths(&disk, records.concat().len() * COPIES, |sorter| {
        let sort = sorter.format(FileFormat::new().record_size(records[0].len()).key(key));
        let sort = if reverse { sort.reverse() } else { sort };
        let report = sort.sort_file("in", "out").unwrap();
        assert_same(disk.get("out").unwrap(), expected.concat());
        assert!(sort.check(["out"]).unwrap().is_sorted());
        report
    });
}

#[test]
fn numbers_sort_as_real_files_hold_them() {
    assert_sorts("0:num6", false, &[b" 12.50", b" -3.25", b"  7.00"], &[1, 2, 0]);
    assert_sorts("0:num8", false, &[b"0.15D+02", b"    14.9", b"-1.0e-03"], &[2, 1, 0]);
    assert_sorts("0:zoned4", false, &[b"0005", b"001r"], &[1, 0]);
    assert_sorts("0:zoned3", false, &[b"\x4E\xF0\xF5", b"\x60\xF1\xF2"], &[1, 0]);
    assert_sorts("0:i24be", false, &[b"\x01\0\0", b"\xFF\0\0", b"\0\0\x01"], &[1, 2, 0]);
}

#[test]
fn nulls_keep_their_end_in_every_direction() {
    let [three, nan, nine] = [3.0, f64::NAN, 9.0].map(f64::to_le_bytes);
    let [early, nat, late] = [-3, i64::MIN, 9].map(i64::to_le_bytes);
    // Each has a small value, a null and a large value.
    let cases: [(&str, [&[u8]; 3]); _] = [
        ("1:dec3", [b"c -3", b"b   ", b"a 12"]),
        ("0:num4", [b"-0.5", b"    ", b" 1e3"]),
        ("0:packed2", [b"\x00\x3D", b"\x40\x40", b"\x01\x2C"]),
        ("0:f64", [&three, &nan, &nine]),
        ("0:time64", [&early, &nat, &late]),
    ];
    for (field, records) in cases {
        assert_sorts(&format!("{field}:nulls-last"), false, &records, &[0, 2, 1]);
        assert_sorts(&format!("{field}:nulls-last"), true, &records, &[2, 0, 1]);
        assert_sorts(&format!("{field}:desc:nulls-last"), false, &records, &[2, 0, 1]);
        assert_sorts(&format!("{field}:desc:nulls-first"), true, &records, &[1, 0, 2]);
    }
}

#[test]
fn a_limit_and_a_lookup_find_nulls_where_they_are() {
    let disk = disk_with(bytes_of(&[3.0, f64::NAN, 9.0, f64::NAN, 7.0]));
    let field = Field::new(0, "f64".parse::<FieldType>().unwrap()).nulls_last();
    let sort = sorter(&disk).layout(FieldLayout::new(8, [field]).unwrap()).reverse();
    sort.clone().limit(2).sort_file("in", "top").unwrap();
    assert_same(disk.get("top").unwrap(), bytes_of(&[9.0f64, 7.0]));
    sort.sort_file("in", "out").unwrap();
    let nan = f64::NAN.to_le_bytes().to_vec();
    assert_eq!(sort.lookup("out", nan.clone()..=nan).unwrap(), 3..5);
}

#[test]
fn totals_are_exact_and_keep_their_style() {
    let records = b"b0005  0.10a001r 12.50b001r  0.20".repeat(30);
    let disk = disk_with(&records);
    let format = FileFormat::new().record_size(11).key("0:bytes1").sum("1:zoned4").sum("5:num6");
    on_both_paths(&disk, records.len(), |sorter| {
        let report = sorter.format(format.clone()).sort_file("in", "out").unwrap();
        assert_same(disk.get("out").unwrap(), b"a036p375.00b021p  9.00");
        report
    });
}
