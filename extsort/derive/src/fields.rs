//! Reads the `#[key]` attributes.

use proc_macro2::Span;
use syn::{Attribute, Data, DeriveInput, Error, Fields, LitInt, Member, Meta, Result, Type};

/// A field marked `#[key]`.
pub(crate) struct KeyField<'a> {
    pub(crate) member: Member,
    pub(crate) ty: &'a Type,
    pub(crate) descending: bool,
    order: Option<(u32, Span)>,
    attribute: &'a Attribute,
}

/// The key fields, most significant first. There is at least one.
pub(crate) fn key_fields(record: &DeriveInput) -> Result<Vec<KeyField<'_>>> {
    let fields = struct_fields(record)?;
    if let Some(misplaced) = key_attributes(&record.attrs).next() {
        return Err(Error::new_spanned(misplaced, "`#[key]` goes on a field, not on the struct"));
    }
    let mut keys = Vec::new();
    for (field, member) in fields.iter().zip(fields.members()) {
        let mut attributes = key_attributes(&field.attrs);
        let Some(attribute) = attributes.next() else { continue };
        if let Some(second) = attributes.next() {
            let message =
                "a field takes one `#[key]`; join options as in `#[key(order = 1, desc)]`";
            return Err(Error::new_spanned(second, message));
        }
        keys.push(KeyField::parse(member, &field.ty, attribute)?);
    }
    if keys.is_empty() {
        let message = "no key field; mark each field to sort by with `#[key]` or `#[key(desc)]`";
        return Err(Error::new_spanned(&record.ident, message));
    }
    apply_order(&mut keys)?;
    Ok(keys)
}

fn struct_fields(record: &DeriveInput) -> Result<&Fields> {
    match &record.data {
        Data::Struct(data) => Ok(&data.fields),
        Data::Enum(data) => Err(Error::new(
            data.enum_token.span,
            "`FixedKey` needs a struct, since an enum is not plain data; store it as an integer \
             field, or use the `serde` feature",
        )),
        Data::Union(data) => Err(Error::new(
            data.union_token.span,
            "`FixedKey` can be derived only for a struct; implement it for a union, or use \
             `Sorter::by_key`",
        )),
    }
}

fn key_attributes(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("key"))
}

impl<'a> KeyField<'a> {
    fn parse(member: Member, ty: &'a Type, attribute: &'a Attribute) -> Result<Self> {
        let mut field = Self { member, ty, descending: false, order: None, attribute };
        match attribute.meta {
            Meta::Path(_) => {}
            Meta::NameValue(_) => {
                let message = "expected `#[key]`, `#[key(desc)]` or `#[key(order = N)]`";
                return Err(Error::new_spanned(attribute, message));
            }
            Meta::List(_) => attribute.parse_nested_meta(|option| {
                let repeated = if option.path.is_ident("desc") {
                    if option.input.peek(syn::Token![=]) {
                        return Err(option.error("`desc` takes no value"));
                    }
                    std::mem::replace(&mut field.descending, true)
                } else if option.path.is_ident("order") {
                    let order = option
                        .value()
                        .and_then(|value| value.parse::<LitInt>())
                        .and_then(|number| Ok((number.base10_parse()?, number.span())))
                        .map_err(|_| option.error("expected a whole number, as in `order = 1`"))?;
                    field.order.replace(order).is_some()
                } else {
                    return Err(option.error("unknown option; expected `desc` or `order = N`"));
                };
                if repeated { Err(option.error("this option is given twice")) } else { Ok(()) }
            })?,
        }
        Ok(field)
    }
}

/// Sorts by `order`, which must be on all of the fields or on none.
fn apply_order(keys: &mut [KeyField]) -> Result<()> {
    if keys.iter().all(|key| key.order.is_none()) {
        return Ok(());
    }
    if let Some(key) = keys.iter().find(|key| key.order.is_none()) {
        let message = "this key field needs `order = N`, because another has it";
        return Err(Error::new_spanned(key.attribute, message));
    }
    keys.sort_by_key(|key| key.order.map(|(number, _)| number));
    for pair in keys.windows(2) {
        if let (Some((previous, _)), Some((number, span))) = (pair[0].order, pair[1].order)
            && previous == number
        {
            return Err(Error::new(span, format!("another key field has `order = {number}`")));
        }
    }
    Ok(())
}
