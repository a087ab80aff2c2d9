//! The order of every field type, against values that are compared before they are encoded.

use std::cmp::Ordering;

use extsort_core::{Format, Layout};
use extsort_formats::limits::{MAX_DIGITS, MAX_FIELDS, MAX_RECORD_SIZE};
use extsort_formats::{ByteOrder, Field, FieldLayout, FieldType, FileFormat};
use quickcheck::{Arbitrary, Gen};

use crate::{assert_says, below};

#[derive(Clone, Debug, PartialEq, PartialOrd)]
enum Value {
    Bytes(Vec<u8>),
    Unsigned(u128),
    Signed(i128),
    Float(f64),
    /// A digit for each power of ten, from the largest, with the number's sign.
    Exact(Vec<i8>),
    /// NaN, NaT and blanks.
    Null,
}

fn all_types() -> Vec<FieldType> {
    let binary =
        "u16 i16 u24 i24 u32 i32 i56 u64 i64 u72 i72 i96 u128 i128 f16 f32 f64 time64 morton64"
            .split(' ');
    let mut names: Vec<_> =
        binary.flat_map(|name| [format!("{name}le"), format!("{name}be")]).collect();
    names.extend("u8 i8 bits0-2 bits3-3 bits4-7 bits0-7 packed20".split(' ').map(String::from));
    names.extend([1, 2, 5, 8, 9, 13, 14, 15, 16, 17, 24, 33, 34, 64].map(|n| format!("num{n}")));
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
    let float = |x: f64| if x.is_nan() { Value::Null } else { Value::Float(x) };
    let (value, order) = match field_type {
        FieldType::Bytes(_) => (Value::Bytes(bytes.clone()), ByteOrder::Big),
        FieldType::Unsigned(_, order) => (Value::Unsigned(bits), order),
        FieldType::Signed(_, order) => {
            (Value::Signed(((bits << (128 - 8 * size)) as i128) >> (128 - 8 * size)), order)
        }
        FieldType::Time(order) if bits as i64 == i64::MIN => (Value::Null, order),
        FieldType::Time(order) => (Value::Signed((bits as i64).into()), order),
        FieldType::Float(8, order) => (float(f64::from_bits(bits as u64)), order),
        FieldType::Float(4, order) => (float(f32::from_bits(bits as u32).into()), order),
        FieldType::Float(_, order) => {
            // A half in the fields of a single has the same order, if its top exponent is widened.
            let top = if bits & 0x7C00 == 0x7C00 { 0x7F80_0000 } else { 0 };
            let single = (bits & 0x8000) << 16 | (bits & 0x7FFF) << 13 | top;
            (float(f32::from_bits(single as u32).into()), order)
        }
        FieldType::Bits(low, high) => {
            (Value::Unsigned((bits >> low) % (2 << (high - low))), ByteOrder::Big)
        }
        FieldType::Morton(order) => {
            // The bytes are reversed below for little-endian, which also swaps the two numbers.
            let starts = if order == ByteOrder::Big { [32, 0] } else { [0, 32] };
            let bit = |n: usize| (bits >> (starts[n % 2] + n / 2) & 1 ^ u128::from(n >= 62)) << n;
            (Value::Unsigned((0..64).map(bit).sum()), order)
        }
        FieldType::Number(_) => return draw_number(random, size),
        _ => return draw_decimal(random, field_type),
    };
    if order == ByteOrder::Little {
        bytes.reverse();
    }
    (value, bytes)
}

