//! Reads the attributes on the struct itself.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{DeriveInput, LitStr, Path, parse_quote};

pub(crate) fn is_packed(record: &DeriveInput) -> bool {
    arguments_of(record, "repr")
        .iter()
        .any(|token| matches!(token, TokenTree::Ident(word) if word == "packed"))
}

/// Follows `#[bytemuck(crate = "path")]`, as bytemuck's own derives do.
pub(crate) fn bytemuck_path(record: &DeriveInput) -> Path {
    let renamed = arguments_of(record, "bytemuck").windows(3).find_map(|tokens| match tokens {
        [TokenTree::Ident(word), _, value] if word == "crate" => {
            syn::parse2::<LitStr>(value.to_token_stream()).ok()?.parse().ok()
        }
        _ => None,
    });
    renamed.unwrap_or_else(|| parse_quote!(::bytemuck))
}

/// The tokens inside every `#[name(...)]` on the struct.
fn arguments_of(record: &DeriveInput, name: &str) -> Vec<TokenTree> {
    let attributes = record.attrs.iter().filter(|attribute| attribute.path().is_ident(name));
    let lists = attributes.filter_map(|attribute| attribute.meta.require_list().ok());
    lists.flat_map(|list| list.tokens.clone()).collect()
}
