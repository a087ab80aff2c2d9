//! The extra fields that follow a point's own, as records of extra bytes describe them.

use std::ops::Range;

use super::point::until_nul;
use crate::ByteOrder::Little;
use crate::FieldType::{self, Bytes, Float, Signed, Unsigned};
use crate::field::{Member, NullValue, Shape};
use crate::format::Scale;

/// The bytes that describe one extra field, and where in them its facts are.
const DESCRIPTION_SIZE: usize = 192;
const TYPE_AT: usize = 2;
const FLAGS_AT: usize = 3;
const NAME: Range<usize> = 4..36;

type Description = [u8; DESCRIPTION_SIZE];

/// A number that a description may have, once for each of up to three elements.
struct Optional {
    /// The bit of the flags that says that it is there.
    flag: u8,
    offset: usize,
}

const NO_DATA: Optional = Optional { flag: 1, offset: 40 };
const MINIMUM: Optional = Optional { flag: 2, offset: 64 };
const MAXIMUM: Optional = Optional { flag: 4, offset: 88 };
const FACTOR: Optional = Optional { flag: 8, offset: 112 };
const OFFSET: Optional = Optional { flag: 16, offset: 136 };

const NUMBER_SIZE: usize = 8;
const MAX_ELEMENTS: usize = 3;

/// The type of plain bytes, which has their count in place of the flags.
const PLAIN_BYTES: u8 = 0;

/// The types from number 1. Then come pairs of each, and then triples.
const TYPES: [FieldType; 10] = [
    Unsigned(1, Little),
    Signed(1, Little),
    Unsigned(2, Little),
    Signed(2, Little),
    Unsigned(4, Little),
    Signed(4, Little),
    Unsigned(8, Little),
    Signed(8, Little),
    Float(4, Little),
    Float(8, Little),
];

#[derive(PartialEq)]
pub struct ExtraField {
    pub name: String,
    pub shape: Shape,
    pub scales: Vec<Scale>,
}

/// The fields in the `room` after a point's own. Several records make one list.
pub fn fields(records: &[&[u8]], room: usize) -> Vec<ExtraField> {
    let descriptions = records.iter().flat_map(|record| record.as_chunks().0);
    // A field of an unknown type has an unknown size, so those after it have no known place.
    let mut fields: Vec<_> = descriptions.map_while(field).collect();
    let size = |fields: &[ExtraField]| fields.iter().map(|field| field.shape.size()).sum::<usize>();
    if records.len() > 1 && size(&fields) > room {
        // Then one record repeats another, or else they contradict each other.
        fields = without_repeats(fields, room);
        if size(&fields) > room {
            fields.clear();
        }
    }
    let mut end = 0;
    let fits = |field: &ExtraField| {
        end += field.shape.size();
        end <= room
    };
    fields.into_iter().take_while(fits).collect()
}

/// Stops once the fields take more than the `room`.
fn without_repeats(fields: Vec<ExtraField>, room: usize) -> Vec<ExtraField> {
    let mut distinct = Vec::new();
    let mut size = 0;
    for field in fields {
        if size <= room && !distinct.contains(&field) {
            size += field.shape.size();
            distinct.push(field);
        }
    }
    distinct
}

fn field(description: &Description) -> Option<ExtraField> {
    let name = String::from_utf8_lossy(until_nul(&description[NAME])).into_owned();
    if description[TYPE_AT] == PLAIN_BYTES {
        let shape = Shape::Value(Bytes(description[FLAGS_AT].into()), String::new());
        return Some(ExtraField { name, shape, scales: Vec::new() });
    }
    let number = usize::from(description[TYPE_AT]) - 1;
    let field_type = TYPES[number % TYPES.len()];
    let count = number / TYPES.len() + 1;
    if count == 1 {
        let (shape, scale) = element(description, field_type, 0, name.clone());
        return Some(ExtraField { name, shape, scales: vec![scale] });
    } else if count > MAX_ELEMENTS {
        return None;
    }
    // Each element has a scale and a null of its own, so they are members and not an array.
    let mut members = Vec::new();
    let mut scales = Vec::new();
    for index in 0..count {
        let (shape, scale) = element(description, field_type, index, format!("{name}.{index}"));
        members.push(Member { name: index.to_string(), offset: index * field_type.size(), shape });
        scales.push(scale);
    }
    Some(ExtraField { name, shape: Shape::Struct(members, count * field_type.size()), scales })
}

fn element(
    description: &Description,
    field_type: FieldType,
    index: usize,
    name: String,
) -> (Shape, Scale) {
    let given = |number: Optional| {
        let bytes = description[number.offset + index * NUMBER_SIZE..].first_chunk().copied();
        bytes.filter(|_| description[FLAGS_AT] & number.flag != 0)
    };
    let scale = Scale {
        name,
        factor: given(FACTOR).map_or(1.0, f64::from_le_bytes),
        offset: given(OFFSET).map_or(0.0, f64::from_le_bytes),
    };
    // It is stored in the widest type of the field's kind.
    let null = given(NO_DATA).map(|bytes| match field_type {
        Float(size, _) => NullValue::float(f64::from_le_bytes(bytes), size),
        Signed(..) => NullValue::Signed(i64::from_le_bytes(bytes)),
        _ => NullValue::Unsigned(u64::from_le_bytes(bytes)),
    });
    (Shape::Coded(field_type, scale.coding(null)), scale)
}

/// The contents of a record, with no field's minimum or maximum.
pub fn without_bounds(record: &[u8]) -> Vec<u8> {
    let mut record = record.to_vec();
    let descriptions: &mut [Description] = record.as_chunks_mut().0;
    for description in descriptions.iter_mut().filter(|bytes| bytes[TYPE_AT] != PLAIN_BYTES) {
        for bound in [MINIMUM, MAXIMUM] {
            description[FLAGS_AT] &= !bound.flag;
            description[bound.offset..][..MAX_ELEMENTS * NUMBER_SIZE].fill(0);
        }
    }
    record
}
