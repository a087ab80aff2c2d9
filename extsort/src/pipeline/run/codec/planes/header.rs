//! What stands in front of a lane's planes.
//!
//! | Bytes | Field |
//! |--:|---|
//! | 1 | The number of the transform |
//! | 4 | Each plane's form, in 4 bits: 0 to 8 for the width of a packed one, sparse or repeat |
//! | 8 | Each plane's parameter: the base of a packed one, or the count of a sparse one |
//! | 8 | The lane's first value, unless the transform is the identity |

use super::Malformed;
use super::block::{LANE_BYTES, ROW};
use super::transform::Transform;

const FORM_BITS: usize = 4;
const FORM_MASK: u32 = (1 << FORM_BITS) - 1;
const SPARSE: u8 = 9;
const REPEAT: u8 = 10;

/// How a plane is stored.
#[derive(Clone, Copy)]
pub(super) enum PlaneForm {
    /// Each byte less `base`, in `width` bits, lowest first. With no bits the plane is constant.
    /// With all 8 the bytes are as they were.
    Packed { base: u8, width: u8 },
    /// The positions of the `count` bytes that are not zero, and then those bytes.
    Sparse { count: u8 },
    /// Nothing: it equals the plane before it. Lanes whose planes are all constant do not count.
    Repeat,
}

impl PlaneForm {
    /// The stored size of a plane of `len` bytes.
    #[inline(always)]
    pub fn size(self, len: usize) -> usize {
        match self {
            Self::Packed { width, .. } => len / ROW * usize::from(width),
            Self::Sparse { count } => 2 * usize::from(count),
            Self::Repeat => 0,
        }
    }
}

pub(super) struct Header {
    pub transform: Transform,
    /// The lane's first value, which stands in for the one before it.
    pub first: u64,
    forms: u32,
    parameters: u64,
}

impl Header {
    /// The header of a lane whose residuals are all equal to `residual`.
    #[inline(always)]
    pub fn constant(transform: Transform, first: u64, residual: u64) -> Self {
        Self { transform, first, forms: 0, parameters: residual }
    }

    /// The residual of every record, if they all have the same.
    #[inline(always)]
    pub fn only_residual(&self) -> Option<u64> {
        (self.forms == 0).then_some(self.parameters)
    }

    /// Sets the form of a plane that was zero so far.
    #[inline(always)]
    pub fn set_form(&mut self, plane: usize, form: PlaneForm) {
        let (code, parameter) = match form {
            PlaneForm::Packed { base, width } => (width, base),
            PlaneForm::Sparse { count } => (SPARSE, count),
            PlaneForm::Repeat => (REPEAT, 0),
        };
        self.forms |= u32::from(code) << (plane * FORM_BITS);
        self.parameters |= u64::from(parameter) << (plane * u8::BITS as usize);
    }

    #[inline(always)]
    pub fn form(&self, plane: usize) -> Result<PlaneForm, Malformed> {
        let parameter = (self.parameters >> (plane * u8::BITS as usize)) as u8;
        match (self.forms >> (plane * FORM_BITS) & FORM_MASK) as u8 {
            width @ 0..=8 => Ok(PlaneForm::Packed { base: parameter, width }),
            SPARSE => Ok(PlaneForm::Sparse { count: parameter }),
            REPEAT => Ok(PlaneForm::Repeat),
            _ => Err(Malformed),
        }
    }

    /// The stored size, which the forms do not change.
    #[inline(always)]
    pub fn size(&self) -> usize {
        let first = if self.transform == Transform::Identity { 0 } else { size_of::<u64>() };
        1 + size_of::<u32>() + LANE_BYTES + first
    }

    /// Fills `out`, which has [`size`](Self::size) bytes.
    #[inline(always)]
    pub fn write(&self, out: &mut [u8]) {
        out[0] = self.transform as u8;
        out[1..5].copy_from_slice(&self.forms.to_le_bytes());
        out[5..13].copy_from_slice(&self.parameters.to_le_bytes());
        if self.transform != Transform::Identity {
            out[13..21].copy_from_slice(&self.first.to_le_bytes());
        }
    }

    /// Takes a header off the front of `stored`.
    #[inline(always)]
    pub fn read(stored: &mut &[u8]) -> Result<Self, Malformed> {
        let [number] = take(stored)?;
        let transform = *Transform::ALL.get(usize::from(number)).ok_or(Malformed)?;
        let forms = u32::from_le_bytes(take(stored)?);
        let parameters = u64::from_le_bytes(take(stored)?);
        let first = match transform {
            Transform::Identity => 0,
            _ => u64::from_le_bytes(take(stored)?),
        };
        Ok(Self { transform, first, forms, parameters })
    }
}

#[inline(always)]
fn take<const N: usize>(stored: &mut &[u8]) -> Result<[u8; N], Malformed> {
    let (field, rest) = stored.split_first_chunk().ok_or(Malformed)?;
    *stored = rest;
    Ok(*field)
}
