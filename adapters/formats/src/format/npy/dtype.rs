//! Turns the description of a NumPy dtype into the shape of a record.

use extsort_core::Error;

use super::literal::{self, Literal};
use crate::field::{Member, Shape};
use crate::limits::{MAX_FIELDS, MAX_HEADER_SIZE, MAX_NESTING, MAX_RECORD_SIZE};
use crate::{ByteOrder, FieldType};

/// The largest of the types that ml_dtypes adds to NumPy.
const MAX_EXTENSION_SIZE: usize = 4;

/// The dtype of raw records: a `descr` literal, or a bare type such as `<f8`.
pub fn parse(descr: &str) -> extsort_core::Result<Shape> {
    let descr = descr.trim();
    let shape = if descr.len() as u64 > MAX_HEADER_SIZE {
        Err(format!("it is longer than {MAX_HEADER_SIZE} bytes"))
    } else if descr.starts_with(['[', '(', '\'', '"']) {
        literal::parse(descr).and_then(|descr| record(&descr, &[]))
    } else {
        record(&Literal::Text(descr.into()), &[])
    };
    shape.map_err(|cause| Error::invalid_option(format!("cannot use the dtype: {cause}")))
}

/// The shape of a record that is an array of `descr` with these axes. An error gives the cause.
pub fn record(descr: &Literal<'_>, axes: &[Literal<'_>]) -> Result<Shape, String> {
    let shape = Reader { fields: 0 }.array(descr, axes, 0)?;
    if shape.size() == 0 {
        return Err("its records have no bytes, so there is nothing to sort".into());
    }
    Ok(shape)
}

struct Reader {
    fields: usize,
}

impl Reader {
    fn array(&mut self, descr: &Literal, axes: &[Literal], depth: usize) -> Result<Shape, String> {
        if depth > MAX_NESTING {
            return Err(format!("it is nested more than {MAX_NESTING} deep"));
        }
        let shape = match (axes, descr) {
            ([Literal::Integer(count), axes @ ..], _) => Shape::Array(
                Box::new(self.array(descr, axes, depth + 1)?),
                usize::try_from(*count).unwrap_or(usize::MAX),
            ),
            ([_, ..], _) => return Err("a shape holds something other than lengths".into()),
            ([], Literal::Text(code)) => value(code)?,
            ([], Literal::List(fields)) => self.structure(fields, depth + 1)?,
            ([], Literal::Tuple(parts)) => self.typed(parts, depth + 1)?,
            _ => return Err(malformed()),
        };
        if shape.size() > MAX_RECORD_SIZE {
            return Err(format!(
                "its records are larger than the limit of {MAX_RECORD_SIZE} bytes"
            ));
        }
        Ok(shape)
    }

    /// A type, and perhaps the shape of a sub-array.
    fn typed(&mut self, parts: &[Literal], depth: usize) -> Result<Shape, String> {
        match parts {
            [descr, Literal::Tuple(axes)] => self.array(descr, axes, depth),
            [descr, axes @ ..] if axes.len() <= 1 => self.array(descr, axes, depth),
            _ => Err(malformed()),
        }
    }

    fn structure(&mut self, fields: &[Literal], depth: usize) -> Result<Shape, String> {
        let mut members = Vec::new();
        let mut offset = 0usize;
        for field in fields {
            let Literal::Tuple(parts) = field else { return Err(malformed()) };
            let (label, parts) = parts.split_first().ok_or_else(malformed)?;
            let name = match label {
                Literal::Tuple(title_and_name) => title_and_name.last(),
                name => Some(name),
            };
            let Some(Literal::Text(name)) = name else { return Err(malformed()) };
            let shape = self.typed(parts, depth)?;
            let size = shape.size();
            let is_padding =
                name.is_empty() && matches!(parts, [Literal::Text(code), ..] if code.contains('V'));
            if !is_padding {
                members.push(Member { name: name.clone(), offset, shape });
                self.fields += 1;
            }
            if self.fields > MAX_FIELDS {
                return Err(format!("it has more than {MAX_FIELDS} fields"));
            }
            offset = offset.saturating_add(size);
        }
        Ok(Shape::Struct(members, offset))
    }
}

