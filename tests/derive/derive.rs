//! `#[derive(FixedKey)]`: the order it gives, and the mistakes it reports.

mod key_part;
mod message_pack;

use std::cmp::{Ordering, Reverse};

use bytemuck::{Pod, Zeroable};
use extsort::{FixedKey, Key, KeyEncoder};
use quickcheck::{Arbitrary, Gen};

fn words<T: FixedKey>(encode: impl Fn(&mut KeyEncoder)) -> Vec<u64> {
    (0..T::Key::SIZE.div_ceil(8)).map(|index| KeyEncoder::word(index, &encode)).collect()
}

/// Compares pairs of records that differ in a few bytes, so that every field gets to decide.
fn assert_orders_as<T: FixedKey, M: Ord>(model: impl Fn(T) -> M) {
    let mut random = Gen::from_size_and_seed(256, 1);
    let encoded = |record: T| {
        let direct = words::<T>(|out| record.encode_key(out));
        assert_eq!(direct, words::<T>(|out| record.key().encode(out)));
        direct
    };
    let mut seen = Vec::new();
    for _ in 0..2000 {
        let mut a = T::zeroed();
        bytemuck::bytes_of_mut(&mut a).fill_with(|| u8::arbitrary(&mut random));
        let mut b = a;
        for _ in 0..u8::arbitrary(&mut random) % 4 {
            let at = usize::from(u16::arbitrary(&mut random)) % size_of::<T>();
            bytemuck::bytes_of_mut(&mut b)[at] = u8::arbitrary(&mut random);
        }
        let expected = model(a).cmp(&model(b));
        assert_eq!(encoded(a).cmp(&encoded(b)), expected);
        seen.push(expected);
    }
    assert!([Ordering::Less, Ordering::Equal, Ordering::Greater].iter().all(|o| seen.contains(o)));
}

#[test]
fn fields_sort_as_declared() {
    #[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
    #[repr(C)]
    struct Trade {
        #[key]
        symbol: [u8; 8],
        price: f64,
        #[key(desc)]
        time: i64,
    }
    assert_orders_as(|t: Trade| (t.symbol, Reverse(t.time)));
    let trade = Trade { symbol: *b"ACME    ", price: 1.5, time: 7 };
    assert_eq!(trade.key(), (*b"ACME    ", Reverse(7)));
}

#[test]
fn order_overrides_the_declaration() {
    #[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
    #[repr(C)]
    struct Edge {
        #[key(order = 10)]
        from: u32,
        #[key(desc, order = 2)]
        to: u32,
        #[key(order = 0)]
        r#type: i32,
    }
    assert_orders_as(|e: Edge| (e.r#type, Reverse(e.to), e.from));
}

#[test]
fn a_single_field_is_the_key_itself() {
    #[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
    #[repr(C)]
    struct Pair(u16, #[key] i16);
    assert_orders_as(|p: Pair| p.1);
    assert_eq!(Pair(1, -2).key(), -2);
}

#[test]
fn packed_fields_are_copied() {
    #[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
    #[repr(C, packed)]
    struct Packed(u8, #[key] u64, #[key(desc)] [i16; 3]);
    assert_orders_as(|p: Packed| (p.1, Reverse(p.2)));
}

#[test]
fn generic_structs_need_no_bounds() {
    #[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
    #[repr(C, packed)]
    struct Entry<K, V = u8>(#[key(desc)] K, V);
    assert_orders_as(|e: Entry<i32>| Reverse(e.0));

    #[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
    #[repr(transparent)]
    struct Name<T, const N: usize>(#[key] [T; N])
    where
        T: Default;
    assert_orders_as(|name: Name<u8, 21>| name.0);
}

#[test]
fn a_field_may_be_a_key_of_the_users() {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(transparent)]
    struct BigEndian(u32);
    impl Key for BigEndian {
        const SIZE: usize = 4;
        fn encode(&self, out: &mut KeyEncoder) {
            u32::from_be(self.0).encode(out);
        }
    }
    #[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
    #[repr(C)]
    struct Packet(#[key(desc)] BigEndian, #[key] u32);
    assert_orders_as(|p: Packet| (Reverse(u32::from_be(p.0.0)), p.1));
}

#[test]
fn there_may_be_more_fields_than_a_tuple_holds() {
    macro_rules! check {
        ($($field:ident)*) => {{
            #[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
            #[repr(C)]
            struct Wide { $(#[key] $field: i8,)* #[key(desc)] last: u8 }
            assert_orders_as(|w: Wide| ([$(w.$field),*], Reverse(w.last)));
        }};
    }
    check!(a b c d e f g h i j k);
    check!(a b c d e f g h i j k l);
    check!(a b c d e f g h i j k l m n o p q r s t u v w x y z);
}

#[test]
fn bytemuck_may_have_another_path() {
    use bytemuck as renamed;
    #[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
    #[bytemuck(crate = "renamed")]
    #[repr(C)]
    struct Id(#[key] u64);
    assert_orders_as(|id: Id| id.0);
}

#[test]
fn mistakes_are_explained() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}
