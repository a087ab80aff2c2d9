//! Keys, and their order-preserving encoding.
//!
//! A key is never stored. The engine asks for one 64-bit word of its encoding at a time, and
//! [`KeyEncoder`] keeps only the bytes that fall into that word. Once `encode` is inlined for a
//! constant word, what remains is a load and a byte swap.

use std::any::type_name;
use std::cmp::Reverse;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use bytemuck::Pod;

/// A plain-data record with a key.
///
/// Integers, floats and arrays of them are their own keys. For a struct, derive it or write:
///
/// ```
/// # use extsort_core as extsort;
/// # use bytemuck::{Pod, Zeroable};
/// use std::cmp::Reverse;
///
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// #[repr(C)]
/// struct Score { player: u32, points: f32 }
///
/// impl extsort::FixedKey for Score {
///     type Key = (Reverse<f32>, u32);
///     fn key(&self) -> Self::Key {
///         (Reverse(self.points), self.player)
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a plain-data record with a key",
    note = "for a struct of numbers, add `#[derive(FixedKey)]` and mark the key fields with `#[key]`, \
            or use `Sorter::by_key`",
    note = "for a `String`, a `Vec` or a type that has one, use `Sorter::values` or `Sorter::ord`"
)]
pub trait FixedKey: Pod + Send + Sync {
    /// What the records are ordered by.
    type Key: Key;

    /// This record's key. It is called several times a record, so keep it cheap and pure.
    fn key(&self) -> Self::Key;

    /// Encodes the key. Override it only to spare the copy of a very large key.
    #[inline(always)]
    fn encode_key(&self, out: &mut KeyEncoder) {
        self.key().encode(out);
    }

    /// Checks input before it is sorted. See [`Layout::validate`](crate::Layout::validate).
    fn validate(records: &[u8], first: u64) -> Result<(), String> {
        let _ = (records, first);
        Ok(())
    }
}

/// A value that encodes to a fixed number of bytes whose order is the value's order.
///
/// Implemented for integers, floats, `bool`, `char`, arrays, tuples of up to 12, `Option`
/// (`None` first), [`Reverse`], `Duration` and IP addresses. Floats order as in NumPy: `-inf < finite < inf < NaN`, with `-0 == +0` and all
/// NaNs equal. A key of your own encodes other keys, most significant first:
///
/// ```
/// # use extsort_core as extsort;
/// use extsort::{Key, KeyEncoder};
///
/// struct Version { major: u16, minor: u16 }
///
/// impl Key for Version {
///     const SIZE: usize = 4;
///     fn encode(&self, out: &mut KeyEncoder) {
///         (self.major, self.minor).encode(out);
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a sort key",
    note = "keys are integers, floats, `bool`, `char`, and arrays, tuples and `Reverse` of keys; \
            implement `extsort::Key` for a type of your own",
    note = "a key with strings or lists in it is a `KeyPart`, for `Sorter::values`"
)]
pub trait Key: Sized + 'static {
    /// The number of bytes that [`encode`](Key::encode) writes.
    const SIZE: usize;

    /// Whether this crate wrote all of `encode`, so that its size needs no check.
    #[doc(hidden)]
    const IS_BUILT_IN: bool = false;

    /// Its `items` as bytes, if they are bytes.
    #[doc(hidden)]
    #[inline(always)]
    fn as_bytes_in_key(_items: &[Self]) -> Option<&[u8]> {
        None
    }

    /// Writes exactly [`SIZE`](Key::SIZE) bytes. A sort that meets a key of another size fails
    /// with an error that names the type.
    fn encode(&self, out: &mut KeyEncoder);

    /// Encodes the elements of an array, skipping those outside the wanted word.
    #[doc(hidden)]
    #[inline(always)]
    fn encode_slice(items: &[Self], out: &mut KeyEncoder) {
        if !Self::IS_BUILT_IN && out.checks_sizes {
            return items.iter().for_each(|item| out.part(item));
        }
        let end = out.position + (items.len() * Self::SIZE) as isize;
        let skipped = (out.position.min(0).unsigned_abs() / Self::SIZE.max(1)).min(items.len());
        out.position += (skipped * Self::SIZE) as isize;
        for item in &items[skipped..] {
            if out.position >= 8 {
                break;
            }
            item.encode(out);
        }
        out.position = end;
    }
}

