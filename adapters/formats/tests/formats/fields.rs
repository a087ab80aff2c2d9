//! The order of every field type, against values that are compared before they are encoded.

use std::cmp::Ordering;

use extsort_core::Layout;
use extsort_formats::limits::{MAX_FIELDS, MAX_RECORD_SIZE};
use extsort_formats::{ByteOrder, Field, FieldLayout, FieldType};
use quickcheck::{Arbitrary, Gen};

use crate::{assert_says, below};

#[derive(Clone, Debug, PartialEq, PartialOrd)]
enum Value {
    Bytes(Vec<u8>),
    Unsigned(u128),
    Signed(i128),
    Float(f64),
    /// NaN and NaT.
    Last,
}

fn all_types() -> Vec<FieldType> {
    let binary = "u16 i16 u32 i32 u64 i64 u128 i128 f16 f32 f64 time64".split(' ');
    let mut names: Vec<_> =
        binary.flat_map(|name| [format!("{name}le"), format!("{name}be")]).collect();
    names.extend(["u8".into(), "i8".into()]);
    names.extend(
        [1, 2, 3, 7, 8, 9, 19].iter().flat_map(|n| [format!("bytes{n}"), format!("packed{n}")]),
    );
    names.extend(
        [1, 2, 3, 9, 18, 19, 20, 38].iter().flat_map(|n| [format!("dec{n}"), format!("zoned{n}")]),
    );
    names.push("bytes520".into());
    let parse = |name: &String| {
        let parsed: FieldType = name.to_uppercase().parse().unwrap();
        assert_eq!(parsed.to_string(), *name);
        parsed
    };
    names.iter().map(parse).collect()
}

/// A value, often an extreme one, and bytes that hold it.
fn draw(random: &mut Gen, field_type: FieldType) -> (Value, Vec<u8>) {
    let size = field_type.size();
    let fill = *random.choose(&[0, 0xFF]).unwrap();
    let mut bytes = vec![fill; size];
    for _ in 0..below(random, 4) {
        let place = [0, size - 1, below(random, size)][below(random, 3)];
        bytes[place] = [0x7F, 0x80, 0x7C, 0xFC, u8::arbitrary(random)][below(random, 5)];
    }
    let bits = bytes.iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    let float = |x: f64| if x.is_nan() { Value::Last } else { Value::Float(x) };
    let (value, order) = match field_type {
        FieldType::Bytes(_) => (Value::Bytes(bytes.clone()), ByteOrder::Big),
        FieldType::Unsigned(_, order) => (Value::Unsigned(bits), order),
        FieldType::Signed(_, order) => {
            (Value::Signed(((bits << (128 - 8 * size)) as i128) >> (128 - 8 * size)), order)
        }
        FieldType::Time(order) if bits as i64 == i64::MIN => (Value::Last, order),
        FieldType::Time(order) => (Value::Signed((bits as i64).into()), order),
        FieldType::Float(8, order) => (float(f64::from_bits(bits as u64)), order),
        FieldType::Float(4, order) => (float(f32::from_bits(bits as u32).into()), order),
        FieldType::Float(_, order) => {
            // A half in the fields of a single has the same order, if its top exponent is widened.
            let top = if bits & 0x7C00 == 0x7C00 { 0x7F80_0000 } else { 0 };
            let single = (bits & 0x8000) << 16 | (bits & 0x7FFF) << 13 | top;
            (float(f32::from_bits(single as u32).into()), order)
        }
        _ => return draw_decimal(random, field_type),
    };
    if order == ByteOrder::Little {
        bytes.reverse();
    }
    (value, bytes)
}

