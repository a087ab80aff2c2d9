//! Numbers as programs and spreadsheets write them: `-1234.5`, `1.234,5`, `($1,234.50)`, `12 %`.

use std::ops::Range;

use super::{Misfit, trim};
use crate::format::options::Options;
use crate::text::key::{Number, digits};

/// What may stand in front of a number, or after it with no space between. A byte alone is Windows-1252.
const CURRENCIES: &[&[u8]] = &[
    b"$",
    b"R$",
    b"US$",
    b"C$",
    b"A$",
    b"USD",
    b"EUR",
    b"GBP",
    b"CHF",
    b"JPY",
    b"CNY",
    b"INR",
    b"CAD",
    b"AUD",
    b"NZD",
    b"SEK",
    b"NOK",
    b"DKK",
    b"PLN",
    b"CZK",
    b"BRL",
    b"MXN",
    b"ZAR",
    "€".as_bytes(),
    "£".as_bytes(),
    "¥".as_bytes(),
    "₹".as_bytes(),
    "₩".as_bytes(),
    b"\x80",
    b"\xA3",
    b"\xA5",
];
const MINUS_SIGNS: &[&[u8]] = &[b"-", "\u{2212}".as_bytes(), "\u{2013}".as_bytes()];
const SPACES: &[&[u8]] =
    &[b" ", "\u{A0}".as_bytes(), "\u{202F}".as_bytes(), "\u{2009}".as_bytes(), b"\xA0"];
const APOSTROPHES: &[&[u8]] = &[b"'", "\u{2019}".as_bytes()];

/// The most bytes of a unit after a number.
const LONGEST_UNIT: usize = 8;
const GROUP_SIZE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The one that the options state.
    pub fn stated(options: &Options) -> extsort_core::Result<Option<Self>> {
        match options.decimal_mark {
            None => Ok(None),
            Some('.') => Ok(Some(Self::Point)),
            Some(',') => Ok(Some(Self::Comma)),
            Some(other) => refuse!("{other:?} is not a decimal mark; choose . or ,"),
        }
    }

    pub fn byte(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }

    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// How the numbers of one column are written.
#[derive(Clone, Debug, Default)]
pub struct NumberStyle {
    /// With none, a number must mean the same whichever it is.
    pub mark: Option<DecimalMark>,
    /// The one currency or unit of the column. It is empty if there is none.
    pub unit: Vec<u8>,
    /// Such numbers are codes, unless the key says otherwise.
    pub refuses_leading_zeros: bool,
}

impl NumberStyle {
    pub fn describe(&self) -> String {
        let comma =
            if self.mark == Some(DecimalMark::Comma) { ", with a decimal comma" } else { "" };
        let unit = if self.unit.is_empty() { "" } else { ", in " };
        format!("number{comma}{unit}{}", String::from_utf8_lossy(&self.unit))
    }

    pub fn has_currency(&self) -> bool {
        CURRENCIES.contains(&&self.unit[..])
    }

    /// The value of `cell`. It may borrow from `buffer`.
    #[inline(always)]
    pub fn read<'a>(&self, cell: &'a [u8], buffer: &'a mut Vec<u8>) -> Result<Number<'a>, Misfit> {
        let plain = Number::parse(cell, self.mark.unwrap_or(DecimalMark::Point).byte());
        let is_certain = |number: &Number<'_>| match number {
            Number::Finite(decimal) => self.mark.is_some() || decimal.fraction.len() != GROUP_SIZE,
            _ => true,
        };
        let number = match plain.filter(is_certain) {
            Some(number) if self.unit.is_empty() => number,
            _ => self.read_formatted(cell, buffer)?,
        };
        if self.refuses_leading_zeros && has_leading_zero(number) {
            return Err(Misfit::LeadingZero);
        }
        Ok(number)
    }

    fn read_formatted<'a>(
        &self,
        cell: &[u8],
        buffer: &'a mut Vec<u8>,
    ) -> Result<Number<'a>, Misfit> {
        buffer.clear();
        let mut read = |mark| Formatted::read(cell, mark, buffer);
        let Formatted { plain, unit } = match self.mark {
            Some(mark) => read(mark),
            None => match (read(DecimalMark::Point), read(DecimalMark::Comma)) {
                (Some(a), Some(b)) if buffer[a.plain.clone()] != buffer[b.plain.clone()] => {
                    return Err(Misfit::OpenMark);
                }
                (a, b) => a.or(b),
            },
        }
        .ok_or(Misfit::Other)?;
        let number = Number::parse(&buffer[plain], b'.').ok_or(Misfit::Other)?;
        let needs_no_unit = match number {
            Number::Finite(decimal) => self.has_currency() || decimal.magnitude().is_none(),
            _ => true,
        };
        if unit == self.unit || unit.is_empty() && needs_no_unit {
            Ok(number)
        } else {
            Err(Misfit::Other)
        }
    }
}

