//! The names of a record's fields, and how keys that use them become plain fields.

use extsort_core::Result;

use super::spec::Suffixes;
use super::{Coding, Field, FieldType};
use crate::limits::MAX_FIELDS;

/// The most names that an error lists.
const LISTED: usize = 40;

/// What a record, or a piece of one, is made of.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// One value, with the code of its NumPy type if it has one: inputs must agree on that too.
    Value(FieldType, String),
    /// One value that is stored in a file's own way, as in a column of FITS.
    Coded(FieldType, Coding),
    /// A string of this many characters, each of this type.
    Characters(FieldType, usize),
    /// Bytes that can be moved but not compared, and the name of their type.
    Unordered(usize, String),
    /// This many elements, named by number.
    Array(Box<Shape>, usize),
    /// Named members in this many bytes.
    Struct(Vec<Member>, usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub offset: usize,
    pub shape: Shape,
}

impl Shape {
    pub fn size(&self) -> usize {
        match self {
            Self::Value(field_type, _) | Self::Coded(field_type, _) => field_type.size(),
            Self::Characters(field_type, count) => field_type.size().saturating_mul(*count),
            Self::Array(element, count) => element.size().saturating_mul(*count),
            Self::Unordered(size, _) | Self::Struct(_, size) => *size,
        }
    }

    /// The offset and shape of the piece at a path such as `position.x` or `samples.3`. A name
    /// may itself hold dots.
    fn find(&self, path: &str) -> Option<(usize, &Self)> {
        fn descend<'a>(offset: usize, shape: &'a Shape, rest: &str) -> Option<(usize, &'a Shape)> {
            if rest.is_empty() {
                return Some((offset, shape));
            }
            let (inner, shape) = shape.find(rest.strip_prefix('.')?)?;
            Some((offset + inner, shape))
        }
        match self {
            Self::Array(element, count) => {
                let (index, rest) = path.split_at(path.find('.').unwrap_or(path.len()));
                let index: usize = index.parse().ok().filter(|index| index < count)?;
                descend(index * element.size(), element, rest)
            }
            Self::Struct(members, _) => {
                let exact = members.iter().find(|member| member.name == path);
                exact.into_iter().chain(members).find_map(|member| {
                    descend(member.offset, &member.shape, path.strip_prefix(&member.name)?)
                })
            }
            _ => None,
        }
    }

    /// The offset and shape of a member or an element, counted from 0, or backwards from -1.
    fn column(&self, number: isize) -> Option<(usize, &Self)> {
        let among = |count: usize| match usize::try_from(number) {
            Ok(index) => Some(index).filter(|&index| index < count),
            Err(_) => count.checked_add_signed(number),
        };
        match self {
            Self::Array(element, count) => Some((among(*count)? * element.size(), element)),
            Self::Struct(members, _) => {
                let member = &members[among(members.len())?];
                Some((member.offset, &member.shape))
            }
            _ => None,
        }
    }

    /// The number that the byte at `offset` is part of, if there is one. A `u8` is how NumPy holds
    /// plain bytes, so it does not count.
    fn number_at(&self, offset: usize) -> Option<Field> {
        let within = |start: usize, shape: &Self| {
            let rest = offset.checked_sub(start).filter(|&rest| rest < shape.size())?;
            shape.number_at(rest).map(|field| Field { offset: start + field.offset, ..field })
        };
        match self {
            Self::Value(field_type, _) | Self::Coded(field_type, _) if is_view(*field_type) => None,
            Self::Value(FieldType::Unsigned(1, _), _) => None,
            Self::Value(field_type, _) if offset < self.size() => Some(Field::new(0, *field_type)),
            Self::Coded(field_type, coding) if offset < self.size() => {
                Some(Field { coding: *coding, ..Field::new(0, *field_type) })
            }
            Self::Array(element, _) if offset < self.size() => {
                within(offset - offset % element.size(), element)
            }
            Self::Struct(members, _) => members.iter().find_map(|m| within(m.offset, &m.shape)),
            _ => None,
        }
    }

    /// All the values of this shape at `offset`, in order.
    fn flatten(&self, offset: usize, out: &mut Vec<Field>) -> Result<()> {
        match self {
            _ if self.size() == 0 => {}
            Self::Value(field_type, _) => out.push(Field::new(offset, *field_type)),
            Self::Coded(field_type, coding) => {
                out.push(Field { coding: *coding, ..Field::new(offset, *field_type) });
            }
            Self::Characters(field_type, count) => {
                out.push(Field { elements: Some(*count), ..Field::new(offset, *field_type) });
            }
            Self::Unordered(_, name) => {
                refuse!("{name} values cannot be part of a key; choose other fields as the key")
            }
            Self::Struct(members, _) => {
                members.iter().try_for_each(|m| m.shape.flatten(offset + m.offset, out))?;
            }
            Self::Array(element, count) => {
                let step = element.size();
                let mut first = Vec::new();
                element.flatten(offset, &mut first)?;
                match first[..] {
                    [] => {}
                    // Each padded string has an end of its own.
                    [field] if field.size() == step && !field.coding.is_padded => out.push(Field {
                        elements: Some(count * field.elements.unwrap_or(1)),
                        ..field
                    }),
                    _ => {
                        let element = |index| {
                            first
                                .iter()
                                .map(move |f| Field { offset: f.offset + index * step, ..*f })
                        };
                        out.extend((0..*count).flat_map(element).take(MAX_FIELDS + 1));
                    }
                }
            }
        }
        if out.len() > MAX_FIELDS {
            refuse!("the key has more than {MAX_FIELDS} fields; choose fewer as the key");
        }
        Ok(())
    }

    fn list(&self, prefix: &str, out: &mut Vec<String>) {
        match self {
            Self::Array(_, 1) => out.push(format!("{prefix}0")),
            Self::Array(_, count @ 2..) => out.push(format!("{prefix}0 to {prefix}{}", count - 1)),
            Self::Struct(members, _) => {
                for member in members {
                    if out.len() > LISTED {
                        break;
                    }
                    let name = format!("{prefix}{}", member.name.escape_debug());
                    out.push(if name.is_empty() { r#""""#.into() } else { name.clone() });
                    member.shape.list(&(name + "."), out);
                }
            }
            _ => {}
        }
    }
}

/// Whether a type is a way to look at bytes, whatever numbers they belong to.
fn is_view(field_type: FieldType) -> bool {
    matches!(field_type, FieldType::Bytes(_) | FieldType::Bits(..) | FieldType::Morton(_))
}

/// All that a key can name: the fields that the user named, then the record's own.
pub struct Names<'a> {
    named: Shape,
    record: &'a Shape,
}