fn draw_decimal(random: &mut Gen, field_type: FieldType) -> (Value, Vec<u8>) {
    let size = field_type.size();
    let places = if field_type == FieldType::Packed(size) { 2 * size - 1 } else { size };
    let mut digits = vec![[0, 9][below(random, 2)]; places];
    for _ in 0..below(random, 3) {
        digits[below(random, places)] = below(random, 10) as u8;
    }
    let magnitude = digits.iter().fold(0, |n, &digit| 10 * n + i128::from(digit));
    let sign = 0xA + below(random, 6) as u8;
    let mut negative = sign == 0xB || sign == 0xD;
    let last = digits[places - 1];
    let bytes = match field_type {
        FieldType::Packed(_) => {
            digits.push(sign);
            digits.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect()
        }
        FieldType::Zoned(_) if bool::arbitrary(random) => {
            digits[..places - 1].iter().map(|d| 0xF0 + d).chain([sign << 4 | last]).collect()
        }
        FieldType::Zoned(_) => {
            let letters = [b"{ABCDEFGHI", b"0123456789", b"}JKLMNOPQR"];
            let letter = letters[if negative { 2 } else { below(random, 2) }][usize::from(last)];
            digits[..places - 1].iter().map(|d| b'0' + d).chain([letter]).collect()
        }
        _ => {
            let has_room = magnitude.to_string().len() < size;
            negative &= has_room;
            let sign =
                if negative { "-" } else { ["", "+"][below(random, 1 + usize::from(has_room))] };
            let rest = size - sign.len();
            let styles = [
                format!("{:>size$}", format!("{sign}{magnitude}")),
                format!("{:<size$}", format!("{sign}{magnitude}")),
                format!("{sign}{magnitude:0rest$}"),
                format!("{sign}{magnitude:rest$}"),
                format!("{magnitude:rest$}{sign}"),
            ];
            random.choose(&styles).unwrap().clone().into_bytes()
        }
    };
    (Value::Signed(if negative { -magnitude } else { magnitude }), bytes)
}

#[test]
fn words_order_as_the_values_do() {
    const RECORDS: usize = 12;
    let (random, types) = (&mut Gen::from_size_and_seed(100, 1), all_types());
    for round in 0..60 * types.len() {
        // Each field has a place, a direction and a few values, so that records tie on it.
        let mut fields = Vec::new();
        let mut size = 0;
        for index in 0..1 + below(random, 4) {
            let field_type =
                types[if index == 0 { round } else { below(random, 999) } % types.len()];
            size += [0, 0, 1, 5][below(random, 4)];
            let values = [(); 3].map(|()| draw(random, field_type));
            fields.push((size, field_type, bool::arbitrary(random), values));
            size += field_type.size();
        }
        size += below(random, 2);
        let turn = below(random, fields.len());
        fields.rotate_left(turn);

        let mut data: Vec<_> = (0..RECORDS * size).map(|_| u8::arbitrary(random)).collect();
        let mut models = vec![Vec::new(); RECORDS];
        for (record, model) in data.chunks_mut(size).zip(&mut models) {
            for (offset, _, descending, values) in &fields {
                let (value, bytes) = random.choose(values).unwrap();
                record[*offset..][..bytes.len()].copy_from_slice(bytes);
                model.push((value, *descending));
            }
        }
        let key: Vec<_> = fields
            .iter()
            .map(|(at, name, desc, _)| format!("{at}:{name}{}", if *desc { ":desc" } else { "" }))
            .collect();
        let layout = FieldLayout::new(size, key.iter().map(|spec| spec.parse().unwrap())).unwrap();
        assert_eq!(layout.validate(&data, 0), Ok(()), "{key:?}");

        let mut words = vec![Vec::new(); RECORDS];
        for word in 0..layout.key_size().div_ceil(8) {
            let mut bulk = [!0; RECORDS];
            layout.key_words(&data, word, &mut bulk);
            for ((record, words), bulk) in data.chunks(size).zip(&mut words).zip(bulk) {
                assert_eq!(layout.key_word(record, word), bulk, "{key:?}");
                words.push(bulk);
            }
        }
        for (a, b) in (0..RECORDS).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let orders = models[a].iter().zip(&models[b]).map(|((x, descending), (y, _))| {
                if *descending { y.partial_cmp(x) } else { x.partial_cmp(y) }.unwrap()
            });
            let expected = orders.fold(Ordering::Equal, Ordering::then);
            assert_eq!(
                words[a].cmp(&words[b]),
                expected,
                "{key:?} {:?} {:?}",
                models[a],
                models[b]
            );
            let record = |index: usize| &data[index * size..][..size];
            assert_eq!(layout.compare(record(a), record(b)), expected, "{key:?}");
        }
    }
}