/// Receives the encoding of a [`Key`], and keeps one 64-bit word of it.
#[derive(Debug)]
pub struct KeyEncoder {
    /// Where the next byte goes, counted from the first byte of the wanted word.
    position: isize,
    word: u64,
    /// All ones inside an odd number of `Reverse`s.
    invert: u64,
    /// Whether the encoding is only measured. It is a constant once `encode` is inlined.
    checks_sizes: bool,
    /// The first key that was measured and found wrong.
    wrong_size: Option<WrongKeySize>,
}

/// A [`Key`] wrote more or fewer bytes than its `SIZE`, which would misorder records.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a key of type {name} encodes {encoded} bytes, but its `Key::SIZE` is {size}")]
pub struct WrongKeySize {
    name: &'static str,
    encoded: usize,
    size: usize,
}

impl KeyEncoder {
    /// Word `index` of what `encode` writes: bytes `8 * index..` as a big-endian number, padded
    /// with zeros.
    #[inline(always)]
    pub fn word(index: usize, encode: impl FnOnce(&mut Self)) -> u64 {
        let mut out = Self::at(-8 * index as isize);
        encode(&mut out);
        out.word
    }

    /// Checks that `encode` writes a `K`'s size, and each key within it its own. For a key whose
    /// size does not depend on its value, the compiler works out the answer.
    #[doc(hidden)]
    #[inline(always)]
    pub fn check_size<K: Key>(encode: impl FnOnce(&mut Self)) -> Result<(), WrongKeySize> {
        // Starting past the wanted word, the encoder keeps no byte.
        let mut out = Self { checks_sizes: true, ..Self::at(8) };
        out.sized::<K>(encode);
        out.wrong_size.map_or(Ok(()), Err)
    }

    #[inline(always)]
    fn at(position: isize) -> Self {
        Self { position, word: 0, invert: 0, checks_sizes: false, wrong_size: None }
    }

    /// Appends bytes that compare as unsigned numbers, the first one most significant.
    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        let end = self.position + bytes.len() as isize;
        let skipped = self.position.min(0).unsigned_abs().min(bytes.len());
        self.position += skipped as isize;
        let rest = &bytes[skipped..];
        match rest.first_chunk() {
            Some(eight) => self.put(u64::from_be_bytes(*eight), 8),
            None if rest.is_empty() => {}
            None => self.put(rest.iter().fold(0, |n, &b| n << 8 | u64::from(b)), rest.len()),
        }
        self.position = end;
    }

    /// Appends a key that is part of a larger one.
    #[inline(always)]
    fn part<K: Key>(&mut self, key: &K) {
        if K::IS_BUILT_IN { key.encode(self) } else { self.sized::<K>(|out| key.encode(out)) }
    }

    /// Runs `encode`, which must write a `K`.
    #[inline(always)]
    fn sized<K: Key>(&mut self, encode: impl FnOnce(&mut Self)) {
        let start = self.position;
        encode(self);
        let encoded = self.position.wrapping_sub(start) as usize;
        if self.checks_sizes && encoded != K::SIZE && self.wrong_size.is_none() {
            self.wrong_size = Some(WrongKeySize { name: type_name::<K>(), encoded, size: K::SIZE });
        }
    }

    /// Appends the low `size` bytes of `value`, where `size` is 1 to 8.
    #[inline(always)]
    fn put(&mut self, value: u64, size: usize) {
        let top = (value ^ self.invert) << (64 - 8 * size);
        match self.position {
            0..8 => self.word |= top >> (8 * self.position),
            -7..0 => self.word |= top << (8 * -self.position),
            _ => {}
        }
        self.position += size as isize;
    }
}

macro_rules! key {
    ($($type:ty => |$value:ident, $out:ident| $encode:expr;)*) => {$(
        impl Key for $type {
            const SIZE: usize = size_of::<$type>();
            const IS_BUILT_IN: bool = true;
            #[inline(always)]
            fn encode(&self, $out: &mut KeyEncoder) {
                let $value = *self;
                $encode
            }
        }
    )*};
}

