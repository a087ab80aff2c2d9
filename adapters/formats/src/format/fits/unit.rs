//! The header of one unit: cards of 80 characters, each a keyword, a value and a comment.
//!
//! The cards are kept as they are, so that all but those that change are copied byte for byte.

use std::collections::{BTreeMap, HashMap};

use extsort_core::{Error, Result, Source};

use crate::limits::MAX_HEADER_SIZE;

pub const BLOCK_SIZE: u64 = 2880;
pub const CARD_SIZE: usize = 80;

const KEYWORD_SIZE: usize = 8;

/// The keyword and `= ` stand in front of a value.
const VALUE_START: usize = 10;

/// The most axes, and the most columns.
pub const MAX_INDEX: u64 = 999;

#[derive(Clone)]
pub struct Unit {
    pub header: Vec<u8>,
    /// Where the first card with each keyword starts.
    cards: HashMap<String, usize>,
    /// Without its padding.
    pub data_size: u64,
}

impl Unit {
    /// Reads the header at `start`. `None` means that no extension starts there.
    pub fn read(source: &mut Source<'_>, start: u64, is_primary: bool) -> Result<Option<Self>> {
        let keyword = source.peek(start..start + KEYWORD_SIZE as u64)?;
        if !is_primary && (keyword.is_empty() || !b"XTENSION".starts_with(&keyword)) {
            return Ok(None);
        }
        let mut unit = Self { header: Vec::new(), cards: HashMap::new(), data_size: 0 };
        loop {
            let from = start + unit.header_size();
            let block = source.peek(from..from + BLOCK_SIZE)?;
            if (block.len() as u64) < BLOCK_SIZE {
                return Err(cut_off(source));
            } else if unit.header_size() + BLOCK_SIZE > MAX_HEADER_SIZE {
                let cause = format!("a FITS header has no END within {MAX_HEADER_SIZE} bytes");
                return Err(Error::invalid_input(source.name(), cause));
            } else if unit.add_block(&block) {
                break;
            }
        }
        let size = unit.stated_data_size();
        unit.data_size = size.map_err(|cause| Error::invalid_input(source.name(), cause))?;
        Ok(Some(unit))
    }

    /// Returns whether it is the last.
    fn add_block(&mut self, block: &[u8]) -> bool {
        let start = self.header.len();
        self.header.extend(block);
        for (index, card) in block.chunks(CARD_SIZE).enumerate() {
            let keyword = String::from_utf8_lossy(card[..KEYWORD_SIZE].trim_ascii());
            if keyword == "END" {
                return true;
            } else if card[KEYWORD_SIZE] == b'=' {
                self.cards.entry(keyword.into()).or_insert(start + index * CARD_SIZE);
            }
        }
        false
    }

    fn stated_data_size(&self) -> Result<u64, String> {
        let axes = self.count("NAXIS")?;
        if axes > MAX_INDEX {
            return Err(inconsistent(&format!("NAXIS is {axes}")));
        }
        // Random groups, an old form of the first unit, mark themselves with a first axis of 0.
        let first_axis = if self.is_true("GROUPS") { 2 } else { 1 };
        let mut values = u64::from(axes > 0);
        for axis in first_axis..=axes {
            values = values.saturating_mul(self.count(&format!("NAXIS{axis}"))?);
        }
        let bits = self.integer("BITPIX")?.ok_or_else(|| inconsistent("it has no BITPIX"))?;
        let group = values.saturating_add(self.count_or("PCOUNT", 0)?);
        let all_groups = group.saturating_mul(self.count_or("GCOUNT", 1)?);
        let size = all_groups.saturating_mul(bits.unsigned_abs() / 8);
        // No file is larger, and this leaves room for sums of offsets.
        if size > i64::MAX as u64 / 2 {
            return Err(inconsistent("it states more data than a file can hold"));
        }
        Ok(size)
    }

    pub fn header_size(&self) -> u64 {
        self.header.len() as u64
    }

    pub fn padded_data_size(&self) -> u64 {
        self.data_size.next_multiple_of(BLOCK_SIZE)
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.cards.contains_key(keyword)
    }

    /// What follows the `=` of a card: the value, and the comment with its slash.
    fn parts(&self, keyword: &str) -> Option<(&[u8], &[u8])> {
        let rest = &self.header[*self.cards.get(keyword)?..][KEYWORD_SIZE + 1..CARD_SIZE];
        Some(split_comment(rest))
    }

    /// `None` for a missing card, and for one whose value is left blank.
    fn value(&self, keyword: &str) -> Option<String> {
        let value = self.parts(keyword)?.0.trim_ascii();
        (!value.is_empty()).then(|| String::from_utf8_lossy(value).into())
    }

    /// A string, without its quotes and its trailing blanks.
    pub fn text(&self, keyword: &str) -> Option<String> {
        let value = self.value(keyword)?;
        Some(unquoted(&value).unwrap_or(&value).replace("''", "'"))
    }

