//! What the implementation asks of the struct and its key fields.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::DeriveInput;
use syn::spanned::Spanned;

use crate::fields::KeyField;
use crate::record::bytemuck_path;

pub(crate) struct Bounds {
    /// For the `where` clause, each followed by a comma.
    pub(crate) predicates: TokenStream,
    /// Items that fail to compile if a predicate is false.
    pub(crate) checks: TokenStream,
}

impl Bounds {
    /// A generic struct is a record for the arguments that meet the bounds, and the compiler
    /// reports the others where they are used.
    ///
    /// Any other struct is checked at once, through traits that carry our own advice. There,
    /// `for<'a>` keeps the compiler from reporting the false predicate a second time.
    pub(crate) fn new(record: &DeriveInput, fields: &[KeyField]) -> Self {
        let bytemuck = bytemuck_path(record);
        let plain = quote!(#bytemuck::Pod + ::core::marker::Send + ::core::marker::Sync);
        let key = quote!(::extsort::Key + ::core::marker::Copy);
        let types = fields.iter().map(|field| field.ty);
        if !record.generics.params.is_empty() {
            let predicates = quote!(Self: #plain, #(#types: #key,)*);
            return Self { predicates, checks: TokenStream::new() };
        }

        let name = &record.ident;
        let field_checks = types.clone().map(|ty| quote_spanned!(ty.span()=> key_field::<#ty>();));
        let checks = quote! {
            const _: () = {
                #[diagnostic::on_unimplemented(
                    message = "`{Self}` cannot be a record, because it is not `bytemuck::Pod`",
                    note = "add `#[derive(Clone, Copy, Pod, Zeroable)]` and `#[repr(C)]`, or use \
                            the `serde` feature for a type that is not plain data"
                )]
                trait PlainData__ {}
                #[diagnostic::do_not_recommend]
                impl<T: #plain> PlainData__ for T {}
                const fn plain_data<T: PlainData__>() {}

                #[diagnostic::on_unimplemented(
                    message = "`{Self}` cannot be a key field",
                    note = "use an integer, a float or an array of them, or implement \
                            `extsort::Key` for this type"
                )]
                trait KeyField__ {}
                #[diagnostic::do_not_recommend]
                impl<T: #key> KeyField__ for T {}
                const fn key_field<T: KeyField__>() {}

                plain_data::<#name>();
                #(#field_checks)*
            };
        };
        Self { predicates: quote!(for<'a> Self: #plain, #(for<'a> #types: #key,)*), checks }
    }
}
