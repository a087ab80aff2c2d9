use quickcheck::Gen;

use super::*;
use crate::field::binary::{from_half, to_half};

/// The total of a group of records that are nothing but the field.
fn total<R: AsRef<[u8]>>(field_type: &str, group: &[R]) -> Result<Vec<u8>> {
    let mut sum = Sums::default();
    sum.push("amount", &[Field::new(0, field_type.parse()?)])?;
    assert!(!sum.is_associative());
    let mut accumulator = sum.accumulator();
    // Twice, because a group must leave nothing behind for the next.
    let [once, again] = [(); 2].map(|()| -> Result<_> {
        let mut first = group[0].as_ref().to_vec();
        group[1..].iter().try_for_each(|next| accumulator.add(&mut first, next.as_ref()))?;
        accumulator.finish(&mut first)?;
        Ok(first)
    });
    assert_eq!(once.as_ref().ok(), again.as_ref().ok());
    once
}

fn overflows<R: AsRef<[u8]>>(field_type: &str, group: &[R]) -> bool {
    matches!(total(field_type, group), Err(Error::Overflow { .. }))
}

#[test]
fn only_the_final_integer_must_fit() {
    macro_rules! check {
        ($($type:ident)*) => {$({
            let (min, max) = ($type::MIN, $type::MAX);
            let (little, big) = (stringify!($type), concat!(stringify!($type), "be"));
            assert_eq!(total(little, &[max - 1, 1].map($type::to_le_bytes)).unwrap(), max.to_le_bytes());
            assert_eq!(total(big, &[min + 1, 2].map($type::to_be_bytes)).unwrap(), (min + 3).to_be_bytes());
            assert!(overflows(big, &[max, 1].map($type::to_be_bytes)));
            if min != 0 {
                let detour = [max, max, min, min, 2, min].map($type::to_le_bytes);
                assert_eq!(total(little, &detour).unwrap(), min.to_le_bytes());
                assert!(overflows(little, &[min, !0].map($type::to_le_bytes)));
                assert!(overflows(little, &[min, min].map($type::to_le_bytes)));
            }
        })*};
    }
    check!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);
}

#[test]
fn floats_keep_what_their_own_width_would_lose() {
    let single = |group: &[f32]| {
        total("f32be", &group.iter().map(|x| x.to_be_bytes()).collect::<Vec<_>>())
            .map(|bytes| f32::from_be_bytes(bytes.try_into().unwrap()))
    };
    assert_eq!(single(&[16_777_216.0, 1.0, 1.0]).unwrap(), 16_777_218.0);
    assert_eq!(single(&[f32::MAX, f32::MAX, f32::MIN]).unwrap(), f32::MAX);
    assert_eq!(single(&[1.0, f32::NEG_INFINITY]).unwrap(), f32::NEG_INFINITY);
    assert!(single(&[f32::INFINITY, f32::NEG_INFINITY]).unwrap().is_nan());
    assert!(single(&[f32::MAX, f32::MAX]).is_err());
    assert_eq!(
        total("f64", &[1.0, 1e99, -1e99].map(f64::to_le_bytes)).unwrap(),
        1f64.to_le_bytes()
    );
    assert!(overflows("f64", &[f64::MAX; 2].map(f64::to_le_bytes)));
    assert_eq!(total("f16be", &[[0x68, 0], [0x3C, 0], [0x3C, 0]]).unwrap(), [0x68, 1]);
    assert!(overflows("f16be", &[[0x7B, 0xFF]; 2]));
}

#[test]
fn every_half_survives_the_round_trip() {
    for bits in (0..=0x7C00).chain(0x8001..=0xFC00) {
        assert_eq!(to_half(from_half(bits)), bits);
    }
    assert_eq!([0x3C00, 0x7BFF, 0xC000].map(from_half), [1.0, 65504.0, -2.0]);
    assert_eq!([2049.0, 2051.0, 65520.0].map(to_half), [0x6800, 0x6802, 0x7C00]);
}