fn draw_number(random: &mut Gen, size: usize) -> (Value, Vec<u8>) {
    /// The place of the units in a `Value::Exact`.
    const UNITS: usize = 300;
    loop {
        let fill = *random.choose(b"0019").unwrap();
        let mut digits = vec![fill; 1 + below(random, size)];
        let place = [digits.len() - 1, below(random, digits.len())][below(random, 2)];
        digits[place] = *random.choose(b"0123456789").unwrap();
        let point = [0, 1, digits.len(), below(random, digits.len())][below(random, 4)];
        let exponents =
            [("", 0), ("", 0), ("", 0), ("e1", 1), ("D-02", -2), ("E+200", 200), ("-101", -101)];
        let (suffix, exponent) = *random.choose(&exponents).unwrap();
        let sign = *random.choose(&["", "-", "-", "+"]).unwrap();

        let mut exact = vec![0; 2 * UNITS];
        let start = UNITS.checked_add_signed(-exponent).unwrap() - point;
        for (place, digit) in exact[start..].iter_mut().zip(&digits) {
            *place = (digit - b'0') as i8 * if sign == "-" { -1 } else { 1 };
        }
        let mut text = String::from_utf8(digits).unwrap();
        if point < text.len() || exponent == -101 || bool::arbitrary(random) {
            text.insert(point, '.');
        }
        let text = match below(random, 16) {
            0 => format!("{text}{suffix}{sign}"),
            1 => format!("{sign} {text}{suffix}"),
            2 => {
                exact.fill(if sign == "-" { -10 } else { 10 });
                format!("{sign}Inf")
            }
            _ => format!("{sign}{text}{suffix}"),
        };
        if let Some(spare) = size.checked_sub(text.len()) {
            let end = text.len() + [0, spare, below(random, spare + 1)][below(random, 3)];
            return (Value::Exact(exact), format!("{:<size$}", format!("{text:>end$}")).into());
        }
    }
}

/// As [`draw`], for a field that may be blank.
fn draw_or_blank(random: &mut Gen, field_type: FieldType) -> (Value, Vec<u8>) {
    use FieldType::{Decimal, Number, Packed, Zoned};
    match field_type {
        Number(size @ 4..) if below(random, 8) == 0 => {
            (Value::Null, format!("{:>size$}", random.choose(&["NaN", "-nan"]).unwrap()).into())
        }
        Decimal(size) | Number(size) | Packed(size) | Zoned(size) if below(random, 4) == 0 => {
            (Value::Null, vec![*random.choose(b" \x40").unwrap(); size])
        }
        _ => draw(random, field_type),
    }
}

fn draw_decimal(random: &mut Gen, field_type: FieldType) -> (Value, Vec<u8>) {
    let size = field_type.size();
    let places = if field_type == FieldType::Packed(size) { 2 * size - 1 } else { size };
    let mut digits = vec![[0, 9][below(random, 2)]; places];
    for _ in 0..below(random, 3) {
        digits[below(random, places)] = below(random, 10) as u8;
    }
    if places > MAX_DIGITS {
        digits[0] = 0;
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
            let nulls = match field_type {
                FieldType::Bytes(_) => "",
                _ => ["", ":nulls-first", ":nulls-last"][below(random, 3)],
            };
            let source = if nulls.is_empty() { draw } else { draw_or_blank };
            let values = [(); 4].map(|()| source(random, field_type));
            let direction = ["", ":desc"][below(random, 2)];
            fields.push((size, field_type, format!("{direction}{nulls}"), values));
            size += field_type.size();
        }
        size += below(random, 2);
        let turn = below(random, fields.len());
        fields.rotate_left(turn);

        let mut data: Vec<_> = (0..RECORDS * size).map(|_| u8::arbitrary(random)).collect();
        let mut models = vec![Vec::new(); RECORDS];
        for (record, model) in data.chunks_mut(size).zip(&mut models) {
            for (offset, _, suffixes, values) in &fields {
                let (value, bytes) = random.choose(values).unwrap();
                record[*offset..][..bytes.len()].copy_from_slice(bytes);
                model.push((value, &**suffixes));
            }
        }
        let key: Vec<_> =
            fields.iter().map(|(at, name, suffixes, _)| format!("{at}:{name}{suffixes}")).collect();
        let layout = FieldLayout::new(size, key.iter().map(|spec| spec.parse().unwrap())).unwrap();
        assert_eq!(layout.validate(&data, 0), Ok(()), "{key:?}");

        let order = |reversed: bool, a: usize, b: usize| {
            let pairs = models[a].iter().zip(&models[b]);
            let orders =
                pairs.map(|((x, suffixes), (y, _))| output_order(x, y, suffixes, reversed));
            orders.fold(Ordering::Equal, Ordering::then)
        };
        assert_orders(&layout, &data, &key, |a, b| order(false, a, b));
        let for_reverse = layout.for_reverse().unwrap_or(&layout);
        assert_orders(for_reverse, &data, &key, |a, b| order(true, b, a));
    }
}

