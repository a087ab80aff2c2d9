//! What the choice of a plane's form needs to know of its bytes.

/// The statistics of each of `N` columns of bytes.
pub(super) struct ColumnStats<const N: usize> {
    pub min: [u8; N],
    pub max: [u8; N],
    /// How many bytes are not zero, up to 255.
    pub nonzero: [u8; N],
}

impl<const N: usize> ColumnStats<N> {
    pub const EMPTY: Self = Self { min: [u8::MAX; N], max: [0; N], nonzero: [0; N] };

    /// The statistics of `rows`, in a loop that compilers vectorise.
    #[inline(always)]
    pub fn of(rows: &[[u8; N]]) -> Self {
        let mut stats = Self::EMPTY;
        for row in rows {
            for (column, &byte) in row.iter().enumerate() {
                stats.min[column] = stats.min[column].min(byte);
                stats.max[column] = stats.max[column].max(byte);
                stats.nonzero[column] = stats.nonzero[column].saturating_add(byte.min(1));
            }
        }
        stats
    }

    /// Takes columns that are `M` apart as one.
    #[inline(always)]
    pub fn fold<const M: usize>(&self) -> ColumnStats<M> {
        let mut folded = ColumnStats::<M>::EMPTY;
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
