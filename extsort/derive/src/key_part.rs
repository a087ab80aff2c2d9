//! `#[derive(KeyPart)]`.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Data, DataEnum, DeriveInput, Error, Field, Fields, GenericArgument, Index, PathArguments,
    Result, Type, Variant, parse_quote,
};

const INTEGERS: [&str; 12] =
    ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

pub(crate) fn expand(part: &DeriveInput) -> Result<TokenStream> {
    let arms = match &part.data {
        Data::Struct(data) => arm(quote!(Self), TokenStream::new(), &data.fields)?,
        Data::Enum(data) => {
            let variants = data.variants.iter().zip(ranks(part, data));
            let arms = variants.map(|(variant, rank): (&Variant, _)| {
                let name = &variant.ident;
                arm(quote!(Self::#name), quote!(key.add(&#rank);), &variant.fields)
            });
            arms.collect::<Result<_>>()?
        }
        Data::Union(data) => return Err(Error::new(data.union_token.span, "a union has no order")),
    };
    let mut generics = part.generics.clone();
    let types_in_key = types_in_key(&part.data)?;
    for param in generics.type_params_mut() {
        if mentions(types_in_key.clone(), &param.ident) {
            param.bounds.push(parse_quote!(::extsort::KeyPart));
        }
    }
    let (parameters, arguments, conditions) = generics.split_for_impl();
    let name = &part.ident;
    Ok(quote! {
        #[automatically_derived]
        impl #parameters ::extsort::KeyPart for #name #arguments #conditions {
            #[inline]
            #[allow(unused_variables)]
            fn write(&self, key: &mut ::extsort::KeyWriter) {
                match *self { #arms }
            }
        }
    })
}

/// The types of the fields that are not skipped.
fn types_in_key(data: &Data) -> Result<TokenStream> {
    let fields: Vec<&Field> = match data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    let mut types = TokenStream::new();
    for field in fields {
        let ty = &field.ty;
        types.extend((!Marks::of(field)?.is_skipped).then(|| quote!(#ty,)));
    }
    Ok(types)
}

fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == *name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

/// What `#[key(..)]` says of a field.
#[derive(Default)]
struct Marks {
    is_descending: bool,
    is_skipped: bool,
}

impl Marks {
    fn of(field: &Field) -> Result<Self> {
        let mut marks = Self::default();
        for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("key")) {
            attribute.parse_nested_meta(|meta| {
                if meta.path.is_ident("desc") {
                    marks.is_descending = true;
                } else if meta.path.is_ident("skip") {
                    marks.is_skipped = true;
                } else {
                    return Err(meta.error("write `#[key(desc)]` or `#[key(skip)]`"));
                }
                Ok(())
            })?;
        }
        Ok(marks)
    }
}

/// The place of each variant in the order of the discriminants, as a constant of few bytes.
fn ranks(part: &DeriveInput, data: &DataEnum) -> Vec<TokenStream> {
    let count = data.variants.len();
    let rank_type = if count <= 256 { quote!(u8) } else { quote!(u32) };
    if data.variants.iter().all(|variant| variant.discriminant.is_none()) {
        return (0..count).map(|rank| quote!((#rank as #rank_type))).collect();
    }
    let mut repr = quote!(isize);
    for attribute in part.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        // The compiler reports a `repr` that is wrong.
        let _ = attribute.parse_nested_meta(|meta| {
            let integer =
                meta.path.get_ident().filter(|name| INTEGERS.iter().any(|integer| name == integer));
            repr = integer.map_or(repr.clone(), |integer| quote!(#integer));
            Ok(())
        });
    }
    let (mut stated, mut steps) = (quote!(0), 0_usize);
    let mut discriminants: Vec<TokenStream> = Vec::new();
    for variant in &data.variants {
        if let Some((_, value)) = &variant.discriminant {
            (stated, steps) = (quote!((#value)), 0);
        }
        discriminants.push(quote!(#repr::wrapping_add(#stated, #steps as #repr)));
        steps += 1;
    }
    let rank = |own: &TokenStream| quote!(const { 0 #(+ (#discriminants < #own) as #rank_type)* });
    discriminants.iter().map(rank).collect()
}

/// The arm of a `match` that does what comes `first`, and then adds the `fields`.
fn arm(path: TokenStream, first: TokenStream, fields: &Fields) -> Result<TokenStream> {
    let (mut bindings, mut statements) = (Vec::new(), Vec::new());
    for (number, (member, field)) in fields.members().zip(fields).enumerate() {
        let Marks { is_descending, is_skipped } = Marks::of(field)?;
        if !is_skipped {
            let name = format_ident!("field_{number}");
            let add = add(quote!(#name), &field.ty);
            bindings.push(quote!(#member: ref #name));
            statements.push(if is_descending {
                quote!(key.reversing(|key| { #add });)
            } else {
                add
            });
        }
    }
    Ok(quote!(#path { #(#bindings,)* .. } => { #first #(#statements)* }))
}

/// Adds `value`, which is a reference to a `ty`. The library cannot implement the trait for every
/// tuple or option of parts, so those are taken apart here.
fn add(value: TokenStream, ty: &Type) -> TokenStream {
    let item = |ty| add(quote!(item), ty);
    match (ty, wrapped(ty)) {
        (Type::Paren(inner), _) => add(value, &inner.elem),
        (Type::Group(inner), _) => add(value, &inner.elem),
        (Type::Reference(inner), _) => add(quote!((&**#value)), &inner.elem),
        (Type::Tuple(tuple), _) => {
            let members = tuple.elems.iter().zip((0..).map(Index::from));
            members.map(|(ty, index)| add(quote!((&#value.#index)), ty)).collect()
        }
        (Type::Array(array), _) => {
            let item = item(&array.elem);
            quote!(for item in #value { #item })
        }
        (_, Some((name, inner))) if name == "Option" => {
            let item = item(inner);
            quote!(key.add(&#value.is_some()); if let ::core::option::Option::Some(item) = #value { #item })
        }
        (_, Some((name, inner))) if name == "Reverse" => {
            let inner = add(quote!((&#value.0)), inner);
            quote!(key.reversing(|key| { #inner });)
        }
        (_, Some((name, inner))) if ["Box", "Arc", "Rc"].contains(&&*name) => {
            add(quote!((&**#value)), inner)
        }
        // A vector of bytes has an encoding of its own, so a plain one is left to the library.
        (_, Some((name, inner)))
            if name == "Vec" && (wrapped(inner).is_some() || !matches!(inner, Type::Path(_))) =>
        {
            let item = item(inner);
            quote!(key.add_list(#value, |key, item| { #item });)
        }
        _ => quote_spanned!(ty.span()=> <#ty as ::extsort::KeyPart>::write)
            .into_iter()
            .chain(quote!((#value, key);))
            .collect(),
    }
}

/// The name and the one argument of a type such as `Option<T>`.
fn wrapped(ty: &Type) -> Option<(String, &Type)> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last()?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    match arguments.args.first().filter(|_| arguments.args.len() == 1)? {
        GenericArgument::Type(inner) => Some((last.ident.to_string(), inner)),
        _ => None,
    }
}