/// The order of two values in the output.
fn output_order(x: &Value, y: &Value, suffixes: &str, reversed: bool) -> Ordering {
    let ascending = x.partial_cmp(y).unwrap();
    let is_flipped = match [x, y].contains(&&Value::Null) && suffixes.contains("nulls") {
        true => suffixes.contains("first"),
        false => suffixes.contains("desc") != reversed,
    };
    if is_flipped { ascending.reverse() } else { ascending }
}

/// Asserts that every way to ask a layout gives the `expected` order of each pair of records.
#[track_caller]
fn assert_orders(
    layout: &dyn Layout,
    data: &[u8],
    key: &dyn std::fmt::Debug,
    expected: impl Fn(usize, usize) -> Ordering,
) {
    let records: Vec<_> = data.chunks(layout.record_size()).collect();
    let word_count = layout.key_size().div_ceil(8);
    let mut words = vec![Vec::new(); records.len()];
    for word in 0..word_count {
        let mut bulk = vec![!0; records.len()];
        layout.key_words(data, word, &mut bulk);
        for ((record, words), bulk) in records.iter().zip(&mut words).zip(bulk) {
            assert_eq!(layout.key_word(record, word), bulk, "{key:?}");
            words.push(bulk);
        }
    }
    for (a, b) in (0..records.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let case =
            || format!("{key:?}: {} {}", records[a].escape_ascii(), records[b].escape_ascii());
        assert_eq!(words[a].cmp(&words[b]), expected(a, b), "{}", case());
        assert_eq!(layout.compare(records[a], records[b]), expected(a, b), "{}", case());
        for from in [0, 1, (a * b) % word_count, word_count] {
            let first = (from..word_count).find(|&word| words[a][word] != words[b][word]);
            assert_eq!(layout.first_difference(records[a], records[b], from), first, "{}", case());
        }
    }
}

#[test]
fn long_arrays_order_as_their_elements_do() {
    let random = &mut Gen::from_size_and_seed(100, 1);
    let types = [("|u1", "u8"), ("<i2", "i16"), (">i4", "i32be"), ("<f4", "f32"), ("<i8", "i64")];
    for _ in 0..100 {
        let arrays = ["a", "b", "c"].map(|name| {
            let (code, field_type) = types[below(random, types.len())];
            let len = [1, 3, 150 + below(random, 9), 600][below(random, 4)];
            (name, code, field_type.parse::<FieldType>().unwrap(), len)
        });
        let members = arrays.map(|(name, code, _, len)| format!("('{name}', '{code}', ({len},))"));
        let key = [(2, ""), (0, ":desc"), (1, ":nulls-first")];
        let format = FileFormat::new()
            .dtype(format!("[{}]", members.join(", ")))
            .keys(key.map(|(array, suffixes)| format!("{}{suffixes}", arrays[array].0)));

        // Records are all zeros, but for an element or two.
        let mut data = Vec::new();
        let mut models = Vec::new();
        for _ in 0..10 {
            models.push(arrays.map(|(_, _, field_type, len)| {
                let zero = match field_type {
                    FieldType::Unsigned(..) => Value::Unsigned(0),
                    FieldType::Signed(..) => Value::Signed(0),
                    _ => Value::Float(0.0),
                };
                let mut elements = vec![(zero, vec![0; field_type.size()]); len];
                if below(random, 2) == 0 {
                    let place = [below(random, len), len - 1 - below(random, len.min(24))];
                    elements[place[below(random, 2)]] = draw(random, field_type);
                }
                data.extend(elements.iter().flat_map(|(_, bytes)| bytes));
                elements
            }));
        }
        assert_orders(&**format.open(&mut []).unwrap().layout(), &data, &members, |a, b| {
            let orders = key.iter().flat_map(|&(array, suffixes)| {
                let pairs = models[a][array].iter().zip(&models[b][array]);
                pairs.map(move |(x, y)| output_order(&x.0, &y.0, suffixes, false))
            });
            orders.fold(Ordering::Equal, Ordering::then)
        });
    }
}

