//! The order of a sort as a sorted file states it: to write a file in it, and to read one that has it.

use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use extsort_core::pairs::{Comparator, Pair};

use super::blocks::OpenFile;
use super::cursor::Bounds;
use super::format::FileOrder;
use super::{FileCursor, SortedFile, SortedFileWriter};
use crate::records::sealed::Kind;
use crate::{Error, Result, Sort, Sorted};

impl<R: Kind + 'static> Sort<R> {
    fn comparator(&self) -> Option<Arc<dyn Comparator>> {
        self.records().pair_schema()?.comparator
    }

    pub(super) fn file_order(&self) -> FileOrder {
        FileOrder { is_reversed: self.is_reversed(), has_comparator: self.comparator().is_some() }
    }

    pub(crate) fn cursor_in(
        &self,
        file: &SortedFile,
        low: Bound<Vec<u8>>,
        high: Bound<Vec<u8>>,
    ) -> Result<FileCursor> {
        check_order(&file.0, self.file_order())?;
        Ok(FileCursor::new(file.0.clone(), Bounds::new(low, high, file.0.order, self.comparator())))
    }
}

pub(super) fn check_order(file: &OpenFile, order: FileOrder) -> Result<()> {
    let describe = |FileOrder { is_reversed, has_comparator }| {
        let direction = if is_reversed { "descending" } else { "ascending" };
        format!(
            "{direction} by {}",
            if has_comparator { "a comparator" } else { "the bytes of its keys" }
        )
    };
    if file.order == order {
        return Ok(());
    }
    let cause = format!("it is {}, and this sort is {}", describe(file.order), describe(order));
    Err(Error::invalid_input(&file.path, cause))
}

impl<R: Kind + 'static> Sorted<'_, R> {
    pub(crate) fn write_pairs(self, path: &Path) -> Result<SortedFile> {
        let mut writer =
            SortedFileWriter::create(self.sort.sorter(), path, self.sort.file_order())?;
        let mut pairs = self.start_iter();
        while let Some((_, bytes)) = pairs.next_record().transpose()? {
            let Pair { key, value } = Pair::first_in(bytes);
            writer.push_in_order(key, value)?;
        }
        drop(pairs);
        writer.commit()
    }
}
