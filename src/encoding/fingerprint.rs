//! Hashes what a value shows to a serializer: all of it, or only its shape.
//!
//! The elements of a list or a map count in any order, since a `HashMap` that is read back has
//! another.

use std::cell::Cell;
use std::fmt::Display;

use postcard::{Error, Result};
use serde::Serialize;
use serde::ser::{self, Serializer};

/// What has been seen of a value, or of a part of one.
#[derive(Clone, Copy)]
pub struct Fingerprint {
    pub hash: u64,
    /// A bit for each place with a number that is not zero, or a string that is not empty. The
    /// elements of a list share their places, and so do places that lie 32 apart.
    pub nonzero: u32,
    /// The number of places.
    places: u32,
}

impl Fingerprint {
    /// That of something with no number or string in it.
    #[inline(always)]
    fn empty(hash: u64) -> Self {
        Self { hash, nonzero: 0, places: 0 }
    }

    /// That of one number or string.
    #[inline(always)]
    fn single(hash: u64, is_zero: bool) -> Self {
        Self { hash, nonzero: (!is_zero).into(), places: 1 }
    }

    /// That of this part, followed by `next`.
    #[inline(always)]
    fn then(self, next: Self) -> Self {
        Self {
            hash: mix(self.hash, next.hash),
            nonzero: self.nonzero | next.nonzero.rotate_left(self.places),
            places: self.places.wrapping_add(next.places),
        }
    }
}

/// A fingerprint whose hash is that of the value's types, variants and fields, whatever its numbers,
/// strings and lengths.
#[inline(always)]
pub fn of_shape(value: &impl Serialize) -> Result<Fingerprint> {
    value.serialize(Fingerprinter::<false> { skipped: &Cell::new(None) })
}

/// The hash of a whole value, and the first field that `skip_serializing_if` left out of it.
pub fn of_value(value: &impl Serialize) -> Result<(u64, Option<&'static str>)> {
    let skipped = Cell::new(None);
    Ok((value.serialize(Fingerprinter::<true> { skipped: &skipped })?.hash, skipped.get()))
}

/// What is hashed along with the contents.
#[derive(Clone, Copy)]
enum Kind {
    Scalar = 1,
    Bytes,
    None,
    Some,
    Unit,
    Variant,
    List,
    Map,
    Fields,
    Skipped,
}

/// The hash of a sequence, from that of its start and one more number.
#[inline(always)]
fn mix(hash: u64, next: u64) -> u64 {
    scramble(scramble(hash) ^ next)
}

/// Spreads each bit over the others. Zero stays zero.
#[inline(always)]
pub fn scramble(bits: u64) -> u64 {
    /// 2^64 over the golden ratio: odd, and with no pattern in its bits.
    const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
    let product = bits.wrapping_mul(MULTIPLIER);
    product ^ product >> 32
}

#[derive(Clone, Copy)]
struct Fingerprinter<'a, const CONTENTS: bool> {
    skipped: &'a Cell<Option<&'static str>>,
}

impl<'a, const CONTENTS: bool> Fingerprinter<'a, CONTENTS> {
    #[inline(always)]
    fn scalar(self, type_name: &'static str, bits: u128) -> Result<Fingerprint> {
        let shape = named(Kind::Scalar, type_name);
        let hash = if CONTENTS { mix(mix(shape, bits as u64), (bits >> 64) as u64) } else { shape };
        Ok(Fingerprint::single(hash, bits == 0))
    }

    #[inline(always)]
    fn compound(self, hash: u64) -> Result<Compound<'a, CONTENTS>> {
        let (so_far, key) = (Fingerprint::empty(hash), Fingerprint::empty(0));
        Ok(Compound { fingerprinter: self, so_far, last_element: 0, key })
    }
}

/// Names are constants, so the compiler works this out.
#[inline(always)]
fn named(kind: Kind, name: &'static str) -> u64 {
    hash_bytes(kind, name.as_bytes())
}

#[inline(always)]
fn hash_bytes(kind: Kind, bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let start = mix(kind as u64, bytes.len() as u64);
    let hash = words.iter().fold(start, |hash, word| mix(hash, u64::from_le_bytes(*word)));
    mix(hash, rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)))
}