    /// Every keyword that has a value, long ones included. Equal values are spelled alike.
    pub fn values(&self) -> BTreeMap<String, String> {
        let mut values: Vec<(String, String)> = Vec::new();
        let value_in = |rest: &[u8]| canonical(split_comment(rest).0);
        for card in self.header.chunks(CARD_SIZE) {
            let (keyword, rest) = card.split_at(KEYWORD_SIZE);
            match keyword.trim_ascii() {
                b"END" => break,
                b"" | b"COMMENT" | b"HISTORY" => {}
                // A long string goes on here, after an ampersand.
                b"CONTINUE" => {
                    if let Some((_, value)) = values.last_mut()
                        && let Some(start) = value.strip_suffix("&'")
                        && let Some(more) = value_in(rest).strip_prefix('\'')
                    {
                        *value = format!("{start}{more}");
                    }
                }
                keyword if keyword == b"HIERARCH" || rest[0] == b'=' => {
                    if let Some(equals) = memchr::memchr(b'=', card) {
                        let keyword = card[..equals].trim_ascii().escape_ascii().to_string();
                        values.push((keyword, value_in(&card[equals + 1..])));
                    }
                }
                _ => {}
            }
        }
        // Of the cards with one keyword, the first counts.
        values.into_iter().rev().filter(|(_, value)| !value.is_empty()).collect()
    }

    pub fn is_true(&self, keyword: &str) -> bool {
        self.value(keyword).as_deref() == Some("T")
    }

    fn parsed<T: std::str::FromStr>(&self, keyword: &str, what: &str) -> Result<Option<T>, String> {
        let Some(value) = self.value(keyword) else { return Ok(None) };
        // Fortran writes the exponent of a double after a D.
        let parsed = value.replace(['D', 'd'], "e").parse();
        parsed.map(Some).map_err(|_| inconsistent(&format!("{keyword} is {value}, not {what}")))
    }

    pub fn integer(&self, keyword: &str) -> Result<Option<i64>, String> {
        self.parsed(keyword, "an integer")
    }

    pub fn real(&self, keyword: &str) -> Result<Option<f64>, String> {
        self.parsed(keyword, "a number")
    }

    pub fn count(&self, keyword: &str) -> Result<u64, String> {
        let count = self.parsed(keyword, "a count")?;
        count.ok_or_else(|| inconsistent(&format!("it has no {keyword}")))
    }

    pub fn count_or(&self, keyword: &str, default: u64) -> Result<u64, String> {
        Ok(self.parsed(keyword, "a count")?.unwrap_or(default))
    }

    /// Gives a card, if there is one, another value. Its comment stays where it is, or moves as
    /// far right as it must.
    pub fn set(&mut self, keyword: &str, value: &str) {
        let Some((old, comment)) = self.parts(keyword) else { return };
        let width = (KEYWORD_SIZE + 1 + old.len()).saturating_sub(VALUE_START + 1);
        let mut card = format!("{keyword:<KEYWORD_SIZE$}= {value:<width$} ").into_bytes();
        card.extend(comment);
        card.resize(CARD_SIZE, b' ');
        self.header[self.cards[keyword]..][..CARD_SIZE].copy_from_slice(&card);
    }

    /// Blanks the cards whose keywords [match](matches) the pattern. The header keeps its size.
    pub fn remove(&mut self, pattern: &str) {
        let mut is_removed = false;
        for card in self.header.chunks_mut(CARD_SIZE) {
            let keyword = String::from_utf8_lossy(card[..KEYWORD_SIZE].trim_ascii());
            is_removed = matches(pattern, &keyword) || is_removed && keyword == "CONTINUE";
            if is_removed {
                card.fill(b' ');
            }
        }
        self.cards.retain(|keyword, _| !matches(pattern, keyword));
    }

    /// The standard wants the mandatory integers to end in column 30.
    pub fn set_count(&mut self, keyword: &str, count: u64) {
        if self.count(keyword) != Ok(count) {
            self.set(keyword, &format!("{count:>20}"));
        }
    }
}

/// Whether a keyword is that of a pattern, where a last `n` stands for any number.
pub fn matches(pattern: &str, keyword: &str) -> bool {
    match pattern.strip_suffix('n') {
        Some(stem) => keyword.strip_prefix(stem).is_some_and(|rest| rest.parse::<u16>().is_ok()),
        None => keyword == pattern,
    }
}

/// Splits the end of a card into its value, and its comment with the slash.
fn split_comment(rest: &[u8]) -> (&[u8], &[u8]) {
    let mut is_quoted = false;
    let slash = rest.iter().position(|&byte| {
        is_quoted ^= byte == b'\'';
        byte == b'/' && !is_quoted
    });
    rest.split_at(slash.unwrap_or(rest.len()))
}

/// A string's text, without its trailing blanks. `None` for any other value.
fn unquoted(value: &str) -> Option<&str> {
    Some(value.strip_prefix('\'')?.strip_suffix('\'')?.trim_end())
}

/// One spelling for all the ways to write a value, such as `5.0814D4` and `50814`.
fn canonical(value: &[u8]) -> String {
    let value = String::from_utf8_lossy(value.trim_ascii()).replace(char::is_control, " ");
    if let Some(text) = unquoted(&value) {
        format!("'{text}'")
    } else if let Ok(integer) = value.parse::<i128>() {
        integer.to_string()
    } else {
        value.replace(['D', 'd'], "e").parse::<f64>().map_or(value, |real| real.to_string())
    }
}

/// Skips a unit's data. Many writers leave out the padding at the end of a file.
pub fn skip_data(source: &mut Source<'_>, size: u64, padding: u64) -> Result<()> {
    if source.skip_up_to(size + padding)? < size {
        return Err(cut_off(source));
    }
    Ok(())
}

pub fn cut_off(source: &Source<'_>) -> Error {
    Error::invalid_input(source.name(), "it is cut off within one of its FITS units")
}

pub fn inconsistent(cause: &str) -> String {
    format!("a FITS header in it is inconsistent: {cause}")
}
