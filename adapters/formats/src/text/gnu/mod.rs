//! GNU sort's keys: fields of a line, each compared in one of its orderings.

mod float;
mod ordering;
mod spec;

use extsort_core::Result;

pub use self::ordering::Letters;
use self::ordering::Ordering;
pub use self::spec::KeySpec;
use self::spec::Position;
use super::key::invert;
use super::places::{Places, find_either};
use crate::limits::MAX_FIELDS;

#[derive(Clone, Debug)]
pub struct GnuKey {
    parts: Vec<Part>,
    /// Without one, a field is blanks and then other bytes.
    separator: Option<u8>,
    /// The last field that a part starts or ends in, from 0.
    last_field: usize,
}

#[derive(Clone, Debug)]
struct Part {
    spec: KeySpec,
    ordering: Ordering,
    is_descending: bool,
    /// A part with options of its own keeps its direction in a reversed sort.
    has_own_options: bool,
}

/// What is kept from line to line.
#[derive(Default)]
pub struct Buffers {
    /// Where the fields of the line end, as far as a part needs them.
    ends: Vec<usize>,
    text: Vec<u8>,
}

impl GnuKey {
    /// With no `specs`, the `global` options order the whole line.
    pub fn new(specs: &[String], global: Letters, separator: Option<u8>) -> Result<Self> {
        if specs.len() > MAX_FIELDS {
            refuse!("a key has at most {MAX_FIELDS} fields");
        }
        let mut specs: Vec<_> =
            specs.iter().map(|spec| KeySpec::parse(spec)).collect::<Result<_>>()?;
        if specs.is_empty() {
            specs.push(KeySpec::default());
        }
        let fields = specs.iter().flat_map(|spec| [spec.start].into_iter().chain(spec.end));
        let last_field = fields.map(|position| position.field).max().unwrap_or(0);
        let part = |own: KeySpec| {
            let spec = own.or_global(global);
            let ordering = Ordering::new(spec.letters)?;
            let is_descending = own.letters.has(b'r');
            Ok(Part { spec, ordering, is_descending, has_own_options: !own.letters.is_empty() })
        };
        Ok(Self {
            parts: specs.into_iter().map(part).collect::<Result<_>>()?,
            separator,
            last_field,
        })
    }

    /// The key for a sort that turns the order of the keys round.
    pub fn for_reverse(&self) -> Self {
        let mut key = self.clone();
        key.parts.iter_mut().for_each(|part| part.is_descending ^= part.has_own_options);
        key
    }

    pub fn separator(&self) -> Option<u8> {
        self.separator
    }

    /// The last field that a part starts or ends in, from 0.
    pub fn last_field(&self) -> usize {
        self.last_field
    }

    /// What each part is compared as.
    pub fn ordering_names(&self) -> impl Iterator<Item = &'static str> {
        self.parts.iter().map(|part| part.ordering.name())
    }

    /// The text of each part of `line`.
    pub fn texts<'a>(&self, line: &'a [u8]) -> Vec<&'a [u8]> {
        let mut ends = Vec::new();
        self.find_ends(line, line.len(), &mut ends);
        self.parts.iter().map(|part| self.text(&part.spec, line, &ends)).collect()
    }

    /// Appends the key of the line that is the first `size` of `bytes`.
    #[inline(always)]
    pub fn write(&self, bytes: &[u8], size: usize, buffers: &mut Buffers, key: &mut Vec<u8>) {
        self.find_ends(bytes, size, &mut buffers.ends);
        for part in &self.parts {
            let start = key.len();
            let text = self.text(&part.spec, &bytes[..size], &buffers.ends);
            part.ordering.write(text, &mut buffers.text, key);
            if part.is_descending {
                invert(&mut key[start..]);
            }
        }
    }

    /// Finds where each field ends, up to the last that is needed, but for one that ends the line.
    #[inline(always)]
    fn find_ends(&self, bytes: &[u8], size: usize, ends: &mut Vec<usize>) {
        ends.clear();
        let sought = self.separator.map_or(BLANKS, |separator| [separator; BLANKS.len()]);
        let mut places = Places::new(bytes, size, |block| find_either(block, sought));
        let mut after_blank = 0;
        while ends.len() <= self.last_field
            && let Some(place) = places.next()
        {
            if self.separator.is_some() || place != after_blank {
                ends.push(place);
            }
            after_blank = place + 1;
        }
    }

    #[inline(always)]
    fn text<'a>(&self, spec: &KeySpec, line: &'a [u8], ends: &[usize]) -> &'a [u8] {
        let end_of = |field: usize| ends.get(field).copied().unwrap_or(line.len());
        let place = |Position { field, characters, skips_blanks }| {
            let gap = usize::from(self.separator.is_some());
            let start = field.checked_sub(1).map_or(0, |before| end_of(before) + gap);
            let rest = line.get(start..).unwrap_or_default();
            let rest = if skips_blanks { skip_blanks(rest) } else { rest };
            line.len() - rest.len().saturating_sub(characters)
        };
        let end = match spec.end {
            None => line.len(),
            Some(Position { field, characters: 0, .. }) => end_of(field),
            Some(position) => place(position),
        };
        line.get(place(spec.start)..end).unwrap_or_default()
    }
}

/// A line feed is in a line only if lines end in NUL.
const BLANKS: [u8; 3] = *b" \t\n";

#[inline(always)]
fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

#[inline(always)]
fn skip_blanks(text: &[u8]) -> &[u8] {
    &text[text.iter().position(|byte| !is_blank(byte)).unwrap_or(text.len())..]
}