impl<'a> Names<'a> {
    /// Refuses a name that is given twice, or that the record has already.
    pub fn new(named: &[(String, Field)], record: &'a Shape) -> Result<Self> {
        if named.len() > MAX_FIELDS {
            refuse!("{} fields are named, and the limit is {MAX_FIELDS}", named.len());
        }
        let mut seen = std::collections::HashSet::new();
        let mut members = Vec::new();
        for (name, field) in named {
            if !seen.insert(name) || record.find(name).is_some() {
                refuse!("two fields are named {name:?}");
            }
            let shape = Shape::Coded(field.field_type.check()?, field.coding);
            members.push(Member { name: name.clone(), offset: field.offset, shape });
        }
        Ok(Self { named: Shape::Struct(members, record.size()), record })
    }

    /// The fields that `NAME` or `OFFSET:TYPE`, with any suffixes, stands for.
    pub fn resolve(&self, spec: &str) -> Result<Vec<Field>> {
        // A name may end in ":desc" or look like a place, so names are tried first.
        for (name, suffixes) in Suffixes::readings(spec) {
            if let Some((offset, shape)) = self.find(name) {
                let mut fields = Vec::new();
                shape.flatten(offset, &mut fields)?;
                let is_bytes = |field: &Field| matches!(field.field_type, FieldType::Bytes(_));
                let has_numbers = !fields.iter().all(is_bytes);
                for field in &mut fields {
                    *field = suffixes.apply(*field);
                    // In a structure, the place for nulls is meant for the numbers.
                    if has_numbers && is_bytes(field) {
                        field.nulls = None;
                    }
                }
                return Ok(fields);
            }
        }
        let (name, _) = Suffixes::split(spec);
        let mut choices = Vec::new();
        self.named.list("", &mut choices);
        self.record.list("", &mut choices);
        if choices.is_empty() {
            return Ok(vec![self.place(spec)?]);
        }
        let head = name.split_once(':');
        let is_named = head.is_some_and(|(head, _)| self.find(head).is_some());
        if let Some((head, word)) = head
            && head.trim().parse::<usize>().is_ok()
            && (!is_named || word.contains(|c: char| c.is_ascii_digit()))
        {
            return Ok(vec![self.place(spec)?]);
        } else if let Some((_, word)) = head.filter(|_| is_named) {
            return Err(Suffixes::unknown(word, spec));
        }
        if choices.len() > LISTED {
            choices.truncate(LISTED);
            choices.push("and more".into());
        }
        refuse!("no field is named {name:?}; the fields are {}", choices.join(", "))
    }

    fn find(&self, name: &str) -> Option<(usize, &Shape)> {
        self.named.find(name).or_else(|| self.record.find(name)).or_else(|| self.column(name))
    }

    /// The column that a name such as `#2` counts to: among the named fields if there are any, and
    /// otherwise among the record's own.
    fn column(&self, name: &str) -> Option<(usize, &Shape)> {
        let number = name.strip_prefix('#')?.parse().ok()?;
        let has_named = self.named.column(0).is_some();
        if has_named { self.named.column(number) } else { self.record.column(number) }
    }

    /// Parses `OFFSET:TYPE[:desc]`, and refuses to read one of the record's numbers as another.
    fn place(&self, spec: &str) -> Result<Field> {
        let field: Field = spec.parse()?;
        if is_view(field.field_type) {
            return Ok(field);
        }
        let Some(number) = field.range().find_map(|offset| self.record.number_at(offset)) else {
            return Ok(field);
        };
        if (number.offset, number.field_type) != (field.offset, field.field_type) {
            refuse!("the dtype has {number} where {spec:?} is; give that, or a name or column");
        }
        Ok(Field { coding: number.coding, ..field })
    }

    /// All of the record's own values, in order, but for the bytes of `except`.
    pub fn everything(&self, except: impl Iterator<Item = Field>) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        self.record.flatten(0, &mut fields)?;
        for gap in except.map(|field| field.range()) {
            fields = fields.into_iter().flat_map(|field| field.without(&gap)).collect();
            if fields.is_empty() {
                refuse!("the whole record is summed, which leaves no key to group by");
            }
        }
        Ok(fields)
    }
}
