//! Extra fields: where they are, their nulls, and their bounds.

use extsort_formats::{FileFormat, Keep};

use super::build::{Las, Record, padded, point, record};
use crate::{assert_refused, assert_says, engine, patched, sorted};

const PLAIN_BYTES: u8 = 0;
const U8: u8 = 1;
const U16: u8 = 3;
const I16: u8 = 4;
const U64: u8 = 7;
const F32: u8 = 9;
const F64: u8 = 10;
const TWO_U8: u8 = 11;

/// The flag and the place of each number that a description may have.
const NO_DATA: (u8, usize) = (1, 40);
const MINIMUM: (u8, usize) = (2, 64);
const MAXIMUM: (u8, usize) = (4, 88);
const SECOND_FACTOR: (u8, usize) = (8, 120);

fn field(name: &str, type_number: u8) -> Vec<u8> {
    padded(&[&[0, 0, type_number, 0], name.as_bytes()].concat(), 192)
}

fn with(field: Vec<u8>, (flag, offset): (u8, usize), number: [u8; 8]) -> Vec<u8> {
    patched(&patched(&field, offset, &number), 3, &[field[3] | flag])
}

fn described(fields: &[&[u8]]) -> Record {
    record("LASF_Spec", 4, &fields.concat())
}

/// The X of each point is its number in the file.
fn cloud<const N: usize>(vlrs: Vec<Record>, extras: &[[u8; N]]) -> Las {
    let points = (0..).zip(extras).map(|(x, extra)| point(x, extra)).collect();
    Las { vlrs, points, ..Las::default() }
}

fn order(input: &Las, key: &str) -> Vec<i32> {
    Las::parse(&sorted(&FileFormat::new().key(key), &[&input.bytes()])).xs()
}

#[test]
fn several_records_are_one_list() {
    let (a, b, c) = (field("a", U8), field("b", U8), field("c", U8));
    let extras = [[7, 3, 1], [7, 1, 2], [7, 2, 0]];
    let in_turn = cloud(vec![described(&[&a]), described(&[&b, &c])], &extras);
    let repeated = cloud(vec![described(&[&a]), described(&[&a, &b, &c])], &extras);
    for input in [in_turn, repeated] {
        assert_eq!(order(&input, "a"), [0, 1, 2]);
        assert_eq!(order(&input, "b"), [1, 2, 0]);
        assert_eq!(order(&input, "c"), [2, 0, 1]);
        let unique = FileFormat::new().key("b").keep(Keep::First);
        assert_eq!(Las::parse(&sorted(&unique, &[&input.bytes()])).xs(), [1, 2, 0]);
    }
    let at_odds = cloud(vec![described(&[&field("a", U16)]), described(&[&b, &c])], &extras);
    assert_refused(&FileFormat::new().key("b"), &[&at_odds.bytes()], &["no field is named \"b\""]);
}

#[test]
fn an_extended_record_names_fields_too() {
    let mut input = cloud(vec![described(&[&field("a", U8)])], &[[1, 0, 1], [0, 9, 0]]);
    input.extended.push(described(&[&field("b", U16)]));
    let bytes = input.bytes();
    let output = engine::sort(&FileFormat::new().key("b"), &[&bytes], false).unwrap();
    assert_eq!(Las::parse(&output).xs(), [1, 0]);

    // A pipe serves only for keys that do not need the record.
    assert_eq!(order(&input, "a"), [1, 0]);
    let error = engine::sort(&FileFormat::new(), &[&bytes], true).unwrap_err();
    assert_says(&error, &["in1: its extra fields are described after", "save it as a file"]);

    input.extended[0] = described(&[&field("b", I16)]);
    let phrases = ["in2: its extra bytes differ from those of in1"];
    assert_refused(&FileFormat::new().key("x"), &[&bytes, &input.bytes()], &phrases);
}

#[test]
fn no_data_is_a_null_in_every_type() {
    fn one_field<const N: usize>(type_number: u8, null: [u8; 8], values: [[u8; N]; 3]) -> Las {
        cloud(vec![described(&[&with(field("v", type_number), NO_DATA, null)])], &values)
    }
    for input in [
        one_field(I16, (-9999i64).to_le_bytes(), [2i16, -9999, 1].map(i16::to_le_bytes)),
        one_field(U64, (1u64 << 63).to_le_bytes(), [!0, 1 << 63, 1].map(u64::to_le_bytes)),
        one_field(F64, (-9999f64).to_le_bytes(), [2.0, -9999.0, 1.0].map(f64::to_le_bytes)),
        one_field(F32, (-99.9f64).to_le_bytes(), [2.0, -99.9, -100.0].map(f32::to_le_bytes)),
        one_field(
            F32,
            f64::NAN.to_le_bytes(),
            [f32::INFINITY, f32::NAN, 0.0].map(f32::to_le_bytes),
        ),
    ] {
        assert_eq!(order(&input, "v"), [2, 0, 1]);
        assert_eq!(order(&input, "v:desc"), [1, 0, 2]);
        assert_eq!(order(&input, "v:nulls-first"), [1, 2, 0]);
        assert_eq!(order(&input, "v:nulls-last"), [2, 0, 1]);
        assert_eq!(order(&input, "v:desc:nulls-last"), [0, 2, 1]);
        let sum = FileFormat::new().key("Y").sum("v");
        assert_refused(&sum, &[&input.bytes()], &["record 2", "holds its null value"]);
    }
    let adds_up_to_null = one_field(F32, 6f64.to_le_bytes(), [1.0, 2.0, 3.0].map(f32::to_le_bytes));
    let sum = FileFormat::new().key("Y").sum("v");
    assert_refused(&sum, &[&adds_up_to_null.bytes()], &["6.0, is the field's null value"]);
}

#[test]
fn each_element_has_its_own_null_and_scale() {
    let pair = with(field("v", TWO_U8), NO_DATA, 1u64.to_le_bytes());
    let pair = with(pair, SECOND_FACTOR, (-1f64).to_le_bytes());
    let input = cloud(vec![described(&[&pair])], &[[1, 1], [3, 3], [2, 2]]);
    assert_eq!(order(&input, "v.0"), [2, 1, 0]);
    assert_eq!(order(&input, "v.1"), [1, 2, 0]);
}

#[test]
fn bounds_stay_only_with_the_points_that_they_were_written_for() {
    let plain = patched(&field("raw", PLAIN_BYTES), 3, &[6]);
    let unbounded = with(field("v", U8), NO_DATA, 9u64.to_le_bytes());
    let bounded = with(unbounded.clone(), MINIMUM, 1u64.to_le_bytes());
    let bounded = with(bounded, MAXIMUM, 2u64.to_le_bytes());
    let mut input = cloud(vec![described(&[&plain, &bounded])], &[[1; 8], [2; 8]]);
    input.extended.push(described(&[&bounded]));
    let bytes = input.bytes();
    assert_eq!(Las::parse(&sorted(&FileFormat::new().key("x"), &[&bytes])), input);

    let joined = sorted(&FileFormat::new().key("x"), &[&bytes, &bytes]);
    let fewer = sorted(&FileFormat::new().key("Y").keep(Keep::First), &[&bytes]);
    for output in [joined, fewer].map(|output| Las::parse(&output)) {
        assert_eq!(output.vlrs, [described(&[&plain, &unbounded])]);
        assert_eq!(output.extended, [described(&[&unbounded])]);
    }
}