#[inline(always)]
pub fn has_leading_zero(number: Number<'_>) -> bool {
    matches!(number, Number::Finite(decimal) if matches!(decimal.whole, [b'0', _, ..]))
}

/// A cell that has been read with one decimal mark.
pub struct Formatted<'a> {
    /// Where the buffer has the number as a program would write it.
    pub plain: Range<usize>,
    pub unit: &'a [u8],
}

impl<'a> Formatted<'a> {
    /// Appends to `buffer`, even if the cell is no number.
    pub fn read(cell: &'a [u8], mark: DecimalMark, buffer: &mut Vec<u8>) -> Option<Self> {
        let start = buffer.len();
        let mut text = trim(cell);
        if Number::parse(text, mark.byte()).is_some() {
            buffer.extend(text.iter().map(|&byte| if byte == mark.byte() { b'.' } else { byte }));
            return Some(Self { plain: start..buffer.len(), unit: &[] });
        }
        if let Some(unit) = accounting_zero(text) {
            buffer.push(b'0');
            return Some(Self { plain: start..buffer.len(), unit });
        }
        let mut minus_signs = usize::from(take_minus(&mut text));
        let mut unit = take_currency(&mut text);
        if let [b'(', inner @ .., b')'] = text {
            (text, minus_signs) = (trim(inner), minus_signs + 1);
            unit = unit.or_else(|| take_currency(&mut text));
        } else if let Some(rest) = MINUS_SIGNS.iter().find_map(|sign| text.strip_suffix(*sign)) {
            (text, minus_signs) = (rest, minus_signs + 1);
        }
        minus_signs += usize::from(take_minus(&mut text));
        buffer.push(if minus_signs == 0 { b'+' } else { b'-' });
        let rest = copy_digits(text, mark, buffer).filter(|_| minus_signs <= 1)?;
        let unit = match (unit, rest) {
            (unit, []) => unit.unwrap_or_default(),
            (Some(_), _) => return None,
            (None, rest) => unit_after(rest)?,
        };
        Some(Self { plain: start..buffer.len(), unit })
    }
}

fn take<'a>(text: &mut &'a [u8], choices: &[&[u8]]) -> Option<&'a [u8]> {
    let found = choices.iter().find(|choice| text.starts_with(choice))?;
    text.split_off(..found.len())
}

fn take_minus(text: &mut &[u8]) -> bool {
    take(text, &[b"+"]).is_none() && take(text, MINUS_SIGNS).is_some()
}

fn take_currency<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let currency = take(text, CURRENCIES)?;
    while take(text, SPACES).is_some() {}
    Some(currency)
}

/// The currency of a zero that a spreadsheet has written as `$ -` or `- €`.
fn accounting_zero(mut text: &[u8]) -> Option<&[u8]> {
    let before = take_currency(&mut text);
    take(&mut text, MINUS_SIGNS)?;
    text = trim(text);
    before.or_else(|| take_currency(&mut text)).filter(|_| text.is_empty())
}

/// Appends the digits that `text` starts with, without the separators of thousands. Returns the rest.
fn copy_digits<'a>(text: &'a [u8], mark: DecimalMark, buffer: &mut Vec<u8>) -> Option<&'a [u8]> {
    let (first, mut rest) = digits(text);
    buffer.extend_from_slice(first);
    let may_have_groups = (1..=GROUP_SIZE).contains(&first.len()) && first[0] != b'0';
    let mut last_group = GROUP_SIZE;
    loop {
        let mut after = rest;
        let mut takes = |choices: &[&[u8]]| take(&mut after, choices).is_some();
        let is_separated = takes(&[&[mark.other().byte()]]) || takes(SPACES) || takes(APOSTROPHES);
        let (group, after) = digits(after);
        if !is_separated || group.is_empty() {
            break;
        }
        // In India only the last group has three digits, and the others two.
        let is_indian = group.len() == GROUP_SIZE - 1 && rest[0] == b',';
        if !may_have_groups || group.len() != GROUP_SIZE && !is_indian {
            return None;
        }
        buffer.extend_from_slice(group);
        (rest, last_group) = (after, group.len());
    }
    let (fraction, rest) = rest.strip_prefix(&[mark.byte()]).map_or((&[][..], rest), digits);
    buffer.push(b'.');
    buffer.extend_from_slice(fraction);
    (last_group == GROUP_SIZE && first.len() + fraction.len() > 0).then_some(rest)
}

/// A sign such as `%`, or a short word after a space.
fn unit_after(mut rest: &[u8]) -> Option<&[u8]> {
    let has_space = take(&mut rest, SPACES).is_some();
    let is_sign = rest == b"%" || CURRENCIES.contains(&rest);
    let is_word = rest.iter().all(|byte| !byte.is_ascii_digit() && !byte.is_ascii_whitespace());
    (is_sign || has_space && is_word && rest.len() <= LONGEST_UNIT).then_some(rest)
}
