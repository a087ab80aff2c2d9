//! The columns of a table that a key can name.

use arrow_schema::{DataType, FieldRef, Fields};

use crate::types::leaves;

/// A column, or a field of a struct.
#[derive(Clone, Debug)]
pub struct Column {
    /// A field of a struct is `a.b`.
    pub name: String,
    /// Its place among the columns, and then within each struct.
    pub path: Vec<usize>,
    /// The number of its first leaf among those of the table, as Parquet counts columns.
    pub(crate) leaf: usize,
    pub(crate) field: FieldRef,
    /// As for its table.
    pub(crate) has_opaque_bytes: bool,
}

/// What kind of values a column has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Strings or bytes.
    Text,
    /// Integers, floats or decimals.
    Number,
    /// Dates, times or durations.
    Time,
    /// Booleans, or only nulls.
    Other,
    /// Lists, maps, structs, unions, runs or intervals. They cannot be in a key.
    Unordered,
}

impl Column {
    /// What kind of values it has.
    pub fn class(&self) -> Class {
        use DataType::*;
        let values = match self.field.data_type() {
            Dictionary(_, values) => values,
            plain => plain,
        };
        match values {
            FixedSizeBinary(_) if self.has_opaque_bytes => Class::Unordered,
            Utf8 | LargeUtf8 | Utf8View => Class::Text,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Class::Text,
            Boolean | Null => Class::Other,
            // A month has no certain number of days.
            Interval(_) => Class::Unordered,
            _ if values.is_numeric() => Class::Number,
            _ if values.is_temporal() => Class::Time,
            _ => Class::Unordered,
        }
    }

    /// Its type, as Arrow names it.
    pub fn type_name(&self) -> String {
        let is_opaque =
            self.has_opaque_bytes && matches!(self.field.data_type(), DataType::FixedSizeBinary(_));
        let remark = if is_opaque { " for a type that only its writer knows" } else { "" };
        format!("{}{remark}", self.field.data_type())
    }
}

/// One part of a key.
#[derive(Clone, Debug)]
pub struct SortColumn {
    /// It must not be [unordered](Class::Unordered).
    pub column: Column,
    /// Whether the largest value comes first.
    pub is_descending: bool,
    /// Whether nulls come first, in either direction.
    pub has_nulls_first: bool,
}

/// The columns of a table that has these `fields`. After each struct come its fields.
pub fn columns(fields: &Fields) -> Vec<Column> {
    let mut found = Vec::new();
    add_columns(fields, None, &mut found);
    found
}

fn add_columns(fields: &Fields, parent: Option<&Column>, found: &mut Vec<Column>) {
    let mut leaf = parent.map_or(0, |parent| parent.leaf);
    for (place, field) in fields.iter().enumerate() {
        let (name, path) = match parent {
            Some(parent) => {
                (format!("{}.{}", parent.name, field.name()), [&parent.path[..], &[place]].concat())
            }
            None => (field.name().clone(), vec![place]),
        };
        let column = Column { name, path, leaf, field: field.clone(), has_opaque_bytes: false };
        found.push(column.clone());
        if let DataType::Struct(inner) = field.data_type() {
            add_columns(inner, Some(&column), found);
        }
        leaf += leaves(field).len();
    }
}
