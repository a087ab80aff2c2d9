//! The columns of a binary table.

use super::unit::{MAX_INDEX, Unit, inconsistent};
use crate::ByteOrder::{Big, Little};
use crate::FieldType;
use crate::field::{Coding, Member, NullValue, Shape};
use crate::format::Scale;

pub struct Columns {
    pub shape: Shape,
    pub scales: Vec<Scale>,
    names: Vec<String>,
    units: Vec<Option<String>>,
    /// How each column is stored, whatever its dimensions are.
    storage: Vec<Shape>,
}

impl Columns {
    pub fn of(unit: &Unit, row_size: usize) -> Result<Self, String> {
        let count = unit.count("TFIELDS")?;
        if count > MAX_INDEX {
            return Err(inconsistent(&format!("TFIELDS is {count}")));
        }
        let mut members = Vec::new();
        let mut scales = Vec::new();
        let mut storage = Vec::new();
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
            let null = null.map(NullValue::Signed);
            let text = unit.text(&format!("TFORM{number}")).unwrap_or_default();
            let invalid = || {
                inconsistent(&format!("TFORM{number} is {text:?}, not a form such as 'J' or '8A'"))
            };
            let form = Form::parse(&text).ok_or_else(invalid)?;
            let stored = form.shape(&scale, null).ok_or_else(invalid)?;
            let size = stored.size();
            let dimensions = unit.text(&format!("TDIM{number}"));
            let shape = form.strings(dimensions.as_deref()).unwrap_or_else(|| stored.clone());
            members.push(Member { name, offset, shape });
            storage.push(stored);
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
            storage,
        })
    }

    pub fn can_share_rows_with(&self, other: &Self) -> bool {
        self.names == other.names
            && self.storage == other.storage
            && self.units == other.units
            && self.scales == other.scales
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

/// The value of `TFORMn`.
struct Form<'a> {
    count: usize,
    /// The type, in upper case.
    letter: u8,
    /// Characters that only some types use.
    rest: &'a str,
}

impl<'a> Form<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim_start();
        let after_count = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let count = match &text[..text.len() - after_count.len()] {
            "" => 1,
            digits => digits.parse().ok()?,
        };
        let (letter, rest) = after_count.split_at_checked(1)?;
        Some(Self { count, letter: letter.as_bytes()[0].to_ascii_uppercase(), rest })
    }

    fn shape(&self, scale: &Scale, null: Option<NullValue>) -> Option<Shape> {
        let count = self.count;
        let integer = |field_type| Shape::Coded(field_type, scale.coding(null));
        let float = |size| Shape::Coded(FieldType::Float(size, Big), scale.coding(None));
        let element = match self.letter {
            b'A' => return Some(string(count)),
            b'X' => {
                return Some(Shape::Value(
                    FieldType::Bytes(count.div_ceil(8)),
                    format!("{count}X"),
                ));
            }
            b'L' => logical(),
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

    /// The shape of a column that holds several strings, each with an end of its own. Their width
    /// is the first of its `dimensions`, as in `(5,4)`, or is in its form: `20A5` or `20A:SSTR5`.
    fn strings(&self, dimensions: Option<&str>) -> Option<Shape> {
        let first_dimension = dimensions.and_then(|all| all.split(['(', ',', ')']).nth(1));
        let width = first_dimension.unwrap_or(self.rest.trim_start_matches(":SSTR"));
        let width: usize = width.trim().parse().ok()?;
        let has_several = self.letter == b'A' && (1..self.count).contains(&width);
        has_several.then(|| Shape::Array(Box::new(string(width)), self.count / width))
    }
}

fn string(size: usize) -> Shape {
    Shape::Coded(FieldType::Bytes(size), Coding { is_padded: true, ..Coding::default() })
}

/// A logical is F or T, or 0 for neither.
fn logical() -> Shape {
    let null = Some(NullValue::Unsigned(0));
    let coding = Coding { null, is_logical: true, ..Coding::default() };
    Shape::Coded(FieldType::Unsigned(1, Little), coding)
}