/// The unsigned integer that orders as the float does.
macro_rules! float_rank {
    ($x:ident: $bits:ty) => {{
        const SIGN: $bits = 1 << (<$bits>::BITS - 1);
        // Adding zero turns -0 into +0.
        let bits = ($x + 0.0).to_bits();
        let flip = if bits & SIGN == 0 { SIGN } else { <$bits>::MAX };
        if $x.is_nan() { <$bits>::MAX } else { bits ^ flip }
    }};
}

key! {
    u16 => |n, out| out.put(n.into(), 2);
    u32 => |n, out| out.put(n.into(), 4);
    u64 => |n, out| out.put(n, 8);
    u128 => |n, out| ((n >> 64) as u64, n as u64).encode(out);
    usize => |n, out| out.put(n as u64, Self::SIZE);
    i8 => |n, out| (n ^ Self::MIN).cast_unsigned().encode(out);
    i16 => |n, out| (n ^ Self::MIN).cast_unsigned().encode(out);
    i32 => |n, out| (n ^ Self::MIN).cast_unsigned().encode(out);
    i64 => |n, out| (n ^ Self::MIN).cast_unsigned().encode(out);
    i128 => |n, out| (n ^ Self::MIN).cast_unsigned().encode(out);
    isize => |n, out| (n ^ Self::MIN).cast_unsigned().encode(out);
    f32 => |x, out| float_rank!(x: u32).encode(out);
    f64 => |x, out| float_rank!(x: u64).encode(out);
    bool => |b, out| out.put(b.into(), 1);
    char => |c, out| out.put(c.into(), 4);
}

impl Key for u8 {
    const SIZE: usize = 1;
    const IS_BUILT_IN: bool = true;
    #[inline(always)]
    fn encode(&self, out: &mut KeyEncoder) {
        out.put((*self).into(), 1);
    }
    #[inline(always)]
    fn encode_slice(items: &[u8], out: &mut KeyEncoder) {
        out.bytes(items);
    }
    #[inline(always)]
    fn as_bytes_in_key(items: &[u8]) -> Option<&[u8]> {
        Some(items)
    }
}

/// Types that order as another key does.
macro_rules! converted_keys {
    ($($type:ty as $key:ty => |$value:ident| $convert:expr;)*) => {$(
        impl Key for $type {
            const SIZE: usize = <$key>::SIZE;
            const IS_BUILT_IN: bool = true;
            #[inline(always)]
            fn encode(&self, out: &mut KeyEncoder) {
                let $value = *self;
                <$key>::encode(&$convert, out);
            }
        }
    )*};
}

converted_keys! {
    Duration as (u64, u32) => |time| (time.as_secs(), time.subsec_nanos());
    Ipv4Addr as u32 => |address| address.to_bits();
    Ipv6Addr as u128 => |address| address.to_bits();
    IpAddr as (bool, u128) => |address| match address {
        IpAddr::V4(address) => (false, address.to_bits().into()),
        IpAddr::V6(address) => (true, address.to_bits()),
    };
}

impl<K: Key, const N: usize> Key for [K; N] {
    const SIZE: usize = K::SIZE * N;
    const IS_BUILT_IN: bool = K::IS_BUILT_IN;
    #[inline(always)]
    fn encode(&self, out: &mut KeyEncoder) {
        K::encode_slice(self, out);
    }
}

impl<K: Key> Key for Reverse<K> {
    const SIZE: usize = K::SIZE;
    const IS_BUILT_IN: bool = K::IS_BUILT_IN;
    #[inline(always)]
    fn encode(&self, out: &mut KeyEncoder) {
        out.invert = !out.invert;
        out.part(&self.0);
        out.invert = !out.invert;
    }
}

impl<K: Key> Key for Option<K> {
    const SIZE: usize = 1 + K::SIZE;
    const IS_BUILT_IN: bool = K::IS_BUILT_IN;
    #[inline(always)]
    fn encode(&self, out: &mut KeyEncoder) {
        self.is_some().encode(out);
        match self {
            Some(key) => out.part(key),
            None => out.position += K::SIZE as isize,
        }
    }
}

