//! What a later input must share with the first.

use extsort::{Input, Sorter};
use extsort_formats::{FileFormat, Metadata};

use super::build::{DAY_OF_YEAR, GLOBAL_ENCODING, Las, Record, cloud, record};
use crate::{assert_refused, assert_says, patched, sorted, warnings};

fn in_front(record: Record) -> Vec<u8> {
    Las { vlrs: vec![record], ..cloud(&[1, 2]) }.bytes()
}

fn behind(record: Record) -> Vec<u8> {
    Las { extended: vec![record], ..cloud(&[1, 2]) }.bytes()
}

#[test]
fn records_that_bear_on_the_points_must_agree() {
    let first_only = FileFormat::new().metadata(Metadata::First);
    let bare = cloud(&[1, 2]).bytes();
    for (owner, number, phrase) in [
        ("LASF_Projection", 2112, "in2: its coordinate system differs"),
        ("LASF_Projection", 34735, "in2: its coordinate system differs"),
        ("liblas", 2112, "in2: its coordinate system differs"),
        ("LASF_Spec", 0, "in2: the names of its classes differ"),
        ("LASF_Spec", 100, "in2: its waveform descriptors differ"),
    ] {
        for place in [in_front, behind] {
            let [a, b] = [b"32", b"33"].map(|zone| place(record(owner, number, zone)));
            for inputs in [[&*a, &b], [&a, &bare], [&bare, &b]] {
                assert_refused(&FileFormat::new(), &inputs, &[phrase, "--metadata first"]);
                let output = Las::parse(&sorted(&first_only, &inputs));
                let points = cloud(&[1, 1, 2, 2]).points;
                assert_eq!(output, Las { points, ..Las::parse(inputs[0]) });
                assert_eq!(warnings(&first_only, &inputs), "");
            }
        }
    }
    let synthetic = patched(&bare, GLOBAL_ENCODING, &[8]);
    assert_refused(&FileFormat::new(), &[&bare, &synthetic], &["synthetic", "--metadata first"]);
}

#[test]
fn streams_are_compared_whatever_their_names_and_whichever_ends_first() {
    let [a, b] = [b"32", b"33"].map(|zone| behind(record("LASF_Projection", 2112, zone)));
    let sort = Sorter::new().memory(64 << 20).threads(1).format(FileFormat::new());
    let directory = tempfile::tempdir().unwrap();
    let (file, output) = (directory.path().join("b"), directory.path().join("out"));
    std::fs::write(&file, &b).unwrap();
    for later in [Input::reader("in", &*b), Input::file(&file)] {
        let error = sort.merge([Input::reader("in", &*a), later]).write_file(&output).unwrap_err();
        assert_says(&error, &["its coordinate system differs"]);
    }
}

#[test]
fn what_does_not_bear_on_the_points_may_differ() {
    let first = in_front(record("LASF_Projection", 2112, b"zone 32\0"));
    let same_system = behind(record("LASF_Projection", 2112, b"zone 32"));
    let later = patched(&same_system, DAY_OF_YEAR, &[200]);
    assert_eq!(warnings(&FileFormat::new(), &[&first, &later]), "");

    let [monday, friday] = [b"Monday", b"Friday"].map(|day| in_front(record("vendor", 5, day)));
    let warning = warnings(&FileFormat::new(), &[&monday, &friday]);
    assert_eq!(warning, "in2: its variable-length record 5 of \"vendor\" was left out");
    assert_eq!(warnings(&FileFormat::new().metadata(Metadata::First), &[&monday, &friday]), "");
}

#[test]
fn the_extent_of_a_tile_is_left_out_of_a_join_with_another() {
    let [a, b] = [b"a", b"b"].map(|tile| in_front(record("LAStools", 10, tile)));
    assert_eq!(Las::parse(&sorted(&FileFormat::new(), &[&a, &a])).vlrs.len(), 1);
    assert_eq!(Las::parse(&sorted(&FileFormat::new(), &[&a, &b])).vlrs, []);
}
