//! The columns of a binary table.

use super::unit::{MAX_INDEX, Unit, inconsistent};
use crate::ByteOrder::{Big, Little};
use crate::FieldType;
use crate::field::{Member, Shape};
use crate::format::Scale;

/// Tables whose columns are equal can share their rows.
#[derive(PartialEq)]
pub struct Columns {
    pub shape: Shape,
    pub scales: Vec<Scale>,
    names: Vec<String>,
    units: Vec<Option<String>>,
}

impl Columns {
    pub fn of(unit: &Unit, row_size: usize) -> Result<Self, String> {
        let count = unit.count("TFIELDS")?;
        if count > MAX_INDEX {
            return Err(inconsistent(&format!("TFIELDS is {count}")));
        }
        let mut members = Vec::new();
        let mut scales = Vec::new();
        let mut offset = 0usize;
        for number in 1..=count {
            let name = unit.text(&format!("TTYPE{number}")).filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| format!("col{number}"));
            let scale = Scale {
                name: name.clone(),
                factor: unit.real(&format!("TSCAL{number}"))?.unwrap_or(1.0),
                offset: unit.real(&format!("TZERO{number}"))?.unwrap_or(0.0),
            };
            // Some writers give a float or a string a null value, which has no meaning there.
            let null = unit.integer(&format!("TNULL{number}")).unwrap_or(None);
            let form = unit.text(&format!("TFORM{number}")).unwrap_or_default();
            let shape = shape(&form, &scale, null).ok_or_else(|| {
                inconsistent(&format!("TFORM{number} is {form:?}, not a form such as 'J' or '8A'"))
            })?;
            let size = shape.size();
            members.push(Member { name, offset, shape });
            scales.push(scale);
            offset = offset.saturating_add(size);
        }
        if offset != row_size {
            let cause = format!("its columns take {offset} bytes, but NAXIS1 is {row_size}");
            return Err(inconsistent(&cause));
        }
        Ok(Self {
            names: members.iter().map(|member| member.name.clone()).collect(),
            units: (1..=count).map(|number| unit.text(&format!("TUNIT{number}"))).collect(),
            shape: Shape::Struct(members, row_size),
            scales,
        })
    }

    /// FITS ignores the case of names. Gives the name that starts a key the case of its column.
    pub fn match_case(&self, spec: &mut String) {
        let starts_spec = |name: &&String| {
            spec.split_at_checked(name.len()).is_some_and(|(start, rest)| {
                start.eq_ignore_ascii_case(name)
                    && (rest.is_empty() || rest.starts_with([':', '.']))
            })
        };
        let matches: Vec<_> = self.names.iter().filter(starts_spec).collect();
        if let [name] = matches[..] {
            spec.replace_range(..name.len(), name);
        }
    }
}

/// A form is a count, a letter for the type, and characters that only some types use.
fn shape(form: &str, scale: &Scale, null: Option<i64>) -> Option<Shape> {
    let form = form.trim_start();
    let rest = form.trim_start_matches(|c: char| c.is_ascii_digit());
    let count = match &form[..form.len() - rest.len()] {
        "" => 1usize,
        digits => digits.parse().ok()?,
    };
    let bytes = |size| Shape::Value(FieldType::Bytes(size), form.into());
    let integer = |field_type| Shape::Coded(field_type, scale.coding(null));
    let float = |size| Shape::Coded(FieldType::Float(size, Big), scale.coding(None));
    let element = match rest.bytes().next()?.to_ascii_uppercase() {
        b'A' => return Some(bytes(count)),
        b'X' => return Some(bytes(count.div_ceil(8))),
        // A logical is F or T, or 0 for neither.
        b'L' => Shape::Value(FieldType::Bytes(1), "L".into()),
        b'B' => integer(FieldType::Unsigned(1, Little)),
        b'I' => integer(FieldType::Signed(2, Big)),
        b'J' => integer(FieldType::Signed(4, Big)),
        b'K' => integer(FieldType::Signed(8, Big)),
        b'E' => float(4),
        b'D' => float(8),
        b'C' => Shape::Unordered(8, "complex".into()),
        b'M' => Shape::Unordered(16, "complex".into()),
        b'P' => Shape::Unordered(8, "variable-length array".into()),
        b'Q' => Shape::Unordered(16, "variable-length array".into()),
        _ => return None,
    };
    Some(if count == 1 { element } else { Shape::Array(Box::new(element), count) })
}
