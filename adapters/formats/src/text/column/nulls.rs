//! The spellings of a missing cell.

use std::sync::Arc;

use super::trim;

/// What programs and spreadsheets write among numbers and dates, in any letter case.
const WORDS: &[&str] = &[
    "", "-", "--", ".", "?", "\\N", "NA", "N/A", "<NA>", "NaN", "NaT", "nil", "None", "null",
    "#N/A", "#NA", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!",
];

/// Those that the options add.
#[derive(Clone, Debug, Default)]
pub struct Nulls(Arc<[String]>);

impl Nulls {
    pub fn new(spellings: &[String]) -> Self {
        Self(spellings.into())
    }

    /// Whether `cell` is missing, whatever the type of its column.
    #[inline(always)]
    pub fn has(&self, cell: &[u8]) -> bool {
        cell.is_empty() || self.0.iter().any(|null| null.as_bytes() == cell)
    }

    /// Whether it is missing among numbers or dates. Ask only of what is no value, since NaN is a number.
    pub fn has_among_values(&self, cell: &[u8]) -> bool {
        let cell = trim(cell);
        self.has(cell) || WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
    }
}
