//! Values in sorted files.

use std::ops::{Bound, RangeBounds};
use std::path::Path;
use std::sync::Arc;

use extsort_core::pairs::Pair;

use super::{Order, Values};
use crate::codec::Codec;
use crate::records::sealed::Convert;
use crate::sorted_file::{FileCursor, SortedFile, SortedInput};
use crate::{Result, Sort, Sorted};

impl<T: Send + 'static, C: Codec<T>> Sort<Values<T, C>> {
    /// Merges sorted files and iterators of values. See [`PairSort::merge_sorted`](crate::pairs::PairSort::merge_sorted).
    pub fn merge_sorted(
        &self,
        inputs: impl IntoIterator<Item: Into<SortedInput<T>>>,
    ) -> Sorted<'static, Values<T, C>> {
        let values = self.records().clone();
        self.merge_inputs(inputs, move |value, out| values.encode_pair(value, out))
    }

    /// The values of a `file` that a sort like this one has written, as far as their keys are in
    /// `range`. A bound is any value that has the key, and `..` gives all.
    ///
    /// The bounds are in the order of the keys even under [`reverse`](Self::reverse).
    pub fn read_sorted(
        &self,
        file: &SortedFile,
        range: impl RangeBounds<T>,
    ) -> Result<FileIter<T, C>> {
        let key =
            |value: &T| self.records().encode(value).map(|pair| Pair::first_in(&pair).key.to_vec());
        let bound = |bound: Bound<&T>| match bound {
            Bound::Included(value) => key(value).map(Bound::Included),
            Bound::Excluded(value) => key(value).map(Bound::Excluded),
            Bound::Unbounded => Ok(Bound::Unbounded),
        };
        let cursor =
            self.cursor_in(file, bound(range.start_bound())?, bound(range.end_bound())?)?;
        Ok(FileIter { values: self.records().clone(), cursor })
    }
}

impl<T: Send + 'static, C: Codec<T>> Sorted<'_, Values<T, C>> {
    /// Writes the values to one file, whole or not at all, and opens it. They can be read again only with
    /// the same type, codec and order.
    pub fn write_sorted_file(self, path: impl AsRef<Path>) -> Result<SortedFile> {
        self.write_pairs(path.as_ref())
    }
}

/// The values of a sorted file, in order. It reads on the calling thread, and converts into an input
/// of a merge.
pub struct FileIter<T, C = crate::codec::Postcard> {
    values: Arc<Values<T, C>>,
    cursor: FileCursor,
}

impl<T, C: Codec<T>> Iterator for FileIter<T, C> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        let is_keyed = matches!(self.values.order, Order::ByKey(_));
        let decode = |(key, value)| self.values.codec.decode(if is_keyed { value } else { key });
        Some(self.cursor.next().transpose()?.and_then(decode))
    }
}

impl<T, C> From<FileIter<T, C>> for SortedInput<T> {
    fn from(values: FileIter<T, C>) -> Self {
        values.cursor.into()
    }
}
