//! The fields of a point, under the names that laspy gives them.

use super::extra;
use super::head::Head;
use super::records::Records;
use crate::ByteOrder::Little;
use crate::field::{Member, Shape};
use crate::format::Scale;
use crate::{Field, FieldType};

const U8: FieldType = FieldType::Unsigned(1, Little);
const U16: FieldType = FieldType::Unsigned(2, Little);
const U32: FieldType = FieldType::Unsigned(4, Little);
const U64: FieldType = FieldType::Unsigned(8, Little);
const I8: FieldType = FieldType::Signed(1, Little);
const I16: FieldType = FieldType::Signed(2, Little);
const I32: FieldType = FieldType::Signed(4, Little);
const F32: FieldType = FieldType::Float(4, Little);
const F64: FieldType = FieldType::Float(8, Little);

/// Fields that follow each other. Bit fields share a byte until one has its last bit.
type Block = &'static [(&'static str, FieldType)];

const POSITION: Block = &[("X", I32), ("Y", I32), ("Z", I32), ("intensity", U16)];
const LEGACY: Block = &[
    ("return_number", FieldType::Bits(0, 2)),
    ("number_of_returns", FieldType::Bits(3, 5)),
    ("scan_direction_flag", FieldType::Bits(6, 6)),
    ("edge_of_flight_line", FieldType::Bits(7, 7)),
    ("classification", FieldType::Bits(0, 4)),
    ("synthetic", FieldType::Bits(5, 5)),
    ("key_point", FieldType::Bits(6, 6)),
    ("withheld", FieldType::Bits(7, 7)),
    ("scan_angle_rank", I8),
    ("user_data", U8),
    ("point_source_id", U16),
];
const EXTENDED: Block = &[
    ("return_number", FieldType::Bits(0, 3)),
    ("number_of_returns", FieldType::Bits(4, 7)),
    ("synthetic", FieldType::Bits(0, 0)),
    ("key_point", FieldType::Bits(1, 1)),
    ("withheld", FieldType::Bits(2, 2)),
    ("overlap", FieldType::Bits(3, 3)),
    ("scanner_channel", FieldType::Bits(4, 5)),
    ("scan_direction_flag", FieldType::Bits(6, 6)),
    ("edge_of_flight_line", FieldType::Bits(7, 7)),
    ("classification", U8),
    ("user_data", U8),
    ("scan_angle", I16),
    ("point_source_id", U16),
];
const TIME: Block = &[("gps_time", F64)];
const COLOR: Block = &[("red", U16), ("green", U16), ("blue", U16)];
const INFRARED: Block = &[("nir", U16)];
const WAVEFORM: Block = &[
    ("wavepacket_index", U8),
    ("wavepacket_offset", U64),
    ("wavepacket_size", U32),
    ("return_point_wave_location", F32),
    ("x_t", F32),
    ("y_t", F32),
    ("z_t", F32),
];

/// The point formats, by number.
const FORMATS: [&[Block]; 11] = [
    &[POSITION, LEGACY],
    &[POSITION, LEGACY, TIME],
    &[POSITION, LEGACY, COLOR],
    &[POSITION, LEGACY, TIME, COLOR],
    &[POSITION, LEGACY, TIME, WAVEFORM],
    &[POSITION, LEGACY, TIME, COLOR, WAVEFORM],
    &[POSITION, EXTENDED, TIME],
    &[POSITION, EXTENDED, TIME, COLOR],
    &[POSITION, EXTENDED, TIME, COLOR, INFRARED],
    &[POSITION, EXTENDED, TIME, WAVEFORM],
    &[POSITION, EXTENDED, TIME, COLOR, INFRARED, WAVEFORM],
];

/// The byte whose low bits are the return number.
pub const RETURN_BYTE: usize = 14;

fn blocks(format: u8) -> &'static [Block] {
    FORMATS.get(usize::from(format)).copied().unwrap_or_default()
}

/// Where a point has its GPS time, if it has one.
pub fn time_offset(format: u8) -> Option<usize> {
    let (name, _) = TIME[0];
    own_fields(format).0.iter().find(|member| member.name == name).map(|member| member.offset)
}

pub fn has_waveform(format: u8) -> bool {
    blocks(format).contains(&WAVEFORM)
}

/// The bits of [`RETURN_BYTE`] that are the return number.
pub fn return_mask(format: u8) -> u8 {
    if blocks(format).contains(&LEGACY) { 0b111 } else { 0b1111 }
}

/// The bytes of a format's own fields, if there is such a format.
pub fn size(format: u8) -> Option<usize> {
    Some(own_fields(format).1).filter(|&size| size > 0)
}

fn own_fields(format: u8) -> (Vec<Member>, usize) {
    let mut members = Vec::new();
    let mut offset = 0;
    for &(name, field_type) in blocks(format).iter().copied().flatten() {
        let shape = Shape::Value(field_type, String::new());
        members.push(Member { name: name.into(), offset, shape });
        if !matches!(field_type, FieldType::Bits(_, ..7)) {
            offset += field_type.size();
        }
    }
    (members, offset)
}

pub struct Point {
    pub shape: Shape,
    /// Other ways to read the position: `x`, `y`, `z` and `morton`.
    pub aliases: Vec<(String, Field)>,
    pub scales: Vec<Scale>,
    /// The bytes in front of those that no record describes.
    pub named_size: usize,
}

impl Point {
    pub fn is_like(&self, other: &Self) -> bool {
        self.shape == other.shape && self.scales == other.scales
    }
}

/// The point of a file with this head and these `extended` records.
pub fn describe(head: &Head, extended: &Records) -> Point {
    let size = head.record_size();
    let (mut members, mut offset) = own_fields(head.point_format());
    let mut scales = Vec::new();
    let records: Vec<_> = head.vlrs.descriptions().chain(extended.descriptions()).collect();
    for field in extra::fields(&records, size - offset) {
        let field_size = field.shape.size();
        members.push(Member { name: field.name, offset, shape: field.shape });
        scales.extend(field.scales);
        offset += field_size;
    }
    if offset < size {
        let shape = Shape::Value(FieldType::Bytes(size - offset), String::new());
        members.push(Member { name: "ExtraBytes".into(), offset, shape });
    }

    let mut aliases = Vec::new();
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let scale =
            Scale { name: name.into(), factor: head.scales()[axis], offset: head.offsets()[axis] };
        let mut field = Field::new(axis * I32.size(), I32);
        field.coding = scale.coding(None);
        aliases.push((name.to_owned(), field));
        scales.push(scale);
    }
    aliases.push(("morton".into(), Field::new(0, FieldType::Morton(Little))));
    aliases.retain(|(alias, _)| members.iter().all(|member| member.name != *alias));
    Point { shape: Shape::Struct(members, size), aliases, scales, named_size: offset }
}

pub fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