#[test]
fn every_sign_that_cobol_writes_is_read() {
    let minus_twelve: [&[u8]; _] = [
        b"01K",
        b"}12",
        b"01r",
        b"p12",
        b"-12",
        b"12-",
        b"\xF0\xF1\xD2",
        b"\xD0\xF1\xF2",
        b"\x60\xF1\xF2",
        b"\xF1\xF2\x60",
    ];
    let five: [&[u8]; _] =
        [b"005", b"00E", b"{05", b"+05", b"05+", b"\xC0\xF0\xF5", b"\x4E\xF0\xF5", b"\xF0\xF5\x4E"];
    let word = |key: &str, bytes: &[u8]| {
        let layout = layout(bytes.len(), &[key]).unwrap();
        assert_eq!(layout.validate(bytes, 0), Ok(()));
        layout.key_word(bytes, layout.key_size().div_ceil(8) - 1)
    };
    for (spellings, text) in [(&minus_twelve[..], b"-12"), (&five, b"  5"), (&[b"y12"], b"91K")] {
        let reference = if text == b"91K" { "0:zoned3" } else { "0:dec3" };
        for bytes in spellings {
            assert_eq!(word("0:zoned3", bytes), word(reference, text), "{bytes:?}");
        }
    }
    let nines = "9".repeat(MAX_DIGITS - 1);
    let separate = word("0:zoned39", format!("-{nines}9").as_bytes());
    assert_eq!(separate, word("0:zoned38", format!("{nines}R").as_bytes()));
}

#[test]
fn a_field_without_a_number_is_told_what_would_take_it() {
    let cases: [(&str, &[u8], &str); _] = [
        ("0:dec3", b"   ", ":nulls-first or :nulls-last"),
        ("0:packed2:desc", b"\x40\x40", ":nulls-first or :nulls-last"),
        ("0:num4", b" nan", ":nulls-first or :nulls-last"),
        ("0:dec3:nulls-last", b"1.5", "num3"),
        ("0:num4", b"1,25", "no commas"),
        ("0:num7", b"1e10000", "beyond 9999"),
        ("0:packed20", &[0x1C; 20], "at most 38 digits"),
        ("0:zoned39", &[b'1'; 39], "separate sign"),
    ];
    for (key, bytes, phrase) in cases {
        let verdict = layout(bytes.len(), &[key]).unwrap().validate(bytes, 0);
        assert_says(&verdict.unwrap_err(), &[phrase]);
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
    let zoned: &[&[u8]] = &[
        &[0xF0, 0xF0, 0x91],
        &[0xF0, 0xC0, 0xF1],
        &[0xF0, 0xF0, b'A'],
        b"00S",
        b"-1-",
        b"p1p",
        b"00z",
        b"1-1",
    ];
    let number: &[&[u8]] =
        &[b" . ", b"1..", b"1 2", b"1e ", b"e11", b"1,5", b"1-1", b"-+1", b"1\0 "];
    for (key, good, bad) in [
        ("0:dec3", b"  1", text),
        ("0:packed3", b"\0\0\x0C", packed),
        ("0:zoned3", b"00A", zoned),
        ("0:num3", b"1e1", number),
    ] {
        for bad in bad {
            let verdict = layout(3, &[key]).unwrap().validate(&[good, *bad].concat(), 40);
            assert_says(&verdict.unwrap_err(), &["record 42:", key]);
        }
    }
}

#[test]
fn bad_layouts_say_what_is_wrong() {
    let whole = format!("0:bytes{MAX_RECORD_SIZE}");
    let cases: [(usize, &[&str], &str); _] = [
        (8, &["0:int"], "the types are bytesN, u8"),
        (8, &["0:u20"], "the types are"),
        (8, &["0:bytes"], "N counts bytes"),
        (8, &["0:bytes0"], "has 1 to"),
        (99, &["0:dec39"], "1 to 38 bytes"),
        (99, &["0:packed21"], "1 to 20 bytes"),
        (99, &["0:num65"], "1 to 64 bytes"),
        (8, &["0:bits3-8"], "0 to 7"),
        (8, &["0:bytes2:nulls-last"], "have no nulls"),
        (8, &["0:f32:nulls-last:nulls-first"], "one of nulls-first, nulls-last"),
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
    let odd = Field::new(0, FieldType::Signed(17, ByteOrder::Big));
    assert_says(&FieldLayout::new(8, [odd]).unwrap_err(), &["i136be", "1 to 16"]);
}
