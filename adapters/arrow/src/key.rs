//! Makes the keys of rows: bytes that order as the key's columns do.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, Decimal256Array, make_array};
use arrow_buffer::{NullBuffer, i256};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, SortOptions};

use crate::SortColumn;
use crate::failure::Fallible;

type Half = <Float16Type as ArrowPrimitiveType>::Native;

pub struct KeyMaker {
    key: Arc<[SortColumn]>,
    /// The engine then turns the order of the keys round, but nulls keep their end.
    pub is_reversed: bool,
    /// It is made for the first rows.
    converter: Option<RowConverter>,
}

impl KeyMaker {
    pub fn new(key: Arc<[SortColumn]>) -> Self {
        Self { key, is_reversed: false, converter: None }
    }

    /// The keys of some rows. `stored` is `columns` with numbers in place of dictionaries.
    pub fn keys(&mut self, columns: &[ArrayRef], stored: &[ArrayRef]) -> Fallible<Rows> {
        let (mut parts, mut fields) = (Vec::new(), Vec::new());
        for SortColumn { column, is_descending, has_nulls_first } in &*self.key {
            // An ordered dictionary lists its values in their order.
            let is_ranked = column.field.dict_is_ordered() == Some(true);
            let values = select(if is_ranked { stored } else { columns }, &column.path)?;
            let values = comparable(values, column.field.data_type())?;
            let nulls_first = *has_nulls_first != self.is_reversed;
            let options = SortOptions { descending: *is_descending, nulls_first };
            fields.push(SortField::new_with_options(values.data_type().clone(), options));
            parts.push(values);
        }
        let converter = self.converter.take().map_or_else(|| RowConverter::new(fields), Ok)?;
        Ok(self.converter.insert(converter).convert_columns(&parts)?)
    }
}

/// The values at `path`. They are null where a struct around them is.
fn select(columns: &[ArrayRef], path: &[usize]) -> Fallible<ArrayRef> {
    let mut values = columns[path[0]].clone();
    for &place in &path[1..] {
        let field = values.as_struct().column(place);
        if values.null_count() == 0 || field.data_type() == &DataType::Null {
            values = field.clone();
            continue;
        }
        let nulls = NullBuffer::union(values.nulls(), field.nulls());
        values = make_array(field.to_data().into_builder().nulls(nulls).build()?);
    }
    Ok(values)
}

/// Gives values that are equal the same bits. `stated` is the type that their table states.
fn comparable(values: ArrayRef, stated: &DataType) -> Fallible<ArrayRef> {
    // Adding zero makes a negative zero positive. The one NaN that is left is above all numbers.
    macro_rules! floats {
        ($kind:ty, $nan:expr, $zero:expr) => {
            Arc::new(
                values
                    .as_primitive::<$kind>()
                    .unary::<_, $kind>(|value| if value.is_nan() { $nan } else { value + $zero }),
            )
        };
    }
    Ok(match values.data_type() {
        DataType::Dictionary(..) => {
            let coded = values.as_any_dictionary();
            comparable(arrow_select::take::take(coded.values(), coded.keys(), None)?, stated)?
        }
        DataType::Float16 => floats!(Float16Type, Half::NAN, Half::ZERO),
        DataType::Float32 => floats!(Float32Type, f32::NAN.abs(), 0.0),
        DataType::Float64 => floats!(Float64Type, f64::NAN.abs(), 0.0),
        DataType::Binary if stated.is_numeric() => decimals(values.as_binary::<i32>().iter())?,
        DataType::FixedSizeBinary(_) if stated.is_numeric() => {
            decimals(values.as_fixed_size_binary().iter())?
        }
        _ => values,
    })
}

/// Parquet stores a long decimal as a big-endian integer of any length, in two's complement.
fn decimals<'a>(stored: impl Iterator<Item = Option<&'a [u8]>>) -> Fallible<ArrayRef> {
    let widen = |bytes: &[u8]| {
        let is_negative = bytes.first().is_some_and(|first| first.cast_signed() < 0);
        let mut wide = [if is_negative { 0xFF } else { 0 }; size_of::<i256>()];
        let start =
            wide.len().checked_sub(bytes.len()).ok_or("a decimal has more than 256 bits")?;
        wide[start..].copy_from_slice(bytes);
        Fallible::Ok(i256::from_be_bytes(wide))
    };
    let values = stored.map(|bytes| bytes.map(widen).transpose());
    Ok(Arc::new(values.collect::<Fallible<Decimal256Array>>()?))
}
