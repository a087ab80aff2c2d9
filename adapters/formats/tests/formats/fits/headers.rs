//! The headers that are accepted, and what the header of an output says of its rows.

use extsort_formats::{FileFormat, Keep};

use super::build::{integers, value};
use super::with_card;
use crate::sorted;

#[test]
fn the_old_name_of_binary_tables_is_accepted() {
    let old = |numbers: &[i32]| with_card(&integers(numbers).bytes(), "XTENSION", "'A3DTABLE'");
    assert_eq!(sorted(&FileFormat::new(), &[&old(&[2, 1])]), old(&[1, 2]));
}

#[test]
fn a_heap_start_of_0_is_the_usual_one() {
    for heap in [&b""[..], b"heap"] {
        let file = |numbers: &[i32]| integers(numbers).with("THEAP", 0).with_heap(heap).bytes();
        let unique = FileFormat::new().keep(Keep::First);
        assert_eq!(sorted(&unique, &[&file(&[2, 1, 2])]), file(&[1, 2]));
    }
}

#[test]
fn what_a_sort_outdates_is_removed() {
    let table = integers(&[2, 1, 2]).with("TSORTKEY", "'-v&'").with_line("CONTINUE  ',v'");
    let input = table.with("TDMIN1", 1).with("TDMAX1", 2).with("TLMAX1", 9).bytes();
    let cards = |output: &[u8]| {
        ["TSORTKEY", "CONTINUE", "TDMIN1", "TDMAX1", "TLMAX1"]
            .map(|keyword| value(output, keyword).unwrap_or("none"))
            .join(" ")
    };
    assert_eq!(cards(&sorted(&FileFormat::new(), &[&input])), "none none 1 2 9");
    assert_eq!(cards(&sorted(&FileFormat::new(), &[&input, &input])), "none none none none 9");
    let fewer = sorted(&FileFormat::new().keep(Keep::First), &[&input]);
    assert_eq!(cards(&fewer), "none none none none 9");
}
