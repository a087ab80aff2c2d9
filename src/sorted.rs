//! The result of a sort, and the places that it can go.

use std::borrow::Borrow;
use std::io::Write;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use extsort_core::pipeline::{Content, Intake, Job, PartFile, Place, Settings, Splitters};

use crate::records::sealed::Kind;
use crate::records::{Bytes, Plain, Pushable, Records};
use crate::{Iter, Key, Report, Result, Sort};

type Prepare<'a, R> = Box<dyn FnOnce(&Sort<R>, Place) -> Result<Job<'a>> + Send + 'a>;

/// Records in order, waiting for a place to go: a file, a writer, parts, a callback or a loop.
///
/// It is lazy. Inputs are read only once the output is open, so a bad output costs no work.
///
/// It is `Send`, and so is its [`Iter`]. But an iterator or a reader of yours is read only on the thread
/// that gave it to the sort, so a result that has yet to read one is an error on any other.
#[must_use = "nothing is sorted until the result is written or iterated"]
pub struct Sorted<'a, R> {
    pub(crate) sort: Sort<R>,
    prepare: Prepare<'a, R>,
    pub(crate) known_len: Option<u64>,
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

impl<'a, R: 'static> Sorted<'a, R> {
    /// The result of the job that `job` prepares, once the output is known.
    pub(crate) fn deferred(
        sort: &Sort<R>,
        job: impl FnOnce(Settings) -> Result<Job<'a>> + Send + 'a,
    ) -> Self
    where
        R: Kind,
    {
        let prepare = Box::new(|sort: &Sort<R>, place| job(sort.settings(place)?));
        Self { sort: sort.clone(), prepare, known_len: None }
    }

    /// The result of all that has been pushed into `intake`.
    pub(crate) fn pushed(sort: Sort<R>, intake: Intake) -> Self {
        let known_len = intake.records_out();
        Self { sort, prepare: Box::new(|_, _| Ok(Job::pushed(intake, |_| Ok(())))), known_len }
    }

    /// The number of its records, if that is known ahead of any work: after a [`Pusher`](crate::Pusher)
    /// has finished, and no fold hides it. Its [`Iter`] knows it in more cases.
    pub fn known_len(&self) -> Option<u64> {
        self.known_len
    }

    fn job(self, place: Place) -> Result<Job<'a>> {
        (self.prepare)(&self.sort, place)
    }

    pub(crate) fn start_iter(self) -> Iter<R> {
        let records = self.sort.records().clone();
        Iter::new(
            records,
            self.job(Place::Caller).and_then(|job| job.into_blocks(Content::Records)),
        )
    }

    pub(crate) fn split_by(self, splitters: Splitters) -> Result<Vec<Iter<R>>> {
        let records = self.sort.records().clone();
        let parts = self.job(Place::Caller)?.into_iterators(splitters)?;
        Ok(parts.into_iter().map(|blocks| Iter::new(records.clone(), Ok(blocks))).collect())
    }
}

impl<R: Pushable> Sorted<'_, R> {
    /// Splits the result into one more iterator than there are `keys`, each for a thread of yours. A key
    /// is given as any record that has it, and starts the next part. They must be in the sort's order.
    ///
    /// All parts share the budget, and may be read at once or in any order. A result with a
    /// [`limit`](Sort::limit) cannot be split.
    ///
    /// ```
    /// let sorted = extsort::Sorter::new().records::<u32>().sort_iter((0..100).rev());
    /// let sums = std::thread::scope(|scope| {
    ///     let parts = sorted.split_at([10, 50])?.into_iter();
    ///     let threads: Vec<_> = parts.map(|part| scope.spawn(|| part.sum::<Result<u32, _>>())).collect();
    ///     threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Result<Vec<_>, _>>()
    /// })?;
    /// assert_eq!(sums, [45, 1180, 3725]);
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn split_at(
        self,
        keys: impl IntoIterator<Item: Borrow<R::Record>>,
    ) -> Result<Vec<Iter<R>>> {
        let keys = keys.into_iter().map(|key| self.sort.records().encode(key.borrow()));
        let splitters = Splitters::At(keys.collect::<Result<_>>()?);
        self.split_by(splitters)
    }

    /// As [`split_at`](Self::split_at), into so many `parts` of about one length. The records of one key
    /// stay together, so a frequent key makes them uneven, or empty.
    pub fn split_evenly(self, parts: usize) -> Result<Vec<Iter<R>>> {
        self.split_by(Splitters::Even(parts))
    }
}

impl<R: Records> Sorted<'_, R> {
    /// Writes a file, which may be an input. It appears whole and synced, or not at all. A FIFO or a
    /// device is written as a stream.
    pub fn write_file(self, path: impl AsRef<Path>) -> Result<Report> {
        self.job(Place::File(path.as_ref().into()))?.write_file(path.as_ref())
    }

    /// Writes to a stream, in large pieces, on the calling thread. If the sort fails, the stream
    /// has a prefix of the result.
    pub fn write_to(self, mut writer: impl Write) -> Result<Report> {
        self.job(Place::Stream)?.write_stream(Path::new("the output"), &mut writer)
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
        let kind = self.sort.records().clone();
        let key = |record: Option<_>| record.map(|record| kind.key_of(record)).transpose();
        let describe = |PartFile { path, records, ends }| {
            let (first, last) = ends.unzip();
            callback(Part { path, records, first_key: key(first)?, last_key: key(last)? })
        };
        let job = self.job(Place::Parts(dir.as_ref().into()))?;
        job.write_parts(dir.as_ref(), parts, describe)
    }

    fn each_block(self, mut callback: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<Report> {
        let mut number = 0;
        self.job(Place::Caller)?.for_each_block(&mut |block| {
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
