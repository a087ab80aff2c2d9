//! Lines that are ordered by GNU sort's keys.

use memchr::memchr;

use crate::text::decoder::Syntax;
use crate::text::gnu::{Buffers, GnuKey};

const QUOTE: u8 = b'"';

/// How to sort a CSV file that GNU's keys would misread.
pub const NAME_THE_COLUMN: &str = "name the column instead, as in -k price, or for the first column \
                                   -k '#0' --header 1; or insist with --format lines";

#[derive(Clone)]
pub struct ByFields {
    pub key: GnuKey,
    /// Whether an input is named as CSV, whose quotes these keys know nothing of.
    pub minds_quotes: bool,
}

impl ByFields {
    /// Refuses a row of CSV in which quotes hide a line break, or a separator that the key counts.
    fn check_quotes(&self, line: &[u8]) -> Result<(), String> {
        let separator = self.key.separator().unwrap_or(b',');
        let refuse = |what: &str| {
            Err(format!(
                "a quoted cell has {what}, which GNU sort's keys misread; {NAME_THE_COLUMN}"
            ))
        };
        let mut is_quoted = false;
        for (number, field) in line.split(|&byte| byte == separator).enumerate() {
            if is_quoted && self.key.separator().is_some() && number <= self.key.last_field() + 1 {
                return refuse("the separator");
            } else if is_quoted || field.starts_with(&[QUOTE]) {
                is_quoted ^= field.iter().filter(|&&byte| byte == QUOTE).count() % 2 == 1;
            }
        }
        if is_quoted { refuse("a line break") } else { Ok(()) }
    }
}

impl Syntax for ByFields {
    type Buffers = Buffers;

    #[inline(always)]
    fn write_key(
        &self,
        bytes: &[u8],
        size: usize,
        buffers: &mut Buffers,
        key: &mut Vec<u8>,
    ) -> Result<(), String> {
        if self.minds_quotes && memchr(QUOTE, &bytes[..size]).is_some() {
            self.check_quotes(&bytes[..size])?;
        }
        self.key.write(bytes, size, buffers, key);
        Ok(())
    }

    fn for_reverse(&self) -> Self {
        Self { key: self.key.for_reverse(), ..*self }
    }
}
