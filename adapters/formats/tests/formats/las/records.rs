//! What the header and the records of an output say of its points.

use extsort::{Input, Sorter};
use extsort_formats::FileFormat;

use super::build::{
    EARLIEST_TIME, GLOBAL_ENCODING, LATEST_TIME, Las, TIME_OFFSET, WAVEFORMS_START, cloud, integer,
    record,
};
use crate::{assert_refused, assert_says, patched, sorted};

fn streamed(inputs: &[&[u8]]) -> extsort::Result<Vec<u8>> {
    let readers = (1..).zip(inputs).map(|(n, &bytes)| Input::reader(format!("in{n}"), bytes));
    let mut output = Vec::new();
    let sort = Sorter::new().memory(64 << 20).threads(1).format(FileFormat::new().key("x"));
    sort.sort(readers).write_to(&mut output)?;
    Ok(output)
}

#[test]
fn a_spatial_index_inside_the_file_is_left_out() {
    let own = record("tests", 1, b"kept");
    for (vlrs, extended) in [
        (vec![record("copc", 1, &[1; 160])], vec![record("copc", 1000, &[2; 32])]),
        (vec![record("liblas", 42, b"head"), record("liblas", 43, b"cells")], vec![]),
        (vec![], vec![record("LAStools", 30, b"LASX")]),
    ] {
        for others in [vec![], vec![own.clone()]] {
            let around = |index: &[_]| [&others, index, &others].concat();
            let input = Las { vlrs: around(&vlrs), extended: around(&extended), ..cloud(&[2, 1]) };
            let expected = Las { vlrs: around(&[]), extended: around(&[]), ..cloud(&[1, 2]) };
            assert_eq!(Las::parse(&sorted(&FileFormat::new(), &[&input.bytes()])), expected);
            assert_eq!(Las::parse(&streamed(&[&input.bytes()]).unwrap()), expected);
        }
    }
}

#[test]
fn waveforms_are_found_after_an_index_that_is_left_out() {
    let extended = vec![record("LAStools", 30, b"LASX"), record("LASF_Spec", 65535, b"waves")];
    let input = Las { vlrs: vec![record("copc", 1, b"")], extended, ..cloud(&[2, 1]) }.bytes();
    let start = input.len() as u64 - 65;
    let input = patched(&input, WAVEFORMS_START, &start.to_le_bytes());
    let output = sorted(&FileFormat::new(), &[&input]);
    assert_eq!(&output[integer(&output, WAVEFORMS_START, 8) + 60..], b"waves");
}

#[test]
fn version_1_5_has_the_bounds_of_its_times() {
    let new = |xs| Las { is_version_1_5: true, ..cloud(xs) }.bytes();
    let times = |file: Vec<u8>| {
        [EARLIEST_TIME, LATEST_TIME]
            .map(|at| f64::from_le_bytes(*file[at..].first_chunk().unwrap()))
    };
    let (a, b, old) = (new(&[5, 3]), new(&[4, 9]), cloud(&[1]).bytes());
    let output = sorted(&FileFormat::new(), &[&a, &b]);
    assert_eq!(Las::parse(&output).xs(), [3, 4, 5, 9]);
    assert_eq!(times(output), [30.0, 90.0]);
    assert_eq!(times(streamed(&[&a, &b]).unwrap()), [30.0, 90.0]);
    assert_eq!(times(sorted(&FileFormat::new(), &[&a, &old])), [10.0, 50.0]);
    assert_says(&streamed(&[&a, &old]).unwrap_err(), &["write to a regular file"]);

    let with_offset =
        |offset| patched(&patched(&a, GLOBAL_ENCODING, &[65]), TIME_OFFSET, &[offset]);
    let phrases = ["in2: its GPS times count from another start"];
    assert_refused(&FileFormat::new(), &[&with_offset(1), &with_offset(2)], &phrases);
}
