//! Sorted files: pairs or values that last, to be read again, searched by key, and merged.
//!
//! ```
//! use extsort::Sorter;
//! use extsort::sorted_file::SortedFile;
//!
//! # let dir = tempfile::tempdir()?;
//! # let (monday, tuesday) = (dir.path().join("monday"), dir.path().join("tuesday"));
//! let sort = Sorter::new().pairs();
//! sort.sort_iter([("pear", "1"), ("fig", "2")]).write_sorted_file(&monday)?;
//! let later = sort.sort_iter([("plum", "3"), ("kiwi", "4")]).write_sorted_file(&tuesday)?;
//!
//! let earlier = SortedFile::open(&monday)?;
//! assert_eq!(earlier.range("p".."q").next()?, Some((&b"pear"[..], &b"1"[..])));
//! let both = sort.merge_sorted([earlier, later]).write_sorted_file(&monday)?;
//! assert_eq!(both.len(), 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every block has a checksum, so a damaged file is an error. Every later release reads the format, on
//! any system.

mod blocks;
mod cursor;
mod format;
mod merge;
mod order;
mod writer;

use std::ops::RangeBounds;
use std::path::Path;
use std::sync::Arc;

use self::blocks::OpenFile;
use self::cursor::Bounds;
pub use self::cursor::FileCursor;
use self::format::FileOrder;
pub use self::merge::SortedInput;
pub use self::writer::SortedFileWriter;
use crate::backend::Pread;
pub use crate::values::FileIter;
use crate::{Result, Sorter};

/// An open sorted file. Clones share it, and any number of threads may read it at once.
#[derive(Clone)]
pub struct SortedFile(Arc<OpenFile>);

impl SortedFile {
    /// Opens the file at `path`, to be read through the page cache. It reads only its two ends.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Sorter::new().open_sorted_file(path)
    }

    /// The number of its pairs.
    pub fn len(&self) -> u64 {
        self.0.summary.pairs.get()
    }

    /// Whether it has no pair.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All its pairs, in their order.
    pub fn cursor(&self) -> FileCursor {
        self.range::<&[u8]>(..)
    }

    /// The pairs whose keys are in `keys`, found with a few small reads.
    ///
    /// The bounds are in the order of the keys' bytes even if the file is reversed. A file in the order of a
    /// comparator needs [`PairSort::read_sorted`](crate::pairs::PairSort::read_sorted).
    pub fn range<K: AsRef<[u8]>>(&self, keys: impl RangeBounds<K>) -> FileCursor {
        let own = |key: &K| key.as_ref().to_vec();
        let bounds =
            Bounds::new(keys.start_bound().map(own), keys.end_bound().map(own), self.0.order, None);
        FileCursor::new(self.0.clone(), bounds)
    }
}

impl Sorter {
    /// As [`SortedFile::open`], on the [`backend`](Self::backend) that this sorter was given, if any.
    pub fn open_sorted_file(&self, path: impl AsRef<Path>) -> Result<SortedFile> {
        let pread = Pread::new();
        OpenFile::open(self.given_backend().unwrap_or(&pread), path.as_ref())
            .map(Arc::new)
            .map(SortedFile)
    }

    /// Begins a sorted file, for pairs that you have in the order of their keys' bytes already.
    pub fn create_sorted_file(&self, path: impl AsRef<Path>) -> Result<SortedFileWriter> {
        SortedFileWriter::create(self, path.as_ref(), FileOrder::default())
    }
}
