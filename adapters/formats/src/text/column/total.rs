//! Exact sums of decimal numbers.

use super::{DecimalMark, NumberStyle};
use crate::text::key::Decimal;

/// A number of at most 38 digits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Total {
    units: i128,
    /// The digits after the decimal mark.
    scale: u32,
}

impl Total {
    /// `None` if it has too many digits.
    pub fn of(decimal: Decimal<'_>) -> Option<Self> {
        let add =
            |units: i128, digit: &u8| units.checked_mul(10)?.checked_add((digit - b'0').into());
        let units = decimal.whole.iter().chain(decimal.fraction).try_fold(0, add)?;
        let units = if decimal.is_negative { -units } else { units };
        let scale = decimal.fraction.len() as i64 - decimal.exponent;
        let power = 10_i128.checked_pow(scale.unsigned_abs().try_into().ok()?)?;
        match u32::try_from(scale) {
            Ok(scale) => Some(Self { units, scale }),
            Err(_) => Some(Self { units: units.checked_mul(power)?, scale: 0 }),
        }
    }

    /// It has as many decimals as the one that has more.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        let scaled = |total: Self| total.units.checked_mul(10_i128.pow(scale - total.scale));
        Some(Self { units: scaled(self)?.checked_add(scaled(other)?)?, scale })
    }

    /// As a cell that `style` reads.
    pub fn to_cell(self, style: &NumberStyle) -> Vec<u8> {
        let scale = self.scale as usize;
        let sign = if self.units < 0 { "-" } else { "" };
        let width = scale + 1;
        let mut cell = format!("{sign}{:0width$}", self.units.unsigned_abs()).into_bytes();
        if scale > 0 {
            cell.insert(cell.len() - scale, style.mark.unwrap_or(DecimalMark::Point).byte());
        }
        match &style.unit[..] {
            [] => cell,
            unit if style.has_currency() && style.mark != Some(DecimalMark::Comma) => {
                [unit, &cell].concat()
            }
            b"%" => [&cell[..], b"%"].concat(),
            unit => [&cell[..], b" ", unit].concat(),
        }
    }
}
