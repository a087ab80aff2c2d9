//! Sorted files and sorted iterators as the inputs of a merge.

use std::sync::Arc;

use extsort_core::pipeline::Job;
use extsort_core::{BatchSource, PairBatch, Schema};

use super::blocks::LARGEST_READ;
use super::cursor::FileBatches;
use super::order::check_order;
use super::{FileCursor, SortedFile};
use crate::framing::Framing;
use crate::records::sealed::Kind;
use crate::{Error, Input, Result, Sort, Sorted};

/// What an input takes besides its window: a read, and a batch of pairs.
const INPUT_MEMORY: usize = LARGEST_READ + (64 << 10);

/// The copies of its largest pair: in its block, in a batch, and in the check of its order.
const COPIES_OF_PAIR: usize = 3;

type Items<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// One input of a merge of pairs, or of values of type `T`. A [`SortedFile`] converts into it, and so
/// does a cursor on a range of one.
pub struct SortedInput<T = (Vec<u8>, Vec<u8>)>(Origin<T>);

enum Origin<T> {
    File(FileCursor),
    Items(Items<T>),
}

impl<T: 'static> SortedInput<T> {
    /// Keys and values, or values, that are in order already.
    pub fn iter(items: impl IntoIterator<Item = T, IntoIter: Send + 'static>) -> Self {
        Self(Origin::Items(Box::new(items.into_iter().map(Ok))))
    }

    /// The same for items that can fail. The first error ends the merge, as an [`Error::Other`].
    pub fn try_iter<E: Into<Box<dyn std::error::Error + Send + Sync>>>(
        items: impl IntoIterator<Item = Result<T, E>, IntoIter: Send + 'static>,
    ) -> Self {
        Self(Origin::Items(Box::new(items.into_iter().map(|item| item.map_err(Error::other)))))
    }
}

impl<T> From<FileCursor> for SortedInput<T> {
    fn from(cursor: FileCursor) -> Self {
        Self(Origin::File(cursor))
    }
}

impl<T> From<&SortedFile> for SortedInput<T> {
    fn from(file: &SortedFile) -> Self {
        file.cursor().into()
    }
}

impl<T> From<SortedFile> for SortedInput<T> {
    fn from(file: SortedFile) -> Self {
        file.cursor().into()
    }
}

/// An iterator as an input of a merge. `encode` appends a key, whose size it returns, and then a value.
struct ItemBatches<T, F> {
    items: std::iter::Fuse<Items<T>>,
    encode: Arc<F>,
}

impl<T, F: Fn(&T, &mut Vec<u8>) -> Result<usize> + Send + Sync> BatchSource for ItemBatches<T, F> {
    fn next(&mut self, out: &mut PairBatch) -> Result<()> {
        let mut pair = Vec::new();
        while !out.is_full()
            && let Some(item) = self.items.next()
        {
            pair.clear();
            let key_size = (self.encode)(&item?, &mut pair)?;
            if u32::try_from(pair.len()).is_err() {
                return Err(Error::overflow("a pair has more than 4 GiB"));
            }
            out.push(&pair[..key_size], &pair[key_size..]);
        }
        Ok(())
    }
}

impl<R: Kind + 'static> Sort<R> {
    pub(crate) fn merge_inputs<T: 'static>(
        &self,
        inputs: impl IntoIterator<Item: Into<SortedInput<T>>>,
        encode: impl Fn(&T, &mut Vec<u8>) -> Result<usize> + Send + Sync + 'static,
    ) -> Sorted<'static, R> {
        let origins: Vec<_> = inputs.into_iter().map(|input| input.into().0).collect();
        let (order, pairs) = (self.file_order(), self.records().pair_schema().unwrap_or_default());
        let encode = Arc::new(encode);
        Sorted::deferred(self, move |mut settings| {
            let (mut inputs, mut largest_pair) = (Vec::new(), 0);
            for (number, origin) in (1..).zip(origins) {
                inputs.push(match origin {
                    Origin::File(cursor) => {
                        check_order(cursor.file(), order)?;
                        largest_pair =
                            largest_pair.max(cursor.file().summary.largest_pair.get() as usize);
                        Input::batches(cursor.file().path.clone(), Box::new(FileBatches(cursor)))
                    }
                    Origin::Items(items) => {
                        let batches = ItemBatches { items: items.fuse(), encode: encode.clone() };
                        Input::batches(format!("input {number}"), Box::new(batches))
                    }
                });
            }
            let memory = INPUT_MEMORY.saturating_add(largest_pair.saturating_mul(COPIES_OF_PAIR));
            settings.format = Arc::new(Framing::of(Schema::of_pairs(pairs).stream_memory(memory)));
            Job::merge(settings, inputs)
        })
    }
}
