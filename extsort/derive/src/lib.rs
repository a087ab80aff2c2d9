//! The derive macros of typed-extsort. Use them through that package, as `extsort::FixedKey` and
//! `extsort::KeyPart`.

mod bounds;
mod expand;
mod fields;
mod key_part;
mod record;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Orders a plain-data struct by the fields marked `#[key]`.
///
/// | Attribute | The field sorts |
/// |---|---|
/// | `#[key]` | ascending |
/// | `#[key(desc)]` | descending |
/// | `#[key(order = N)]`, `#[key(order = N, desc)]` | ahead of the fields with a greater `N` |
///
/// Without `order`, the key field declared first is the most significant. With it, every key
/// field needs a number of its own.
///
/// The struct must be `bytemuck::Pod`, and each key field a `Key`. It may be a tuple struct,
/// generic or packed.
///
/// The key's type is that of the one key field, or else a tuple of them, most significant first.
/// A descending field is wrapped in [`Reverse`](std::cmp::Reverse). For
/// `struct Trade { #[key] symbol: [u8; 8], #[key(desc)] time: i64, price: f64 }` it is
/// `([u8; 8], Reverse<i64>)`. With more than 12 key fields, the twelfth element is the key of
/// all that remain.
#[proc_macro_derive(FixedKey, attributes(key))]
pub fn derive_fixed_key(input: TokenStream) -> TokenStream {
    let record = parse_macro_input!(input as DeriveInput);
    fields::key_fields(&record)
        .map(|fields| expand::fixed_key(&record, &fields))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a struct or an enum a part of a key, in the order that `derive(Ord)` would give it.
///
/// Variants order by their discriminants, and fields as they are declared. Each field is a `KeyPart`,
/// or a tuple, an array, an `Option`, a `Vec`, a `Box` or a `Reverse` of such. Floats are allowed.
///
/// | Attribute | The field |
/// |---|---|
/// | `#[key(desc)]` | sorts descending |
/// | `#[key(skip)]` | is no part of the key |
#[proc_macro_derive(KeyPart, attributes(key))]
pub fn derive_key_part(input: TokenStream) -> TokenStream {
    let part = parse_macro_input!(input as DeriveInput);
    key_part::expand(&part).unwrap_or_else(syn::Error::into_compile_error).into()
}