fn malformed() -> String {
    "its description is neither a type such as '<f8' nor a list of (name, type[, shape])".into()
}

/// A type such as `<f8`, `|S10` or `<M8[ns]`: byte order, kind, size and unit.
fn value(text: &str) -> Result<Shape, String> {
    let order = match text.as_bytes() {
        [b'<', ..] => ByteOrder::Little,
        [b'>', ..] => ByteOrder::Big,
        _ if cfg!(target_endian = "big") => ByteOrder::Big,
        _ => ByteOrder::Little,
    };
    let code = text.strip_prefix(['<', '>', '|', '=']).unwrap_or(text);
    let code = &*kind_and_size(code);
    let (kind, rest) = code.split_at_checked(1).unwrap_or_default();
    let (size, unit) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
    let field_type = match (kind, size.parse(), unit) {
        ("O", ..) => {
            return Err("it has an object dtype, whose values are pickled and have no fixed \
                        width; convert them to numbers or to S or U strings"
                .into());
        }
        // NumPy gives its own void type no byte order, so this is a number from another package.
        ("V", Ok(size @ 1..=MAX_EXTENSION_SIZE), "") if text.starts_with(['<', '>']) => {
            return Ok(Shape::Unordered(size, format!("bfloat16 and other add-on ({text})")));
        }
        ("S" | "V", Ok(size), "") | ("b", Ok(size @ 1), "") => FieldType::Bytes(size),
        ("u", Ok(1), "") => FieldType::Unsigned(1, ByteOrder::Little),
        ("i", Ok(1), "") => FieldType::Signed(1, ByteOrder::Little),
        ("u", Ok(size @ (2 | 4 | 8)), "") => FieldType::Unsigned(size, order),
        ("i", Ok(size @ (2 | 4 | 8)), "") => FieldType::Signed(size, order),
        ("f", Ok(size @ (2 | 4 | 8)), "") => FieldType::Float(size, order),
        ("M" | "m", Ok(8), _) => FieldType::Time(order),
        ("U", Ok(count), "") => return Ok(Shape::Characters(FieldType::Unsigned(4, order), count)),
        ("f", Ok(size @ (12 | 16)), "") => {
            return Ok(Shape::Unordered(size, format!("long double ({text})")));
        }
        ("c", Ok(size @ (8 | 16 | 24 | 32)), "") => {
            return Ok(Shape::Unordered(size, format!("complex ({text})")));
        }
        _ => return Err(format!("{text:?} is not a NumPy type such as '<f8' or '|S10'")),
    };
    Ok(Shape::Value(field_type, code.into()))
}

/// Turns NumPy's other spellings of a type, such as `d` and `float64`, into the usual one, `f8`.
fn kind_and_size(code: &str) -> String {
    let long = size_of::<std::ffi::c_long>();
    let usual = match code {
        "?" | "bool" => "b1",
        "b" | "int8" | "byte" => "i1",
        "B" | "uint8" | "ubyte" => "u1",
        "h" | "int16" | "short" => "i2",
        "H" | "uint16" | "ushort" => "u2",
        "i" | "int32" | "intc" => "i4",
        "I" | "uint32" | "uintc" => "u4",
        "l" | "long" => return format!("i{long}"),
        "L" | "ulong" => return format!("u{long}"),
        "q" | "int64" | "longlong" => "i8",
        "Q" | "uint64" | "ulonglong" => "u8",
        "e" | "float16" | "half" => "f2",
        "f" | "float32" | "single" => "f4",
        "d" | "float64" | "double" => "f8",
        "float128" => "f16",
        "F" | "complex64" | "csingle" => "c8",
        "D" | "complex128" | "cdouble" => "c16",
        "c" => "S1",
        "object" => "O",
        other => other,
    };
    let prefixes = [("datetime64", "M8"), ("timedelta64", "m8"), ("a", "S")];
    let respelled = |(name, kind)| Some(format!("{kind}{}", usual.strip_prefix(name)?));
    prefixes.into_iter().find_map(respelled).unwrap_or_else(|| usual.into())
}
