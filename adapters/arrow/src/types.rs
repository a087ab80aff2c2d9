//! Walks through nested types, and through arrays of them.

use std::sync::Arc;

use arrow_data::ArrayData;
use arrow_schema::{DataType, FieldRef, Fields};

use crate::failure::Fallible;

/// The fields that a type is made of. A dictionary has none.
pub fn children(data_type: &DataType) -> Vec<FieldRef> {
    use DataType::*;
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => vec![item.clone()],
        FixedSizeList(item, _) | Map(item, _) => vec![item.clone()],
        Struct(fields) => fields.to_vec(),
        Union(fields, _) => fields.iter().map(|(_, field)| field.clone()).collect(),
        RunEndEncoded(ends, values) => vec![ends.clone(), values.clone()],
        _ => Vec::new(),
    }
}

/// The fields within `field` that have no children, depth first.
pub fn leaves(field: &FieldRef) -> Vec<FieldRef> {
    match &children(field.data_type())[..] {
        [] => vec![field.clone()],
        children => children.iter().flat_map(leaves).collect(),
    }
}

/// `fields`, with each of their leaves of the type that `replace` gives for its own.
pub fn replace_leaves(fields: &Fields, replace: &mut impl FnMut(&DataType) -> DataType) -> Fields {
    fields.iter().map(|field| replace_in(field, replace)).collect()
}

fn replace_in(field: &FieldRef, replace: &mut impl FnMut(&DataType) -> DataType) -> FieldRef {
    use DataType::*;
    let mut inner = |child| replace_in(child, replace);
    let data_type = match field.data_type() {
        List(item) => List(inner(item)),
        LargeList(item) => LargeList(inner(item)),
        ListView(item) => ListView(inner(item)),
        LargeListView(item) => LargeListView(inner(item)),
        FixedSizeList(item, length) => FixedSizeList(inner(item), *length),
        Map(entries, is_sorted) => Map(inner(entries), *is_sorted),
        Struct(fields) => Struct(replace_leaves(fields, replace)),
        Union(fields, mode) => {
            Union(fields.iter().map(|(id, field)| (id, inner(field))).collect(), *mode)
        }
        RunEndEncoded(ends, values) => RunEndEncoded(ends.clone(), inner(values)),
        leaf => replace(leaf),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// Gives `data` the type `target`, which differs from its own only in leaves. `convert` makes each such
/// leaf, depth first.
pub fn convert_leaves(
    data: ArrayData,
    target: &DataType,
    convert: &mut dyn FnMut(ArrayData, &DataType) -> Fallible<ArrayData>,
) -> Fallible<ArrayData> {
    let fields = children(target);
    if data.data_type() == target {
        return Ok(data);
    } else if fields.is_empty() || children(data.data_type()).is_empty() {
        return convert(data, target);
    }
    let mut converted = Vec::new();
    for (child, field) in data.child_data().iter().zip(fields) {
        converted.push(convert_leaves(child.clone(), field.data_type(), convert)?);
    }
    Ok(data.into_builder().data_type(target.clone()).child_data(converted).build()?)
}

/// `data` without the empty buffers that its views have if all values are short, or nothing if it has none.
/// Polars cannot read such a buffer from a compressed file.
pub fn without_empty_buffers(data: &ArrayData) -> Fallible<Option<ArrayData>> {
    let is_view = matches!(data.data_type(), DataType::Utf8View | DataType::BinaryView);
    if let ([views, values], true) = (data.buffers(), is_view)
        && values.is_empty()
    {
        return Ok(Some(data.clone().into_builder().buffers(vec![views.clone()]).build()?));
    }
    let changed: Vec<_> =
        data.child_data().iter().map(without_empty_buffers).collect::<Fallible<_>>()?;
    if changed.iter().all(Option::is_none) {
        return Ok(None);
    }
    let children =
        changed.into_iter().zip(data.child_data()).map(|(new, old)| new.unwrap_or(old.clone()));
    Ok(Some(data.clone().into_builder().child_data(children.collect()).build()?))
}
