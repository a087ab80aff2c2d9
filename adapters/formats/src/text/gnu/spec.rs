//! A key as GNU sort's users write it: `F[.C][OPTS][,F[.C][OPTS]]`.

use extsort_core::Result;

use super::ordering::Letters;
use crate::text::key::digits;

const RANDOM: u8 = b'R';

/// Where a key starts or ends.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    /// The fields in front of it.
    pub field: usize,
    /// The characters of its field that come before the key, or that the key has. An end with none is
    /// the end of the field.
    pub characters: usize,
    pub skips_blanks: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct KeySpec {
    pub start: Position,
    /// `None` is the end of the line.
    pub end: Option<Position>,
    pub letters: Letters,
}

/// One side of the comma, as it is written.
struct Side<'a> {
    field: usize,
    character: Option<usize>,
    letters: &'a [u8],
}

impl<'a> Side<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (field, rest) = count(text.as_bytes())?;
        let (character, letters) = match rest.strip_prefix(b".") {
            Some(rest) => count(rest).map(|(character, rest)| (Some(character), rest))?,
            None => (None, rest),
        };
        letters.iter().all(u8::is_ascii_alphabetic).then_some(Self { field, character, letters })
    }

    fn position(&self, characters: usize) -> Position {
        Position { field: self.field - 1, characters, skips_blanks: self.letters.contains(&b'b') }
    }
}

/// The number that `text` starts with, and what is left.
fn count(text: &[u8]) -> Option<(usize, &[u8])> {
    let (digits, rest) = digits(text);
    let add =
        |count: usize, digit: &u8| count.saturating_mul(10).saturating_add((digit - b'0').into());
    (!digits.is_empty()).then(|| (digits.iter().fold(0, add), rest))
}

fn sides(spec: &str) -> Option<(Side<'_>, Option<Side<'_>>)> {
    match spec.split_once(',') {
        Some((start, end)) => Some((Side::parse(start)?, Some(Side::parse(end)?))),
        None => Some((Side::parse(spec)?, None)),
    }
}

impl KeySpec {
    /// Whether `spec` is meant as such a key, rather than as a name such as `1st`.
    pub fn is_meant(spec: &str) -> bool {
        let is_option =
            |&letter: &u8| letter == RANDOM || Letters::default().with(letter).is_some();
        sides(spec).is_some_and(|(start, end)| end.is_some() || start.letters.iter().all(is_option))
    }

    pub fn parse(spec: &str) -> Result<Self> {
        let Some((start, end)) = sides(spec) else {
            refuse!(
                "the key {spec:?} is not of GNU sort's kind, F[.C][OPTS][,F[.C][OPTS]], and cannot \
                 go with its keys and orderings"
            )
        };
        let mut letters = Letters::default();
        for side in [&start].into_iter().chain(&end) {
            if side.field == 0 {
                refuse!("the key {spec:?} names field 0; fields count from 1");
            }
            for &letter in side.letters {
                letters = match (letters.with(letter), char::from(letter)) {
                    (Some(letters), _) => letters,
                    _ if letter == RANDOM => {
                        refuse!("the key {spec:?} has R, a random order, which is not supported")
                    }
                    (None, letter) => {
                        refuse!("the key {spec:?} has {letter}, which is no ordering")
                    }
                };
            }
        }
        let Some(before) = start.character.unwrap_or(1).checked_sub(1) else {
            refuse!("the key {spec:?} starts at character 0; characters count from 1")
        };
        let end = end.map(|end| end.position(end.character.unwrap_or(0)));
        Ok(Self { start: start.position(before), end, letters })
    }

    /// A key without options of its own takes those of the whole sort.
    pub fn or_global(mut self, global: Letters) -> Self {
        if self.letters.is_empty() {
            self.letters = global;
            for position in [&mut self.start].into_iter().chain(&mut self.end) {
                position.skips_blanks = global.has(b'b');
            }
        }
        self
    }
}