#[inline(always)]
fn variant(name: &'static str, index: u32) -> u64 {
    mix(named(Kind::Variant, name), index.into())
}

macro_rules! scalars {
    ($($method:ident: $type:ty => $bits:expr;)*) => {$(
        #[inline(always)]
        fn $method(self, value: $type) -> Result<Fingerprint> {
            self.scalar(stringify!($type), $bits(value).into())
        }
    )*};
}

impl<'a, const CONTENTS: bool> Serializer for Fingerprinter<'a, CONTENTS> {
    type Ok = Fingerprint;
    type Error = Error;
    type SerializeSeq = Compound<'a, CONTENTS>;
    type SerializeTuple = Compound<'a, CONTENTS>;
    type SerializeTupleStruct = Compound<'a, CONTENTS>;
    type SerializeTupleVariant = Compound<'a, CONTENTS>;
    type SerializeMap = Compound<'a, CONTENTS>;
    type SerializeStruct = Compound<'a, CONTENTS>;
    type SerializeStructVariant = Compound<'a, CONTENTS>;

    /// As postcard answers, so that a type shows the same form to both.
    #[inline(always)]
    fn is_human_readable(&self) -> bool {
        false
    }

    scalars! {
        serialize_bool: bool => u128::from;
        serialize_char: char => u128::from;
        serialize_u8: u8 => u128::from;
        serialize_u16: u16 => u128::from;
        serialize_u32: u32 => u128::from;
        serialize_u64: u64 => u128::from;
        serialize_u128: u128 => u128::from;
        serialize_i8: i8 => i8::cast_unsigned;
        serialize_i16: i16 => i16::cast_unsigned;
        serialize_i32: i32 => i32::cast_unsigned;
        serialize_i64: i64 => i64::cast_unsigned;
        serialize_i128: i128 => i128::cast_unsigned;
        serialize_f32: f32 => f32::to_bits;
        serialize_f64: f64 => f64::to_bits;
    }

    #[inline(always)]
    fn serialize_bytes(self, bytes: &[u8]) -> Result<Fingerprint> {
        let hash = hash_bytes(Kind::Bytes, if CONTENTS { bytes } else { &[] });
        Ok(Fingerprint::single(hash, bytes.is_empty()))
    }
    #[inline(always)]
    fn serialize_str(self, text: &str) -> Result<Fingerprint> {
        self.serialize_bytes(text.as_bytes())
    }
    #[inline(always)]
    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<Fingerprint> {
        // A shape is not worth formatting the text, which is taken not to be empty.
        if CONTENTS { self.serialize_str(&value.to_string()) } else { self.serialize_str("text") }
    }
    #[inline(always)]
    fn serialize_none(self) -> Result<Fingerprint> {
        Ok(Fingerprint::empty(named(Kind::None, "")))
    }
    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Fingerprint> {
        Ok(Fingerprint::empty(Kind::Some as u64).then(value.serialize(self)?))
    }
    #[inline(always)]
    fn serialize_unit(self) -> Result<Fingerprint> {
        self.serialize_unit_struct("")
    }
    #[inline(always)]
    fn serialize_unit_struct(self, name: &'static str) -> Result<Fingerprint> {
        Ok(Fingerprint::empty(named(Kind::Unit, name)))
    }
    #[inline(always)]
    fn serialize_unit_variant(
        self,
        name: &'static str,
        index: u32,
        _: &str,
    ) -> Result<Fingerprint> {
        Ok(Fingerprint::empty(variant(name, index)))
    }
    #[inline(always)]
    fn serialize_newtype_struct<T>(self, name: &'static str, value: &T) -> Result<Fingerprint>
    where
        T: Serialize + ?Sized,
    {
        Ok(Fingerprint::empty(named(Kind::Fields, name)).then(value.serialize(self)?))
    }
    #[inline(always)]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        index: u32,
        _: &str,
        value: &T,
    ) -> Result<Fingerprint> {
        Ok(Fingerprint::empty(variant(name, index)).then(value.serialize(self)?))
    }
    #[inline(always)]
    fn serialize_seq(self, _: Option<usize>) -> Result<Self::SerializeSeq> {
        self.compound(named(Kind::List, ""))
    }
    #[inline(always)]
    fn serialize_map(self, _: Option<usize>) -> Result<Self::SerializeMap> {
        self.compound(named(Kind::Map, ""))
    }
    #[inline(always)]
    fn serialize_tuple(self, len: usize) -> Result<Self::SerializeTuple> {
        self.compound(mix(Kind::Fields as u64, len as u64))
    }
    #[inline(always)]
    fn serialize_tuple_struct(self, name: &'static str, _: usize) -> Result<Self::SerializeTuple> {
        self.compound(named(Kind::Fields, name))
    }
    #[inline(always)]
    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Self::SerializeStruct> {
        self.compound(named(Kind::Fields, name))
    }
    #[inline(always)]
    fn serialize_tuple_variant(
        self,
        name: &'static str,
        index: u32,
        _: &str,
        _: usize,
    ) -> Result<Self::SerializeTupleVariant> {
        self.compound(variant(name, index))
    }
    #[inline(always)]
    fn serialize_struct_variant(
        self,
        name: &'static str,
        index: u32,
        _: &str,
        _: usize,
    ) -> Result<Self::SerializeStructVariant> {
        self.compound(variant(name, index))
    }
}

