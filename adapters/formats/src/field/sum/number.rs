//! The exact total of numbers as text.

use crate::field::decimal::text::Style;
use crate::field::digits::{self, POWERS_OF_TEN};
use crate::field::number::{self, Number};
use crate::limits::MAX_DIGITS;

#[derive(Clone, Copy)]
pub struct NumberTotal {
    /// `None` once it needs more than [`MAX_DIGITS`] digits.
    sum: Option<Exact>,
    /// The most digits that a term has after its point; `None` if no term has a point.
    decimals: Option<usize>,
    /// How the first term that has an exponent writes it.
    notation: Option<Notation>,
}

/// `mantissa` times ten to the power of `exponent`.
#[derive(Clone, Copy, Default)]
struct Exact {
    mantissa: i128,
    exponent: i32,
}

#[derive(Clone, Copy)]
struct Notation {
    letter: char,
    has_plus: bool,
    digits: usize,
}

impl Default for NumberTotal {
    fn default() -> Self {
        Self { sum: Some(Exact::default()), decimals: None, notation: None }
    }
}

impl NumberTotal {
    /// `None` means that the field holds no finite number.
    pub fn add(&mut self, field: &[u8]) -> Option<()> {
        let term = Number::parse(field)?;
        self.sum = self.sum.and_then(|sum| sum.plus(Exact::of(&term)?));
        self.decimals = self.decimals.max(term.has_point.then_some(term.fraction.len()));
        self.notation = self.notation.or_else(|| Notation::of(&term));
        Some(())
    }

    pub fn has_too_many_digits(&self) -> bool {
        self.sum.is_none()
    }

    /// The total, for a message.
    pub fn figure(&self) -> Option<String> {
        let sum = self.sum?.shortest();
        let sign = if sum.mantissa < 0 { "-" } else { "" };
        Some(match sum.exponent.unsigned_abs() as usize {
            ..=number::MAX_SIZE => format!("{sign}{}", sum.plain()),
            _ => format!("{}e{}", sum.mantissa, sum.exponent),
        })
    }

    /// Replaces the number in `field` with the total, in that number's style. `None` means that no
    /// exact spelling fits.
    pub fn store(&self, field: &mut [u8]) -> Option<()> {
        let sum = self.sum?.shortest();
        let own = Notation::of(&Number::parse(field)?);
        // An exponent is written only where the terms had one.
        let forms = [own, None, self.notation];
        let style = Style::of(field);
        let room = field.len() - usize::from(sum.mantissa < 0);
        let text = forms.into_iter().find_map(|form| self.spell(sum, form, room))?;
        style.place(sum.mantissa < 0, text.as_bytes(), field)
    }

    /// The magnitude of `sum` in at most `room` characters, with the terms' number of decimals as
    /// far as there is room for zeros.
    fn spell(&self, sum: Exact, notation: Option<Notation>, room: usize) -> Option<String> {
        let (mut text, suffix) = match notation {
            None if sum.exponent.unsigned_abs() as usize > room => return None,
            None => (sum.plain(), String::new()),
            Some(notation) => {
                let later_digits = sum.mantissa.unsigned_abs().max(1).ilog10() as i32;
                let mantissa = Exact { exponent: -later_digits, ..sum };
                (mantissa.plain(), notation.spell(sum.exponent + later_digits)?)
            }
        };
        let room = room.checked_sub(suffix.len())?;
        if text.len() > room {
            // The zero in front of a point can go.
            let shorter = text.strip_prefix('0').filter(|rest| (2..=room).contains(&rest.len()))?;
            return Some(format!("{shorter}{suffix}"));
        }
        if let Some(decimals) = self.decimals {
            let point = text.find('.').unwrap_or(text.len());
            if point == text.len() && point < room {
                text.push('.');
            }
            let len = room.min(point + 1 + decimals);
            text = format!("{text:0<len$}");
        }
        Some(text + &suffix)
    }
}

impl Exact {
    /// `None` if it has too many digits.
    fn of(number: &Number) -> Option<Self> {
        fn without_last_zeros(digits: &[u8]) -> &[u8] {
            &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
        }
        let ([whole, fraction], power) = number.significant();
        let fraction = without_last_zeros(fraction);
        let whole = if fraction.is_empty() { without_last_zeros(whole) } else { whole };
        let count = Some(whole.len() + fraction.len()).filter(|&count| count <= MAX_DIGITS)?;
        let high = digits::read(whole, b'0')? * POWERS_OF_TEN[fraction.len()];
        let magnitude = (high + digits::read(fraction, b'0')?).cast_signed();
        let mantissa = if number.is_negative { -magnitude } else { magnitude };
        Some(Self { mantissa, exponent: power - count as i32 })
    }

    /// `None` if the sum has too many digits.
    fn plus(self, other: Self) -> Option<Self> {
        if self.mantissa == 0 || other.mantissa == 0 {
            return Some(if self.mantissa == 0 { other } else { self });
        }
        let exponent = self.exponent.min(other.exponent);
        let aligned = |term: Self| {
            let scale = POWERS_OF_TEN.get((term.exponent - exponent) as usize)?;
            term.mantissa.checked_mul(scale.cast_signed())
        };
        Some(Self { mantissa: aligned(self)?.checked_add(aligned(other)?)?, exponent })
    }

    /// The same number, with no zero at the end of its mantissa.
    fn shortest(mut self) -> Self {
        if self.mantissa == 0 {
            return Self::default();
        }
        while self.mantissa % 10 == 0 {
            self.mantissa /= 10;
            self.exponent += 1;
        }
        self
    }

    /// The magnitude, with no exponent.
    fn plain(self) -> String {
        let magnitude = self.mantissa.unsigned_abs();
        let places = self.exponent.unsigned_abs() as usize;
        if self.exponent >= 0 {
            return format!("{magnitude}{}", "0".repeat(places));
        }
        let mut text = format!("{magnitude:00$}", places + 1);
        text.insert(text.len() - places, '.');
        text
    }
}

impl Notation {
    fn of(number: &Number) -> Option<Self> {
        let text = number.exponent_text;
        let first = char::from(*text.first()?);
        Some(Self {
            letter: if first.is_ascii_alphabetic() { first } else { 'E' },
            has_plus: text.iter().any(|byte| b"+-".contains(byte)),
            digits: text.iter().filter(|byte| byte.is_ascii_digit()).count(),
        })
    }

    fn spell(self, exponent: i32) -> Option<String> {
        let Self { letter, has_plus, digits } = self;
        let sign = match exponent {
            ..0 => "-",
            _ if has_plus => "+",
            _ => "",
        };
        let magnitude = exponent.unsigned_abs();
        (magnitude <= number::MAX_EXPONENT).then(|| format!("{letter}{sign}{magnitude:0digits$}"))
    }
}