fn layout(record_size: usize, key: &[&str]) -> extsort_core::Result<FieldLayout> {
    FieldLayout::new(record_size, key.iter().map(|key| key.parse()).collect::<Result<Vec<_>, _>>()?)
}

#[test]
fn decimals_take_as_few_bytes_as_their_range_needs() {
    for (key, size) in
        [("0:dec2", 1), ("0:dec3", 2), ("0:packed5", 4), ("0:zoned18", 8), ("0:dec38", 16)]
    {
        assert_eq!(layout(38, &[key]).unwrap().key_size(), size, "{key}");
    }
}

#[test]
fn a_key_may_be_as_long_as_the_largest_record() {
    let layout = layout(MAX_RECORD_SIZE, &[&format!("0:bytes{MAX_RECORD_SIZE}:desc")]).unwrap();
    let (zeros, mut other) = (vec![0; MAX_RECORD_SIZE], vec![0; MAX_RECORD_SIZE]);
    other[MAX_RECORD_SIZE - 1] = 1;
    assert_eq!(layout.key_word(&other, MAX_RECORD_SIZE / 8 - 1), !1);
    assert!(layout.compare(&other, &zeros).is_lt());
}

#[test]
fn a_decimal_without_a_number_is_refused_with_its_record() {
    let text: &[&[u8]] = &[b"   ", b" - ", b"1 2", b"1.5", b"--1", b"+1-", b"1\t ", b"0x1"];
    let packed: &[&[u8]] = &[&[0, 0, 0x09], &[0, 0xA0, 0x0C], &[0, 0, 0xAC], b"@@@"];
    let zoned: &[&[u8]] = &[&[0xF0, 0xF0, 0x91], &[0xF0, 0xC0, 0xF1], &[0xF0, 0xF0, b'A'], b"00S"];
    for (key, good, bad) in
        [("0:dec3", b"  1", text), ("0:packed3", b"\0\0\x0C", packed), ("0:zoned3", b"00A", zoned)]
    {
        for bad in bad {
            let verdict = layout(3, &[key]).unwrap().validate(&[good, *bad].concat(), 40);
            assert_says(&verdict.unwrap_err(), &["record 42:", key]);
        }
    }
}

#[test]
fn bad_layouts_say_what_is_wrong() {
    let whole = format!("0:bytes{MAX_RECORD_SIZE}");
    let cases: [(usize, &[&str], &str); 14] = [
        (8, &["0:int"], "the types are bytesN, u8"),
        (8, &["0:u24"], "the types are"),
        (8, &["0:bytes"], "N counts bytes"),
        (8, &["0:bytes0"], "has 1 to"),
        (99, &["0:dec39"], "1 to 38 bytes"),
        (99, &["0:packed20"], "1 to 19 bytes"),
        (8, &["-1:u8"], "OFFSET:TYPE"),
        (8, &["0:u8:down"], "asc, desc"),
        (8, &["1:u64"], "ends after the 8-byte record"),
        (8, &["18446744073709551615:u64"], "ends after"),
        (0, &["0:u8"], "not 0"),
        (8, &[], "at least one"),
        (8, &["0:u8"; MAX_FIELDS + 1], "at most 4096"),
        (MAX_RECORD_SIZE, &[&whole, "0:u8"], "the limit is"),
    ];
    for (size, key, phrase) in cases {
        assert_says(&layout(size, key).unwrap_err(), &[phrase]);
    }
    let odd = Field::new(0, FieldType::Signed(3, ByteOrder::Big));
    assert_says(&FieldLayout::new(8, [odd]).unwrap_err(), &["i24be", "1, 2, 4, 8 or 16"]);
}