macro_rules! tuple_keys {
    () => {};
    ($head:ident $($tail:ident)*) => {
        impl<$head: Key, $($tail: Key),*> Key for ($head, $($tail),*) {
            const SIZE: usize = $head::SIZE $(+ $tail::SIZE)*;
            const IS_BUILT_IN: bool = $head::IS_BUILT_IN $(&& $tail::IS_BUILT_IN)*;
            #[inline(always)]
            #[allow(non_snake_case)]
            fn encode(&self, out: &mut KeyEncoder) {
                let ($head, $($tail),*) = self;
                out.part($head);
                $(out.part($tail);)*
            }
        }
        tuple_keys!($($tail)*);
    };
}
tuple_keys!(A B C D E F G H I J K L);

macro_rules! own_keys {
    ($($type:ty)*) => {$(
        impl FixedKey for $type {
            type Key = Self;
            #[inline(always)]
            fn key(&self) -> Self {
                *self
            }
        }
    )*};
}
own_keys!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

impl<T: Key + Pod + Send + Sync, const N: usize> FixedKey for [T; N] {
    type Key = Self;
    #[inline(always)]
    fn key(&self) -> Self {
        *self
    }
    #[inline(always)]
    fn encode_key(&self, out: &mut KeyEncoder) {
        self.encode(out);
    }
}

#[cfg(test)]
mod tests {
    use quickcheck::{Gen, QuickCheck};

    use super::*;

    fn words<K: Key>(key: &K) -> Vec<u64> {
        (0..K::SIZE.div_ceil(8)).map(|i| KeyEncoder::word(i, |out| key.encode(out))).collect()
    }

    #[test]
    fn words_order_as_the_values_do() {
        type Fields = (bool, i8, u16, i128, i32, u64);
        fn agree(a: Fields, b: Fields, shared: u8) -> bool {
            let key = |f: Fields, shared: u8| {
                let pick = |bit: u8| if shared >> bit & 1 == 1 { a } else { f };
                let bytes: [u8; 11] = std::array::from_fn(|i| (pick(4).3 >> (8 * i)) as u8);
                let nested = Reverse((pick(2).2, Reverse([pick(3).4, f.4, 7])));
                (pick(0).0, pick(1).1, nested, bytes, pick(5).3, f.5)
            };
            let (x, y) = (key(a, 0), key(b, shared));
            words(&x).cmp(&words(&y)) == x.cmp(&y)
        }
        QuickCheck::new()
            .rng(Gen::from_size_and_seed(100, 1))
            .tests(5000)
            .quickcheck(agree as fn(Fields, Fields, u8) -> bool);
    }

    #[test]
    fn none_is_the_smallest_option() {
        let ascending = [(None, 0), (None, 1u8), (Some(i64::MIN), 0), (Some(0), 0), (Some(0), 1)];
        assert!(ascending.is_sorted_by(|a, b| words(a) < words(b)));
        assert!(ascending.map(Reverse).is_sorted_by(|a, b| words(a) > words(b)));
    }

    #[test]
    fn a_key_of_another_size_is_caught_wherever_it_is() {
        #[derive(Clone, Copy)]
        struct Writes(usize);
        impl Key for Writes {
            const SIZE: usize = 2;
            fn encode(&self, out: &mut KeyEncoder) {
                out.bytes(&[7; 3][..self.0]);
            }
        }
        fn encoded<K: Key>(key: K) -> Option<usize> {
            KeyEncoder::check_size::<K>(|out| key.encode(out)).err().map(|wrong| wrong.encoded)
        }
        assert_eq!(encoded((Some(Writes(2)), Reverse([Writes(2); 9]), None::<Writes>)), None);
        assert_eq!(encoded(Writes(3)), Some(3));
        assert_eq!(encoded(Some(Reverse(Writes(0)))), Some(0));
        assert_eq!(encoded((Writes(1), Writes(3))), Some(1));
        assert_eq!(encoded([2, 2, 2, 2, 2, 2, 1].map(Writes)), Some(1));
    }

    #[test]
    fn floats_order_as_in_numpy() {
        let ascending = [f64::NEG_INFINITY, -1.5, -1e-40, 0.0, 1e-40, 2.0, f64::INFINITY, f64::NAN];
        assert!(ascending.is_sorted_by(|a, b| words(a) < words(b)));
        assert!(ascending.map(|x| x as f32).is_sorted_by(|a, b| words(a) < words(b)));
        assert_eq!(words(&-0.0f64), words(&0.0f64));
        assert_eq!(words(&-f32::NAN), words(&f32::from_bits(0x7FC0_1234)));
    }
}
