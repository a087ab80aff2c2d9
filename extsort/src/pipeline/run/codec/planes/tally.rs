//! What the choice of a plane's form needs to know of its bytes.

/// Facts about each of `N` columns of bytes.
pub(super) struct Tally<const N: usize> {
    pub min: [u8; N],
    pub max: [u8; N],
    /// How many bytes are not zero, up to 255.
    pub nonzero: [u8; N],
}

impl<const N: usize> Tally<N> {
    pub const EMPTY: Self = Self { min: [u8::MAX; N], max: [0; N], nonzero: [0; N] };

    /// The tally of `rows`, in a loop that compilers vectorise.
    #[inline(always)]
    pub fn of(rows: &[[u8; N]]) -> Self {
        let mut tally = Self::EMPTY;
        for row in rows {
            for (column, &byte) in row.iter().enumerate() {
                tally.min[column] = tally.min[column].min(byte);
                tally.max[column] = tally.max[column].max(byte);
                tally.nonzero[column] = tally.nonzero[column].saturating_add(byte.min(1));
            }
        }
        tally
    }

    /// Takes columns that are `M` apart as one.
    #[inline(always)]
    pub fn fold<const M: usize>(&self) -> Tally<M> {
        let mut folded = Tally::<M>::EMPTY;
        for first in (0..N).step_by(M) {
            for column in 0..M {
                let from = first + column;
                folded.min[column] = folded.min[column].min(self.min[from]);
                folded.max[column] = folded.max[column].max(self.max[from]);
                folded.nonzero[column] = folded.nonzero[column].saturating_add(self.nonzero[from]);
            }
        }
        folded
    }
}