/// The fingerprint of something that has parts, as far as they have been seen.
struct Compound<'a, const CONTENTS: bool> {
    fingerprinter: Fingerprinter<'a, CONTENTS>,
    so_far: Fingerprint,
    /// The hash of the element before.
    last_element: u64,
    /// The key whose value comes next.
    key: Fingerprint,
}

impl<const CONTENTS: bool> Compound<'_, CONTENTS> {
    /// Takes in a part whose place matters.
    #[inline(always)]
    fn field(&mut self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.so_far = self.so_far.then(value.serialize(self.fingerprinter)?);
        Ok(())
    }

    /// Takes in a part whose place does not. In a shape, a row of like elements counts as one, so
    /// that lists of all lengths share a shape.
    #[inline(always)]
    fn element(&mut self, element: Fingerprint) -> Result<()> {
        if CONTENTS || element.hash != self.last_element {
            self.so_far.hash = self.so_far.hash.wrapping_add(element.hash);
        }
        self.so_far.nonzero |= element.nonzero;
        self.so_far.places = self.so_far.places.max(element.places);
        self.last_element = element.hash;
        Ok(())
    }
}

/// Implements one of serde's traits for compounds, with these methods beside `end`.
macro_rules! compound {
    ($($name:ident)+ : $methods:tt) => {$(compound!($name $methods);)+};
    ($name:ident { $($method:item)* }) => {
        impl<const CONTENTS: bool> ser::$name for Compound<'_, CONTENTS> {
            type Ok = Fingerprint;
            type Error = Error;
            $(#[inline(always)] $method)*
            #[inline(always)]
            fn end(self) -> Result<Fingerprint> {
                Ok(self.so_far.then(Fingerprint::empty(0)))
            }
        }
    };
}

compound!(SerializeTuple: {
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.field(value)
    }
});

compound!(SerializeSeq: {
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.element(value.serialize(self.fingerprinter)?)
    }
});

compound!(SerializeMap: {
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.key = key.serialize(self.fingerprinter)?;
        Ok(())
    }
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.element(self.key.then(value.serialize(self.fingerprinter)?))
    }
});

compound!(SerializeTupleStruct SerializeTupleVariant: {
    fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.field(value)
    }
});

compound!(SerializeStruct SerializeStructVariant: {
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<()> {
        // The variants of an untagged enum may differ only in the names of their fields.
        if CONTENTS {
            self.so_far.hash = mix(self.so_far.hash, named(Kind::Fields, name));
        }
        self.field(value)
    }
    fn skip_field(&mut self, name: &'static str) -> Result<()> {
        let skipped = self.fingerprinter.skipped;
        skipped.set(skipped.get().or(Some(name)));
        self.so_far = self.so_far.then(Fingerprint::empty(Kind::Skipped as u64));
        Ok(())
    }
});