#[test]
fn a_decimal_total_keeps_the_style_of_the_first_record() {
    const NINES: [u8; 20] = packed_nines(0x9C);
    const MINUS_NINES: [u8; 20] = packed_nines(0x9D);
    const fn packed_nines(last: u8) -> [u8; 20] {
        let mut bytes = [0x99; 20];
        bytes[0] = 0x09;
        bytes[19] = last;
        bytes
    }
    type Group<'a> = &'a [&'a [u8]];
    let groups: [(&str, Group, &[u8]); _] = [
        ("dec4", &[b"  12", b"0030"], b"  42"),
        ("dec4", &[b"0012", b" -30"], b"-018"),
        ("dec4", &[b"12  ", b"  90"], b"102 "),
        ("dec4", &[b"012+", b"030-"], b"018-"),
        ("dec4", &[b"+012", b"   1"], b"+013"),
        ("dec4", &[b"+999", b"   1"], b"1000"),
        ("dec4", &[b"9999", b"9999", b"-999", b"-999", b"-999"], b""),
        ("dec2", &[b"-9", b"-1"], b""),
        ("packed2", &[&[0x01, 0x2F], &[0x09, 0x0A]], &[0x10, 0x2F]),
        ("packed2", &[&[0x01, 0x2C], &[0x09, 0x0B]], &[0x07, 0x8D]),
        ("packed2", &[&[0x99, 0x9C], &[0x99, 0x9C], &[0x99, 0x9D]], &[0x99, 0x9C]),
        ("packed1", &[&[0x9C], &[0x1C]], b""),
        ("zoned2", &[&[0xF1, 0xD2], &[0xF3, 0xF0]], &[0xF1, 0xC8]),
        ("zoned3", &[b"012", b"03}"], b"01Q"),
        ("zoned3", &[b"01B", b"008"], b"02{"),
        ("zoned4", &[b"0005", b"001r"], b"000w"),
        ("zoned4", &[b"001r", b"0015"], b"0003"),
        ("zoned3", &[b"005", b"p12"], b"p07"),
        ("zoned3", &[b"{05", b"J00"], b"}95"),
        ("zoned3", &[b"\x4E\xF0\xF5", b"\x60\xF1\xF2"], b"\x60\xF0\xF7"),
        ("zoned3", &[b"12-", b"20+"], b"08+"),
        ("zoned3", &[b"+99", b"+01"], b""),
        ("i24be", &[&[0x7F, 0xFF, 0xFF], &[0x80, 0, 0]], &[0xFF; 3]),
        ("i24be", &[&[0x7F, 0xFF, 0xFF], &[0, 0, 1]], b""),
        ("packed20", &[&NINES, &NINES, &MINUS_NINES], &NINES),
        ("packed20", &[&NINES, &NINES], b""),
        ("num6", &[b" 12.50", b" -3.25", b"  7.00"], b" 16.25"),
        ("num4", &[b" 0.1", b" 0.2"], b" 0.3"),
        ("num6", &[b"1.5   ", b"2.125 ", b".375  "], b"4.000 "),
        ("num6", &[b"001.50", b" -3.00"], b"-01.50"),
        ("num5", &[b"99.50", b" 0.50"], b"100.0"),
        ("num4", &[b"-.25", b"-.50"], b"-.75"),
        ("num5", &[b" 1.25", b"-1.25"], b" 0.00"),
        ("num4", &[b"  12", b" 1e2"], b" 112"),
        ("num10", &[b" 1.500D+03", b" 2.500D+02"], b" 1.750D+03"),
        ("num6", &[b" 1e300", b" 2e300"], b" 3e300"),
        ("num5", &[b"99.99", b" 0.02"], b""),
        ("num5", &[b"99999", b"    1"], b""),
        ("num6", &[b" 1e300", b"     1"], b""),
    ];
    for (field_type, group, expected) in groups {
        match expected {
            b"" => assert!(overflows(field_type, group), "{group:?}"),
            _ => assert_eq!(total(field_type, group).unwrap(), expected, "{group:?}"),
        }
    }
    let message = total("dec2", &[b"99", b"99"]).unwrap_err().to_string();
    assert!(message.contains("\"amount\" for one key, 198, does not fit dec2"), "{message}");
}

/// Folds a group of records once, as the engine does at the end.
fn fold(sums: &Sums, group: &[Vec<u8>]) -> Result<Vec<u8>, String> {
    let mut accumulator = sums.accumulator();
    let mut first = group[0].clone();
    for next in &group[1..] {
        accumulator.add(&mut first, next).unwrap();
    }
    accumulator.finish(&mut first).map(|()| first).map_err(|error| error.to_string())
}

fn sums(specs: &[&str], keeps_last: bool) -> Sums {
    let mut sums = Sums::default();
    sums.keep_last(keeps_last);
    specs.iter().for_each(|spec| sums.push(spec, &[spec.parse().unwrap()]).unwrap());
    sums
}

#[test]
fn the_last_record_can_be_the_one_that_is_kept() {
    let group = [b"001a".to_vec(), b"  2b".to_vec(), b"3  c".to_vec()];
    assert_eq!(fold(&sums(&["0:dec3"], true), &group).unwrap(), b"6  c");
    assert_eq!(fold(&sums(&["0:dec3"], false), &group).unwrap(), b"006a");
}

#[test]
fn subtotals_change_neither_the_result_nor_the_error() {
    let spellings: [(&str, &[&[u8]]); _] = [
        ("i24be", &[b"\0\0\x01", b"\x7F\xFF\xFF", b"\x80\0\0", b"\xFF\xFF\xFF", b"\x30\0\0"]),
        ("dec3", &[b"  1", b"099", b"-50", b"9  ", b"+98", b" 7-", b"900", b"-01", b"2+ "]),
        ("packed3", &[b"\0\0\x1F", b"\x60\0\x0C", b"\x50\0\x0D", b"\0\0\x2B", b"\0\0\x3A"]),
        ("zoned3", &[b"005", b"01K", b"60{", b"01r", b"-30", b"p40", b"\xF0\xF0\xF1", b"12+"]),
    ];
    let random = &mut Gen::from_size_and_seed(10, 1);
    for (field_type, spellings) in spellings {
        let mut subtotals = 0;
        for round in 0..2000 {
            let sums = sums(&[&format!("0:{field_type}"), "3:i8"], round % 2 == 0);
            let record = |number: u8| {
                let small = *random.choose(&[1, 2, 100, 156, 255]).unwrap();
                [*random.choose(spellings).unwrap(), &[small, number]].concat()
            };
            let mut group: Vec<_> = (0..2 + (round % 5) as u8).map(record).collect();
            let expected = fold(&sums, &group);
            while group.len() > 1 && *random.choose(&[true, true, true, false]).unwrap() {
                let place = *random.choose(&Vec::from_iter(1..group.len())).unwrap();
                let next = group[place].clone();
                if sums.partial().unwrap().try_add(&mut group[place - 1], &next) {
                    group.remove(place);
                    subtotals += 1;
                }
                assert_eq!(fold(&sums, &group), expected, "{group:?}");
            }
        }
        assert!(subtotals > 500, "{field_type} has only {subtotals} subtotals");
    }
    assert!(sums(&["0:i8", "1:f32"], false).partial().is_none());
}

#[test]
fn a_total_is_never_the_null_value() {
    let mut field: Field = "0:i8".parse().unwrap();
    field.coding.null = Some(crate::field::NullValue::Signed(7));
    let mut sums = Sums::default();
    sums.push("count", &[field]).unwrap();
    assert!(!sums.try_add(&mut [3], &[4]));
    assert!(fold(&sums, &[vec![3], vec![4]]).unwrap_err().contains("null value"));
    assert_eq!(fold(&sums, &[vec![3], vec![4], vec![1]]).unwrap(), [8]);
}
