//! The order of nulls, logicals and strings.

use extsort_formats::{FileFormat, Keep};

use super::build::{integers, table};
use crate::{assert_refused, sorted};

#[test]
fn a_null_is_the_largest_value() {
    let with_null = |numbers: &[i32]| integers(numbers).with("TNULL1", -99).bytes();
    let by = |key| sorted(&FileFormat::new().key(key), &[&with_null(&[5, -99, 3])]);
    assert_eq!(by("v"), with_null(&[3, 5, -99]));
    assert_eq!(by("0:i32be"), with_null(&[3, 5, -99]));
    assert_eq!(by("v:desc"), with_null(&[-99, 5, 3]));
    assert_eq!(by("v:nulls-first"), with_null(&[-99, 3, 5]));
    assert_eq!(by("v:desc:nulls-last"), with_null(&[5, 3, -99]));

    let pairs = |rows: &[[u8; 2]]| table("2B", rows).with("TNULL1", 0).bytes();
    let output = sorted(&FileFormat::new(), &[&pairs(&[[0, 1], [255, 0], [255, 255]])]);
    assert_eq!(output, pairs(&[[255, 255], [255, 0], [0, 1]]));
}

#[test]
fn a_logical_is_false_true_or_null() {
    let logicals = |rows: [&str; 3]| table("L", &rows).bytes();
    let input = logicals(["T", "\0", "F"]);
    let by = |key| sorted(&FileFormat::new().key(key), &[&input]);
    assert_eq!(by("v"), logicals(["F", "T", "\0"]));
    assert_eq!(by("v:nulls-first"), logicals(["\0", "F", "T"]));
    assert_eq!(by("v:desc:nulls-last"), logicals(["T", "F", "\0"]));
    assert_refused(&FileFormat::new().sum("v"), &[&input], &["it is a logical"]);
}

#[test]
fn a_string_ends_at_a_nul_and_its_last_blanks_do_not_count() {
    let input = table("4A", &["ab c", "ab  ", "ab\0\0", "ab\0z", " ab ", "ab \0"]).bytes();
    let expected = table("4A", &[" ab ", "ab  ", "ab\0\0", "ab\0z", "ab \0", "ab c"]).bytes();
    assert_eq!(sorted(&FileFormat::new().key("v"), &[&input]), expected);
    let unique = sorted(&FileFormat::new().keep(Keep::First), &[&input]);
    assert_eq!(unique, table("4A", &[" ab ", "ab  ", "ab c"]).bytes());
}

#[test]
fn each_string_of_an_array_has_its_own_end() {
    for (form, dimensions) in [("4A", "'(2, 2)'"), ("4A2", ""), ("4A:SSTR2", "")] {
        let arrays = |rows: &[&str]| table(form, rows).with("TDIM1", dimensions).bytes();
        let input = arrays(&["a\0c\0", "a\0b\0", "a b "]);
        for format in [FileFormat::new(), FileFormat::new().key("v.1")] {
            let unique = sorted(&format.keep(Keep::First), &[&input]);
            assert_eq!(unique, arrays(&["a\0b\0", "a\0c\0"]), "{form}");
        }
    }
}
