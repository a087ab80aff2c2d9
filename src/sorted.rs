//! The result of a sort, and the places that it can go.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::Pod;
use extsort_core::pipeline::{Content, Job, PartFile, Place};

use crate::records::{Bytes, Plain, Pushable, Records};
use crate::{Iter, Key, Report, Result};

type Prepare<'a> = Box<dyn FnOnce(Place) -> Result<Job<'a>> + 'a>;

/// Records in order, waiting for a place to go: a file, a writer, parts, a callback or a loop.
///
/// It is lazy. Inputs are read only once the output is open, so a bad output costs no work. It
/// may hold a reader or an iterator of yours, so it is not `Send`; its [`Iter`] is.
#[must_use = "nothing is sorted until the result is written or iterated"]
pub struct Sorted<'a, R> {
    records: Arc<R>,
    prepare: Prepare<'a>,
}

/// One file of [`Sorted::write_parts`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part<K> {
    /// The file.
    pub path: PathBuf,
    /// The records in it.
    pub records: u64,
    /// The key of its first record, if it has any.
    pub first_key: Option<K>,
    /// The key of its last record, if it has any.
    pub last_key: Option<K>,
}

impl<'a, R> Sorted<'a, R> {
    pub(crate) fn new(
        records: Arc<R>,
        prepare: impl FnOnce(Place) -> Result<Job<'a>> + 'a,
    ) -> Self {
        Self { records, prepare: Box::new(prepare) }
    }

    pub(crate) fn start_iter(self) -> Iter<R> {
        Iter::new(
            self.records,
            (self.prepare)(Place::Caller).and_then(|job| job.into_blocks(Content::Records)),
        )
    }
}

impl<R: Records> Sorted<'_, R> {
    /// Writes a file, which may be an input. It appears whole and synced, or not at all. A FIFO or a
    /// device is written as a stream.
    pub fn write_file(self, path: impl AsRef<Path>) -> Result<Report> {
        (self.prepare)(Place::File(path.as_ref().into()))?.write_file(path.as_ref())
    }

    /// Writes to a stream, in large pieces, on the calling thread. If the sort fails, the stream
    /// has a prefix of the result.
    pub fn write_to(self, mut writer: impl Write) -> Result<Report> {
        (self.prepare)(Place::Stream)?.write_stream(Path::new("the output"), &mut writer)
    }

    /// Writes `parts` files, `part-00000` and so on, into the directory `dir`, which must be absent
    /// or empty. They appear together or not at all.
    ///
    /// The parts are in key order and equally long, give or take a record, so equal keys may span
    /// parts. A fold's count is known only at its end: its parts follow an estimate, and are uneven
    /// or empty where duplicates cluster.
    ///
    /// The list that it returns is outside the budget. Under a layout or a format, each key in it is a
    /// whole record; [`write_parts_with`](Self::write_parts_with) lets you keep less.
    pub fn write_parts(
        self,
        dir: impl AsRef<Path>,
        parts: usize,
    ) -> Result<(Vec<Part<R::Key>>, Report)> {
        let mut written = Vec::new();
        let report = self.write_parts_with(dir, parts, |part| {
            written.push(part);
            Ok(())
        })?;
        Ok((written, report))
    }

    /// As [`write_parts`](Self::write_parts), but it keeps no list. `callback` gets each part once
    /// that is written, in order and on the calling thread.
    ///
    /// The files appear only after the last call. If `callback` returns an error, none does.
    pub fn write_parts_with(
        self,
        dir: impl AsRef<Path>,
        parts: usize,
        mut callback: impl FnMut(Part<R::Key>) -> Result<()>,
    ) -> Result<Report> {
        let key = |record: Option<_>| record.map(|record| self.records.key_of(record)).transpose();
        let describe = |PartFile { path, records, ends }| {
            let (first, last) = ends.unzip();
            callback(Part { path, records, first_key: key(first)?, last_key: key(last)? })
        };
        let job = (self.prepare)(Place::Parts(dir.as_ref().into()))?;
        job.write_parts(dir.as_ref(), parts, describe).map(|(_, report)| report)
    }

    fn each_block(self, mut callback: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<Report> {
        let mut number = 0;
        (self.prepare)(Place::Caller)?.for_each_block(&mut |block| {
            number += 1;
            callback(number - 1, block)
        })
    }
}

impl<T: Pod, K: Key> Sorted<'_, Plain<T, K>> {
    /// Hands the records to `callback` in order, on the calling thread, in blocks numbered from 0.
    /// The sort works a few blocks ahead, and waits for a slow callback. An error ends it;
    /// wrap one of your own with [`Error::other`](crate::Error::other).
    pub fn for_each_block(
        self,
        mut callback: impl FnMut(u64, &[T]) -> Result<()>,
    ) -> Result<Report> {
        self.each_block(|number, bytes| callback(number, bytemuck::cast_slice(bytes)))
    }
}

impl Sorted<'_, Bytes> {
    /// Hands the records to `callback` in order, on the calling thread, in blocks of whole records
    /// numbered from 0. The sort works a few blocks ahead, and waits for a slow callback. An error
    /// ends it.
    pub fn for_each_block(self, callback: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<Report> {
        self.each_block(callback)
    }
}

impl<R: Pushable> IntoIterator for Sorted<'_, R> {
    type Item = Result<R::Item>;
    type IntoIter = Iter<R>;

    /// Reads and splits the whole input. If that fails, the error is the first item.
    fn into_iter(self) -> Iter<R> {
        self.start_iter()
    }
}
