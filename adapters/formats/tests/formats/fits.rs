//! FITS files that astropy wrote; see `../science/make.py`. The Python tests read outputs with astropy.

mod build;
mod checksums;
mod columns;
mod headers;
mod joins;

use extsort_formats::{FileFormat, FormatKind};

use crate::{assert_refused, engine, fixture, patched, sorted, warnings};

const BLOCK: usize = 2880;

/// Both files have two headers of one block in front of their rows.
const ROWS_START: usize = 2 * BLOCK;

fn plain() -> Vec<u8> {
    fixture("science/plain.fits")
}

/// The file with another value in the table's card for `keyword`.
fn with_card(file: &[u8], keyword: &str, value: &str) -> Vec<u8> {
    let keyword = format!("{keyword:8}=");
    let card = file[BLOCK..].chunks(80).position(|card| card.starts_with(keyword.as_bytes()));
    patched(file, BLOCK + 80 * card.unwrap() + 10, format!("{value:>20}").as_bytes())
}

fn with_rows(rows: &[i64]) -> Vec<u8> {
    let bytes: Vec<_> = rows.iter().flat_map(|row| row.to_be_bytes()).collect();
    patched(&with_card(&plain(), "NAXIS2", &rows.len().to_string()), ROWS_START, &bytes)
}

#[test]
fn rows_are_sorted_by_name_and_their_padding_is_not() {
    for format in [FileFormat::new(), FileFormat::new().kind(FormatKind::Fits).key("N")] {
        assert_eq!(sorted(&format, &[&plain()]), with_rows(&[1, 2, 3]));
        assert_eq!(sorted(&format, &[&plain(), &plain()]), with_rows(&[1, 1, 2, 2, 3, 3]));
    }
    let unpadded = &plain()[..ROWS_START + 24];
    assert_eq!(sorted(&FileFormat::new(), &[unpadded]), with_rows(&[1, 2, 3]));
}

#[test]
fn raw_options_are_refused_unless_raw_is_named() {
    let raw = FileFormat::new().header(ROWS_START as u64).record_size(8);
    let with_trailer = raw.clone().trailer(BLOCK as u64 - 24);
    for format in [&raw, &raw.clone().record_size(4), &with_trailer] {
        assert_refused(format, &[&plain()], &["it is a FITS file", "--format raw"]);
    }
    assert_eq!(sorted(&with_trailer.kind(FormatKind::Raw), &[&plain()]), with_rows(&[1, 2, 3]));
    assert_eq!(warnings(&raw.kind(FormatKind::Raw), &[&plain()]), "");
}

#[test]
fn all_but_the_rows_and_the_checksums_is_kept() {
    let input = fixture("science/heap.fits");
    let output = sorted(&FileFormat::new().key("n:nulls-last"), &[&input]);
    let rows: Vec<_> = input[ROWS_START..].chunks(13).take(3).collect();
    let expected = patched(&input, ROWS_START, &[rows[2], rows[0], rows[1]].concat());
    for (found, expected) in output.chunks(80).zip(expected.chunks(80)) {
        assert!(
            found == expected || found.starts_with(b"CHECKSUM") || found.starts_with(b"DATASUM")
        );
    }
    // The words of a unit with a valid checksum add up to all ones.
    let words = output[BLOCK..3 * BLOCK].as_chunks().0.iter();
    let sum: u64 = words.map(|&word| u64::from(u32::from_be_bytes(word))).sum();
    assert_eq!((sum % u64::from(u32::MAX), output.len()), (0, input.len()));
}

#[test]
fn only_a_file_may_have_more_than_a_mebibyte_after_its_rows() {
    let input = [plain(), vec![0; 2 << 20]].concat();
    assert_eq!(engine::sort(&FileFormat::new(), &[&input], false).unwrap().len(), input.len());
    let error = engine::sort(&FileFormat::new(), &[&input], true).unwrap_err();
    assert!(error.to_string().contains("save it as a file"), "{error}");
}

#[test]
fn what_cannot_be_sorted_is_refused_by_name() {
    let heap = fixture("science/heap.fits");
    for (input, phrase) in [
        (plain()[..BLOCK].to_vec(), "no binary table"),
        (with_card(&plain(), "NAXIS1", "9"), "columns take 8 bytes, but NAXIS1 is 9"),
        (with_card(&plain(), "NAXIS2", "-3"), "NAXIS2 is -3, not a count"),
        (with_card(&plain(), "NAXIS2", "361"), "cut off"),
        (with_card(&plain(), "NAXIS2", "0"), "more data follows"),
        (with_card(&plain(), "NAXIS2", &u64::MAX.to_string()), "more data than a file can hold"),
        (with_card(&plain(), "BITPIX", "16"), "BITPIX 8"),
        (with_card(&plain(), "TFORM1", "'Z'"), "TFORM1 is \"Z\""),
        (with_card(&plain(), "TFIELDS", "2"), "TFORM2"),
        ([&plain()[..80], &[b' '; 2 << 20]].concat(), "no END"),
    ] {
        assert_refused(&FileFormat::new(), &[&input], &["in1: ", phrase]);
    }
    let heap_start = ROWS_START + 3 * 13;
    for size in
        [100, BLOCK + 4, BLOCK + 900, ROWS_START + 5, heap_start + 1, 3 * BLOCK + 9, 4 * BLOCK + 9]
    {
        assert_refused(&FileFormat::new().key("n"), &[&heap[..size]], &["in1: it is cut off"]);
    }
    assert_refused(&FileFormat::new(), &[&plain(), &heap], &["in2: its columns differ", "in1"]);
}
