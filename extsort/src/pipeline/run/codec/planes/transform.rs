//! What is stored in place of a lane's values.

/// How a value and the one before it give a residual, whose bytes should be small or alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Transform {
    /// The value itself, for fields that have nothing to do with the order.
    Identity,
    /// The bits that changed, for names and flags that change now and then.
    Xor,
    /// The difference, for a number that rises.
    Rise,
    /// The signed difference, for a number that falls or wanders.
    Step,
    /// The signed difference of each half, for two 32-bit numbers.
    HalfSteps,
    /// The difference of big-endian numbers, for bytes that are compared in order.
    BigEndianRise,
}

/// Evaluates `$body` with `$fixed` as a constant equal to `$transform`, so that a loop in it is
/// compiled for each transform, with no choice inside.
macro_rules! specialised {
    ($transform:expr, |$fixed:ident| $body:expr) => {
        specialised!($transform, $fixed, $body, Identity Xor Rise Step HalfSteps BigEndianRise)
    };
    ($transform:expr, $fixed:ident, $body:expr, $($name:ident)*) => {
        match $transform {
            $(Transform::$name => {
                let $fixed = Transform::$name;
                $body
            })*
        }
    };
}
pub(super) use specialised;

impl Transform {
    /// In the order of their stored numbers, which is also that of their cost to undo.
    pub const ALL: [Self; 6] =
        [Self::Identity, Self::Xor, Self::Rise, Self::Step, Self::HalfSteps, Self::BigEndianRise];

    #[inline(always)]
    pub fn residual(self, value: u64, previous: u64) -> u64 {
        match self {
            Self::Identity => value,
            Self::Xor => value ^ previous,
            Self::Rise => value.wrapping_sub(previous),
            Self::Step => zigzag(value.wrapping_sub(previous)),
            Self::HalfSteps => join(
                zigzag_half(low(value).wrapping_sub(low(previous))),
                zigzag_half(high(value).wrapping_sub(high(previous))),
            ),
            Self::BigEndianRise => value.swap_bytes().wrapping_sub(previous.swap_bytes()),
        }
    }

    /// The inverse of [`residual`](Self::residual).
    #[inline(always)]
    pub fn value(self, residual: u64, previous: u64) -> u64 {
        match self {
            Self::Identity => residual,
            Self::Xor => residual ^ previous,
            Self::Rise => previous.wrapping_add(residual),
            Self::Step => previous.wrapping_add(unzigzag(residual)),
            Self::HalfSteps => join(
                low(previous).wrapping_add(unzigzag(low(residual).into()) as u32),
                high(previous).wrapping_add(unzigzag(high(residual).into()) as u32),
            ),
            Self::BigEndianRise => previous.swap_bytes().wrapping_add(residual).swap_bytes(),
        }
    }
}

/// Numbers 0, -1, 1, -2 as 0, 1, 2, 3, so that a small step either way has no high bits.
#[inline(always)]
fn zigzag(step: u64) -> u64 {
    (step << 1) ^ (step.cast_signed() >> 63).cast_unsigned()
}

#[inline(always)]
fn zigzag_half(step: u32) -> u32 {
    (step << 1) ^ (step.cast_signed() >> 31).cast_unsigned()
}

#[inline(always)]
fn unzigzag(residual: u64) -> u64 {
    (residual >> 1) ^ (residual & 1).wrapping_neg()
}

#[inline(always)]
fn low(value: u64) -> u32 {
    value as u32
}

#[inline(always)]
fn high(value: u64) -> u32 {
    (value >> 32) as u32
}

#[inline(always)]
fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}
