//! LAS files that laspy wrote; see `../science/make.py`. The Python tests read outputs with laspy.

mod build;
mod companions;
mod extra_bytes;
mod joins;
mod records;

use extsort_formats::{FileFormat, FormatKind};

use crate::{assert_refused, fixture, patched, sorted, warnings};

const OLD_HEADER_SIZE: usize = 227;
const OLD_POINT_SIZE: usize = 20;

fn old() -> Vec<u8> {
    fixture("science/old.las")
}

fn xs(file: &[u8]) -> Vec<i32> {
    let x = |point: &[u8]| i32::from_le_bytes(*point.first_chunk().unwrap());
    file[OLD_HEADER_SIZE..].chunks(OLD_POINT_SIZE).map(x).collect()
}

#[test]
fn the_header_counts_and_bounds_the_points_of_all_inputs() {
    let far = patched(&old(), OLD_HEADER_SIZE, &40i32.to_le_bytes());
    let output = sorted(&FileFormat::new().key("x"), &[&old(), &far]);
    assert_eq!(xs(&output), [-1, -1, 2, 2, 3, 40]);
    assert_eq!(output[107..119], [6u32, 2, 4].map(u32::to_le_bytes).concat());
    assert_eq!(output[179..195], [120.0, 99.5].map(f64::to_le_bytes).concat());
}

#[test]
fn a_negative_scale_orders_x_against_its_stored_number() {
    let mirrored = patched(&old(), 131, &(-0.5f64).to_le_bytes());
    let output = sorted(&FileFormat::new().key("x"), &[&mirrored]);
    assert_eq!(xs(&output), [3, 2, -1]);
    assert_eq!(output[179..195], [100.5, 98.5].map(f64::to_le_bytes).concat());
    assert_eq!(xs(&sorted(&FileFormat::new().key("X"), &[&mirrored])), [-1, 2, 3]);
}

#[test]
fn extended_records_of_the_first_input_end_the_output() {
    let new = fixture("science/new.las");
    let format = FileFormat::new().kind(FormatKind::Las).key("height");
    let output = sorted(&format, &[&new, &new]);
    let start = u64::from_le_bytes(*output[235..].first_chunk().unwrap()) as usize;
    assert_eq!(&output[start + 60..], b"after the points");
    assert_eq!(warnings(&format, &[&new, &new]), "");
}

#[test]
fn what_cannot_be_sorted_is_refused_by_name() {
    let new = fixture("science/new.las");
    for (input, phrase) in [
        (patched(&old(), 104, &[0x80]), "compressed as LAZ"),
        (patched(&patched(&new, 377, b"copc\0"), 104, &[0x86]), "COPC"),
        (patched(&old(), 104, &[11]), "point format is 11"),
        (patched(&old(), 25, &[6]), "version 1.6"),
        (patched(&old(), 105, &[19]), "has 20 bytes, not 19"),
        (patched(&old(), 96, &[100]), "points from byte 100"),
        (patched(&old(), 100, &[1]), "records run into its points"),
        (patched(&old(), 107, &[0]), "60 more bytes follow the 0 points"),
        (patched(&new, 107, &[2]), "both 2 and 3 points"),
        (patched(&new, 247, &[4]), "run into its extended records"),
    ] {
        assert_refused(&FileFormat::new(), &[&input], &["in1: ", phrase]);
    }
    for size in (26..new.len()).step_by(7) {
        assert_refused(&FileFormat::new(), &[&new[..size]], &["in1: it is cut off"]);
    }
    assert_refused(&FileFormat::new(), &[&old(), &new], &["in2: its point format is 6", "in1"]);
    let npy = fixture("npy/plain.npy");
    assert_refused(&FileFormat::new(), &[&old(), &npy], &["in2: it is an .npy", "one format"]);
}

#[test]
fn raw_options_are_refused_unless_raw_is_named() {
    let raw = |header, size| FileFormat::new().header(header).record_size(size).key("0:i32");
    let output = sorted(&raw(227, 20).kind(FormatKind::Raw), &[&old()]);
    assert_eq!(output[..OLD_HEADER_SIZE], old()[..OLD_HEADER_SIZE]);
    assert_eq!(xs(&output), [-1, 2, 3]);
    for format in [raw(227, 20), raw(227, 10), raw(0, 7)] {
        assert_refused(&format, &[&old()], &["in1: it is a LAS file", "--format raw"]);
    }
    let insisting = raw(227, 10).kind(FormatKind::Raw);
    assert_eq!(warnings(&insisting, &[&old()]), "");
}
