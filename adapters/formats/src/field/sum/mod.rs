//! The fold that adds up fields over equal keys.

use extsort_core::{Accumulator, Error, Fold, Result};

use super::{ByteOrder, Field, FieldType, decimal};

/// Keeps the first record of each key, with a total in each of these fields.
#[derive(Clone, Default)]
pub struct Sums(Vec<Sum>);

#[derive(Clone)]
struct Sum {
    /// The field as the user wrote it.
    name: String,
    field: Field,
    /// `None` between groups.
    total: Option<Total>,
}

impl Sums {
    /// Sums `fields` too, which must be one number.
    pub fn push(&mut self, name: &str, fields: &[Field]) -> Result<()> {
        let field = match *fields {
            [Field { descending: true, .. }] => refuse!("cannot sum {name:?}: drop its direction"),
            [field @ Field { elements: None, field_type, .. }]
                if !matches!(field_type, FieldType::Bytes(_) | FieldType::Time(_)) =>
            {
                field
            }
            _ => refuse!("cannot sum {name:?}: it is not one integer, float or decimal"),
        };
        if let Some(other) = self.overlapping(field) {
            refuse!("cannot sum {name:?}: it overlaps {other:?}, which is summed already");
        }
        self.0.push(Sum { name: name.into(), field, total: None });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.0.iter().map(|sum| sum.field)
    }

    /// Refuses a key that a sum would change.
    pub fn check_apart_from(&self, key: &[Field]) -> Result<()> {
        match key.iter().find_map(|&field| Some((self.overlapping(field)?, field))) {
            Some((name, field)) => refuse!(
                "cannot sum {name:?}: it overlaps the key field {field}; leave it out of the key"
            ),
            None => Ok(()),
        }
    }

    /// The name of a sum that shares a byte with `field`.
    fn overlapping(&self, field: Field) -> Option<&str> {
        self.0.iter().find(|sum| sum.field.overlaps(&field.range())).map(|sum| &*sum.name)
    }
}

impl Fold for Sums {
    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }

    /// A partial total may not fit the field although the whole does.
    fn is_associative(&self) -> bool {
        false
    }
}

impl Accumulator for Sums {
    fn add(&mut self, first: &mut [u8], next: &[u8]) -> Result<()> {
        self.0.iter_mut().try_for_each(|sum| sum.add(first, next))
    }

    fn finish(&mut self, first: &mut [u8]) -> Result<()> {
        self.0.iter_mut().try_for_each(|sum| sum.finish(first))
    }
}

impl Sum {
    fn add(&mut self, first: &[u8], next: &[u8]) -> Result<()> {
        let is_new = self.total.is_none();
        let total = self.total.get_or_insert_default();
        if is_new {
            total.add(self.field, first)?;
        }
        total.add(self.field, next)
    }

    fn finish(&mut self, first: &mut [u8]) -> Result<()> {
        let Some(total) = self.total.take() else { return Ok(()) };
        let Self { name, field, .. } = self;
        total.store(field.field_type, &mut first[field.range()]).ok_or_else(|| {
            let figure = match (field.field_type, total.integer()) {
                (FieldType::Float(..), _) | (_, None) => String::new(),
                (_, Some((true, magnitude))) => format!(", -{magnitude},"),
                (_, Some((false, magnitude))) => format!(", {magnitude},"),
            };
            Error::overflow(format!(
                "the total of {name:?} for one key{figure} does not fit {}; widen the field",
                field.field_type
            ))
        })
    }
}

#[derive(Clone, Copy, Default)]
struct Total {
    /// With `low`, a 192-bit integer, which no number of records can overflow.
    high: i64,
    low: u128,
    /// The sum of the finite floats, and what rounding has taken from it.
    finite: f64,
    lost: f64,
    /// The sum of the infinities and NaNs.
    non_finite: f64,
}

