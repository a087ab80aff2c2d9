//! Writes the implementation.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::DeriveInput;

use crate::bounds::Bounds;
use crate::fields::KeyField;
use crate::record::is_packed;

/// The longest tuple that is a `Key`.
const LONGEST_TUPLE: usize = 12;

pub(crate) fn fixed_key(record: &DeriveInput, fields: &[KeyField]) -> TokenStream {
    let name = &record.ident;
    let (parameters, arguments, where_clause) = record.generics.split_for_impl();
    let user_bounds = where_clause.iter().flat_map(|clause| &clause.predicates);
    let Bounds { predicates, checks } = Bounds::new(record, fields);

    let key_type = nest(&fields.iter().map(key_type).collect::<Vec<_>>());
    let key = nest(&fields.iter().map(key_value).collect::<Vec<_>>());

    // Encoding in place spares the copy of a long array, but a packed field cannot be borrowed.
    let packed = is_packed(record);
    let encoded = fields.iter().map(|field @ KeyField { member, .. }| {
        if packed || field.descending { key_value(field) } else { quote!(self.#member) }
    });

    quote! {
        #checks

        #[automatically_derived]
        impl #parameters ::extsort::FixedKey for #name #arguments
        where
            #predicates
            #(#user_bounds,)*
        {
            type Key = #key_type;

            #[inline(always)]
            fn key(&self) -> Self::Key {
                #key
            }

            #[inline(always)]
            fn encode_key(&self, out__: &mut ::extsort::KeyEncoder) {
                #(::extsort::Key::encode(&#encoded, out__);)*
            }
        }
    }
}

fn key_type(KeyField { ty, descending, .. }: &KeyField) -> TokenStream {
    if *descending { quote!(::core::cmp::Reverse<#ty>) } else { ty.to_token_stream() }
}

/// A copy of the field, which can be borrowed even if the struct is packed.
fn key_value(KeyField { member, descending, .. }: &KeyField) -> TokenStream {
    if *descending {
        quote!(::core::cmp::Reverse(self.#member))
    } else {
        quote!(::core::convert::identity(self.#member))
    }
}

/// One part as it is, and more as a tuple whose last element holds those that do not fit.
fn nest(parts: &[TokenStream]) -> TokenStream {
    match parts {
        [only] => only.clone(),
        _ if parts.len() <= LONGEST_TUPLE => quote!((#(#parts),*)),
        _ => {
            let (head, rest) = parts.split_at(LONGEST_TUPLE - 1);
            let rest = nest(rest);
            quote!((#(#head,)* #rest))
        }
    }
}
