//! Tells from the offsets of a column what some of its rows take to convert, before they are converted.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, OffsetSizeTrait};
use arrow_schema::DataType;

/// What arrow-row takes for an element of a list besides its bytes: an offset, and padding.
const ELEMENT_OVERHEAD: usize = 20;

/// The bytes of the texts and the lists in these `rows`. What has one size in every row is not counted.
pub fn variable_size(column: &dyn Array, rows: Range<usize>) -> usize {
    let of_views =
        |views: &[u128]| views[rows.clone()].iter().map(|&view| view as u32 as usize).sum();
    match column.data_type() {
        DataType::Utf8 => span(column.as_string::<i32>().value_offsets(), rows).len(),
        DataType::LargeUtf8 => span(column.as_string::<i64>().value_offsets(), rows).len(),
        DataType::Binary => span(column.as_binary::<i32>().value_offsets(), rows).len(),
        DataType::LargeBinary => span(column.as_binary::<i64>().value_offsets(), rows).len(),
        // A view starts with its length.
        DataType::Utf8View => of_views(column.as_string_view().views()),
        DataType::BinaryView => of_views(column.as_binary_view().views()),
        DataType::List(_) => lists_size::<i32>(column, rows),
        DataType::LargeList(_) => lists_size::<i64>(column, rows),
        DataType::Map(..) => {
            let maps = column.as_map();
            elements_size(maps.entries(), span(maps.value_offsets(), rows))
        }
        &DataType::FixedSizeList(_, length) => {
            let elements = rows.start * length as usize..rows.end * length as usize;
            variable_size(column.as_fixed_size_list().values(), elements)
        }
        DataType::Struct(_) => column
            .as_struct()
            .columns()
            .iter()
            .map(|field| variable_size(field, rows.clone()))
            .sum(),
        _ => 0,
    }
}

fn lists_size<O: OffsetSizeTrait>(column: &dyn Array, rows: Range<usize>) -> usize {
    let lists = column.as_list::<O>();
    elements_size(lists.values(), span(lists.value_offsets(), rows))
}

fn elements_size(values: &dyn Array, elements: Range<usize>) -> usize {
    let width = values.data_type().primitive_width().unwrap_or(0);
    elements
        .len()
        .saturating_mul(width + ELEMENT_OVERHEAD)
        .saturating_add(variable_size(values, elements))
}

fn span<O: OffsetSizeTrait>(offsets: &[O], rows: Range<usize>) -> Range<usize> {
    offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
}
