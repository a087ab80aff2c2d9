//! The schemas that values are read and written with.

use std::sync::Arc;

use arrow_schema::{Fields, SchemaRef};
use extsort_core::Result;
use parquet::arrow::{
    FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema,
};
use parquet::basic::{LogicalType, Type as Physical};
use parquet::schema::types::{
    ColumnDescriptor, PrimitiveTypeBuilder, SchemaDescPtr, SchemaDescriptor, Type, TypePtr,
};

use crate::failure::Fallible;
use crate::file::InputFile;

pub struct Schemas {
    /// The input's, with timestamps in place of INT96.
    pub written: SchemaDescPtr,
    /// The types that this states, as Arrow has them.
    pub stated: Fields,
    /// The same where bytes are only bytes. Arrow's types would cut an interval, resize a decimal, and
    /// refuse text that is no UTF-8.
    pub stored: SchemaRef,
    /// How to read an input into those.
    pub levels: FieldLevels,
}

impl Schemas {
    /// `timestamps` has one for each column of INT96.
    pub fn new(input: &SchemaDescriptor, timestamps: &[LogicalType]) -> Fallible<Self> {
        let mut timestamps = timestamps.iter().cloned();
        let written = replace_leaves(input, &mut |leaf| match leaf.get_physical_type() {
            Physical::INT96 => Ok(Arc::new(
                like(leaf, Physical::INT64).with_logical_type(timestamps.next()).build()?,
            )),
            _ => Ok(leaf.clone()),
        })?;
        let stated = parquet_to_arrow_schema(&written, None)?.fields;
        let stored = parquet_to_arrow_schema(&replace_leaves(&written, &mut as_stored)?, None)?;
        let read = replace_leaves(input, &mut as_stored)?;
        let levels =
            parquet_to_arrow_field_levels(&read, ProjectionMask::all(), Some(stored.fields()))?;
        Ok(Self { written: Arc::new(written), stated, stored: Arc::new(stored), levels })
    }
}

fn as_stored(leaf: &TypePtr) -> Fallible<TypePtr> {
    let is_half = leaf.get_basic_info().logical_type_ref() == Some(&LogicalType::Float16);
    match **leaf {
        Type::PrimitiveType {
            physical_type: physical @ (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY),
            type_length,
            ..
        } if !is_half => Ok(Arc::new(like(leaf, physical).with_length(type_length).build()?)),
        _ => Ok(leaf.clone()),
    }
}

/// A leaf with the name, the id and the repetition of `leaf`.
fn like(leaf: &Type, physical: Physical) -> PrimitiveTypeBuilder<'_> {
    let info = leaf.get_basic_info();
    let builder = Type::primitive_type_builder(leaf.name(), physical);
    builder.with_repetition(info.repetition()).with_id(info.has_id().then(|| info.id()))
}

type Replace<'a> = &'a mut dyn FnMut(&TypePtr) -> Fallible<TypePtr>;

fn replace_leaves(schema: &SchemaDescriptor, replace: Replace<'_>) -> Fallible<SchemaDescriptor> {
    Ok(SchemaDescriptor::new(replace_in(&schema.root_schema_ptr(), replace)?))
}

fn replace_in(node: &TypePtr, replace: Replace<'_>) -> Fallible<TypePtr> {
    let Type::GroupType { basic_info, fields } = &**node else { return replace(node) };
    let fields = fields.iter().map(|field| replace_in(field, replace)).collect::<Fallible<_>>()?;
    Ok(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }))
}

/// Refuses a later `file` that stores a column in another way, as one decimal may be.
pub fn check_same_storage(
    first: &SchemaDescriptor,
    own: &SchemaDescriptor,
    file: &InputFile,
) -> Result<()> {
    let storage = |column: &ColumnDescriptor| {
        let physical = column.physical_type();
        let length = (physical == Physical::FIXED_LEN_BYTE_ARRAY).then(|| column.type_length());
        (physical, length, column.max_def_level(), column.max_rep_level())
    };
    let mut pairs = first.columns().iter().zip(own.columns());
    let Some((first, own)) = pairs.find(|(first, own)| storage(first) != storage(own)) else {
        return Ok(());
    };
    Err(file.invalid(format!(
        "its schema differs from the first input's: the column {} is stored in another way, as {} \
         here and as {} there",
        own.path(),
        own.physical_type(),
        first.physical_type()
    )))
}