impl Total {
    fn add(&mut self, field: Field, record: &[u8]) -> Result<()> {
        let bytes = &record[field.range()];
        match field.field_type {
            FieldType::Unsigned(_, order) => self.add_integer(0, load(bytes, order)),
            FieldType::Signed(size, order) => {
                let unused = 128 - 8 * size;
                self.add_signed((load(bytes, order) << unused).cast_signed() >> unused);
            }
            FieldType::Float(size, order) => self.add_float(match (size, load(bytes, order)) {
                (2, bits) => from_half(bits as u16),
                (4, bits) => f32::from_bits(bits as u32).into(),
                (_, bits) => f64::from_bits(bits as u64),
            }),
            other => match decimal::read(other, bytes) {
                Some(value) => self.add_signed(value),
                None => refuse!("cannot sum the field {field}: a record holds no number in it"),
            },
        }
        Ok(())
    }

    fn add_signed(&mut self, value: i128) {
        self.add_integer(-i64::from(value < 0), value.cast_unsigned());
    }

    fn add_integer(&mut self, high: i64, low: u128) {
        let (low, carry) = self.low.overflowing_add(low);
        (self.high, self.low) = (self.high + high + i64::from(carry), low);
    }

    /// Compensated summation.
    fn add_float(&mut self, value: f64) {
        if !value.is_finite() {
            self.non_finite += value;
            return;
        }
        let sum = self.finite + value;
        let (large, small) = if self.finite.abs() >= value.abs() {
            (self.finite, value)
        } else {
            (value, self.finite)
        };
        self.lost += large - sum + small;
        self.finite = sum;
    }

    /// Whether the integer is negative, and its magnitude if that fits 128 bits.
    fn integer(&self) -> Option<(bool, u128)> {
        match (self.high, self.low) {
            (0, low) => Some((false, low)),
            (-1, low @ 1..) => Some((true, low.wrapping_neg())),
            _ => None,
        }
    }

    /// `None` means that the total does not fit.
    fn store(&self, field_type: FieldType, bytes: &mut [u8]) -> Option<()> {
        let (negative, magnitude) = self.integer()?;
        let all_ones = |size: usize| u128::MAX >> (128 - 8 * size);
        let (fits, bits, order) = match field_type {
            FieldType::Unsigned(size, order) => (magnitude <= all_ones(size), self.low, order),
            FieldType::Signed(size, order) => {
                (magnitude <= all_ones(size) / 2 + u128::from(negative), self.low, order)
            }
            FieldType::Float(size, order) => {
                let exempt = !self.non_finite.is_finite();
                let total = if exempt { self.non_finite } else { self.finite + self.lost };
                let (stored, bits) = match size {
                    2 => (from_half(to_half(total)), to_half(total).into()),
                    4 => ((total as f32).into(), (total as f32).to_bits().into()),
                    _ => (total, total.to_bits().into()),
                };
                (exempt || stored.is_finite(), bits, order)
            }
            other => return decimal::write(other, negative, magnitude, bytes),
        };
        fits.then(|| {
            bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
            if order == ByteOrder::Big {
                bytes.reverse();
            }
        })
    }
}

fn load(bytes: &[u8], order: ByteOrder) -> u128 {
    let push = |value: u128, byte: &u8| value << 8 | u128::from(*byte);
    match order {
        ByteOrder::Little => bytes.iter().rev().fold(0, push),
        ByteOrder::Big => bytes.iter().fold(0, push),
    }
}

fn from_half(bits: u16) -> f64 {
    let magnitude = match (i32::from(bits >> 10 & 31), f64::from(bits & 1023)) {
        (31, 0.0) => f64::INFINITY,
        (31, _) => f64::NAN,
        (0, fraction) => fraction * 2f64.powi(-24),
        (exponent, fraction) => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

/// Rounds to the nearest, and ties to even.
fn to_half(value: f64) -> u16 {
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    let magnitude = match exponent {
        _ if value.is_nan() => 0x7E00,
        16.. => 0x7C00,
        // A fraction that rounds up to the next power of two carries into the exponent.
        _ => {
            let steps = (value.abs() * 2f64.powi(10 - exponent)).round_ties_even();
            ((exponent + 14) << 10) as u16 + steps as u16
        }
    };
    u16::from(value < 0.0) << 15 | magnitude
}

#[cfg(test)]
mod tests;
