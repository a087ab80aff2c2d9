//! The checksums of inputs are verified, and those of outputs are valid.

use std::sync::Arc;

use extsort::backend::Memory;
use extsort::{Input, Sorter};
use extsort_formats::FileFormat;

use super::build::{integers, sum, table, value};
use super::{BLOCK, ROWS_START, with_card};
use crate::{assert_refused, assert_says, fixture, patched, sorted};

fn flipped(file: &[u8], offset: usize) -> Vec<u8> {
    patched(file, offset, &[file[offset] ^ 1])
}

#[test]
fn a_flipped_bit_in_the_rows_the_heap_or_the_header_is_an_error() {
    let sound = fixture("science/heap.fits");
    let format = FileFormat::new().key("n");
    let heap_start = ROWS_START + 3 * 13;
    for offset in [ROWS_START, heap_start - 1, heap_start + 2] {
        assert_refused(&format, &[&flipped(&sound, offset)], &["in1: its table is damaged"]);
    }
    let changed = with_card(&sound, "TNULL1", "-2");
    assert_refused(&format, &[&changed], &["in1: its table's header does not fit its CHECKSUM"]);
}

#[test]
fn either_keyword_is_enough_in_any_input() {
    let with_datasum = integers(&[3, 1, 2]).with_datasum().bytes();
    let unknown = integers(&[3, 1, 2]).with("CHECKSUM", "' '").bytes();
    let with_checksum = sorted(&FileFormat::new(), &[&unknown]);
    assert_eq!(sum(&with_checksum[BLOCK..]), 0);
    for sound in [with_datasum, with_checksum] {
        let unpadded = &sound[..ROWS_START + 12];
        sorted(&FileFormat::new(), &[&sound, unpadded]);
        for damaged in [flipped(&sound, ROWS_START + 5), flipped(unpadded, ROWS_START)] {
            assert_refused(&FileFormat::new(), &[&sound, &damaged], &["in2: its table is damaged"]);
        }
    }
}

#[test]
fn a_large_table_is_verified_by_sorts_merges_and_checks() {
    // Rows of three bytes start at every place in a word.
    let rows: Vec<_> = (0..300_000u32).map(|n| n.to_be_bytes()[1..].to_vec()).collect();
    let sound = table("3B", &rows).with_datasum().bytes();
    let backend = Arc::new(Memory::new());
    backend.insert("sound", &*sound);
    // The last bit of the last row is cleared, which leaves the rows in order.
    backend.insert("damaged", &*flipped(&sound, ROWS_START + 3 * rows.len() - 1));
    let sorter = Sorter::new().backend(backend.clone()).memory(4 << 20).threads(2).temp_dir("tmp");
    let sort = sorter.format(FileFormat::new());

    sort.sort(["sound", "sound"]).write_file("out").unwrap();
    sort.merge(["sound", "sound"]).write_file("out").unwrap();
    sort.sort([Input::file("sound").range(5..9)]).write_file("out").unwrap();
    for error in [
        sort.sort(["damaged"]).write_file("absent").unwrap_err(),
        sort.clone().limit(1).sort(["damaged"]).write_file("absent").unwrap_err(),
        sort.merge(["sound", "damaged"]).write_file("absent").unwrap_err(),
        sort.check(["damaged"]).unwrap_err(),
    ] {
        assert_says(&error, &["damaged: its table is damaged"]);
    }
    assert_eq!(backend.get("absent"), None);
}

#[test]
fn a_stream_s_checksum_follows_a_card_that_is_removed() {
    // A sort makes the checksum. Turning a keyword round by whole words then keeps it valid.
    let unknown = integers(&[2, 1]).with("TKEYTSOR", "'v'").with("CHECKSUM", "' '").bytes();
    let sealed = sorted(&FileFormat::new(), &[&unknown]);
    let place = sealed.windows(8).position(|bytes| bytes == b"TKEYTSOR").unwrap();
    let input = patched(&sealed, place, b"TSORTKEY");

    let mut output = Vec::new();
    let sort = Sorter::new().memory(64 << 20).threads(1).format(FileFormat::new().key("v:desc"));
    sort.sort([Input::reader("in", &*input)]).write_to(&mut output).unwrap();
    assert_eq!((value(&output, "TSORTKEY"), sum(&output[BLOCK..])), (None, 0));
}
