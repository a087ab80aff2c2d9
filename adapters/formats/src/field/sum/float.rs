//! The total of floats, in 64 bits with compensation for rounding.

use crate::field::ByteOrder;
use crate::field::binary::{self, from_half, to_half};

#[derive(Clone, Copy, Default)]
pub struct FloatTotal {
    /// The sum of the finite floats.
    finite: f64,
    /// What rounding has taken from `finite`.
    lost: f64,
    /// The sum of the infinities and NaNs.
    non_finite: f64,
}

impl FloatTotal {
    pub fn add(&mut self, value: f64) {
        if !value.is_finite() {
            self.non_finite += value;
            return;
        }
        let sum = self.finite + value;
        self.lost += match self.finite.abs() >= value.abs() {
            true => self.finite - sum + value,
            false => value - sum + self.finite,
        };
        self.finite = sum;
    }

    /// `None` means that finite floats add up to more than the field holds.
    pub fn store(&self, order: ByteOrder, field: &mut [u8]) -> Option<()> {
        let all_finite = self.non_finite.is_finite();
        let total = if all_finite { self.finite + self.lost } else { self.non_finite };
        let (stored, bits) = match field.len() {
            2 => (from_half(to_half(total)), to_half(total).into()),
            4 => ((total as f32).into(), (total as f32).to_bits().into()),
            _ => (total, total.to_bits().into()),
        };
        (stored.is_finite() || !all_finite).then(|| binary::store(bits, order, field))
    }
}
