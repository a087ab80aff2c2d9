//! Serde values in slots.

use std::cmp::Reverse;

use extsort_core::{Error, Layout};
use extsort_formats::Slot;
use quickcheck::{Gen, QuickCheck};

use crate::assert_says;

#[test]
fn slots_order_as_keys_do_and_give_the_value_back() {
    type Value = (bool, i64, Option<String>, u16);
    fn holds(a: Value, b: Value) -> bool {
        let slot = Slot::new(64, |value: &Value| (value.0, Reverse(value.1), value.3)).unwrap();
        let encode = |value: &Value, fill: u8| {
            let mut record = vec![fill; slot.record_size()];
            slot.encode(value, &mut record).unwrap();
            record
        };
        let (x, y) = (encode(&a, 0), encode(&b, 0));
        slot.compare(&x, &y) == slot.key(&a).cmp(&slot.key(&b))
            && encode(&a, 0xFF) == x
            && slot.decode(&x).unwrap() == a
    }
    let mut check = QuickCheck::new().rng(Gen::from_size_and_seed(8, 1)).tests(2000);
    check.quickcheck(holds as fn(Value, Value) -> bool);
}

#[test]
fn a_value_that_does_not_fit_is_an_overflow_with_both_sizes() {
    let slot = Slot::new(6, |text: &String| text.len() as u8).unwrap();
    assert!(slot.encode(&"exact".into(), &mut [0; 7]).is_ok());
    let error = slot.encode(&"too long".into(), &mut [0; 7]).unwrap_err();
    assert!(matches!(error, Error::Overflow { .. }));
    assert_says(&error, &["9 bytes", "slot of 6"]);
    assert!(slot.decode(&[0xFF; 7]).is_err());
    assert!(Slot::new(usize::MAX, |byte: &u8| *byte).is_err());
}
