use super::*;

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
