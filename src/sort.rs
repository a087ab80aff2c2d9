//! An order on records, and the things that can be done with it.

use std::borrow::Borrow;
use std::convert::Infallible;
use std::ops::{Range, RangeBounds};
use std::path::Path;
use std::sync::Arc;

use extsort_core::pairs::Combine;
use extsort_core::pipeline::{self, BoundKey, Intake, Job, Place, Settings};
use extsort_core::thread_bound::ThreadBound;
use extsort_core::{Fold, Format, Metadata};

use crate::buffer::Buffer;
use crate::combine::{AddRecord, CombineRecords};
use crate::framing::Framing;
use crate::records::sealed::Kind;
use crate::records::{Pushable, Records};
use crate::{CheckReport, Error, Input, Pusher, Report, Result, Sorted, Sorter};

/// An order on records of kind `R`, with the resources to sort them. It serves any number of sorts.
///
/// [`Sorter::records`] and its kin make one.
#[must_use]
pub struct Sort<R> {
    sorter: Sorter,
    records: Arc<R>,
    framing: Framing,
    reverse: bool,
    equal_keys: EqualKeys,
    limit: Option<u64>,
}

/// What becomes of records with equal keys.
#[derive(Clone)]
enum EqualKeys {
    KeepAll,
    KeepFirst,
    CombineRecords(AddRecord),
    CombinePairs(Arc<dyn Combine>),
}

impl<R> Clone for Sort<R> {
    fn clone(&self) -> Self {
        Self {
            sorter: self.sorter.clone(),
            records: self.records.clone(),
            framing: self.framing.clone(),
            equal_keys: self.equal_keys.clone(),
            ..*self
        }
    }
}

impl<R: 'static> Sort<R> {
    pub(crate) fn new(sorter: &Sorter, records: R, framing: Framing) -> Self {
        let sorter = sorter.clone();
        let records = Arc::new(records);
        Self {
            sorter,
            records,
            framing,
            reverse: false,
            equal_keys: EqualKeys::KeepAll,
            limit: None,
        }
    }

    /// Puts the largest key first. Equal keys still keep their input order.
    pub fn reverse(self) -> Self {
        Self { reverse: true, ..self }
    }

    /// Keeps only the first record of each key. It replaces a [`combine`](Self::combine).
    pub fn unique(self) -> Self {
        Self { equal_keys: EqualKeys::KeepFirst, ..self }
    }

    /// Keeps only the first `records` of the result, counted after any fold. Nothing is spilled if
    /// they fit in a fifth of the budget, for a budget of 16 MiB or more, and no format sums them.
    pub fn limit(self, records: u64) -> Self {
        Self { limit: Some(records), ..self }
    }

    /// The fold of fixed-width records.
    pub(crate) fn combine_records(
        self,
        add: impl Fn(&mut [u8], &[u8]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { equal_keys: EqualKeys::CombineRecords(Arc::new(add)), ..self }
    }

    pub(crate) fn records(&self) -> &Arc<R> {
        &self.records
    }

    /// The fold of records of any length.
    pub(crate) fn combine_pairs(self, combine: impl Combine + 'static) -> Self {
        Self { equal_keys: EqualKeys::CombinePairs(Arc::new(combine)), ..self }
    }

    pub(crate) fn combines_pairs(&self) -> bool {
        matches!(self.equal_keys, EqualKeys::CombinePairs(_))
    }

    pub(crate) fn is_reversed(&self) -> bool {
        self.reverse
    }

    pub(crate) fn sorter(&self) -> &Sorter {
        &self.sorter
    }

    /// The same sort, of another kind of records.
    pub(crate) fn with_records<Q>(self, records: Q) -> Sort<Q> {
        let Self { sorter, framing, reverse, equal_keys, limit, .. } = self;
        Sort { sorter, records: Arc::new(records), framing, reverse, equal_keys, limit }
    }
}

impl<R: Kind + 'static> Sort<R> {
    /// Starts a sort that takes its records one at a time.
    pub fn start(&self) -> Result<Pusher<R>> {
        Ok(Pusher::new(self.clone(), Intake::open(self.settings(Place::Caller)?)?))
    }

    /// Sorts what `push` pushes, once the result has a place to go.
    pub(crate) fn sort_pushes<'a>(
        &self,
        push: impl FnOnce(&mut Buffer, &mut Intake) -> Result<()> + 'a,
    ) -> Sorted<'a, R> {
        let push = ThreadBound::new(push);
        Sorted::deferred(self, |settings| {
            let push = push.into_inner()?;
            Ok(Job::pushed(Intake::open(settings)?, |intake| {
                let mut buffer = Buffer::new(intake);
                push(&mut buffer, intake)?;
                buffer.flush(intake)
            }))
        })
    }

    pub(crate) fn settings(&self, place: Place) -> Result<Settings> {
        let framing =
            self.records.pair_schema().map_or_else(|| self.framing.clone(), Framing::pairs);
        let mut format: Arc<dyn Format> = Arc::new(framing);
        let mut fold: Option<Arc<dyn Fold>> = None;
        let mut combine: Option<Arc<dyn Combine>> = None;
        match &self.equal_keys {
            EqualKeys::KeepAll | EqualKeys::KeepFirst => {}
            EqualKeys::CombineRecords(add) => {
                let combining = Arc::new(CombineRecords::new(format, add.clone()));
                format = combining.clone();
                fold = Some(combining);
            }
            EqualKeys::CombinePairs(pairs) => combine = Some(pairs.clone()),
        }
        Ok(Settings {
            format,
            reverse: self.reverse,
            unique: matches!(self.equal_keys, EqualKeys::KeepFirst),
            fold,
            combine,
            limit: self.limit,
            resources: self.sorter.resources(place.path())?,
            place,
        })
    }
}

impl<R: Pushable> Sort<R> {
    /// Folds the records of each key into the first, in input order. It replaces a
    /// [`unique`](Self::unique).
    ///
    /// `combine` must be associative: it runs in parallel and before records are spilled, so its
    /// second argument may be a fold of several records itself. Adding floats is not quite
    /// associative, so such a total's last digits vary with the threads and the budget.
    ///
    /// If it changes the key, the sort fails with an [`Error::InvalidOption`].
    ///
    /// A value of any length may grow to 4 GiB. It is finished on the way out, where the value
    /// of one key is held outside the budget: decoded, and up to three times encoded.
    pub fn combine(
        self,
        combine: impl Fn(&mut R::Record, &R::Record) + Send + Sync + 'static,
    ) -> Self {
        self.try_combine(move |total, next| {
            combine(total, next);
            Ok::<_, Infallible>(())
        })
    }

    /// As [`combine`](Self::combine), for a fold that can fail. Its error ends the sort, as an
    /// [`Error::Other`].
    pub fn try_combine<E: Into<Box<dyn std::error::Error + Send + Sync>>>(
        self,
        combine: impl Fn(&mut R::Record, &R::Record) -> Result<(), E> + Send + Sync + 'static,
    ) -> Self {
        R::with_combine(self, move |total, next| combine(total, next).map_err(Error::other))
    }

    /// Sorts the records of an iterator, which runs on the calling thread.
    pub fn sort_iter<'a>(
        &self,
        records: impl IntoIterator<Item: Borrow<R::Record>> + 'a,
    ) -> Sorted<'a, R> {
        self.sort_items(|| records.into_iter().map(Ok::<_, Infallible>))
    }

    /// As [`sort_iter`](Self::sort_iter). The first error ends the sort, as an [`Error::Other`].
    pub fn try_sort_iter<
        'a,
        T: Borrow<R::Record>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    >(
        &self,
        records: impl IntoIterator<Item = Result<T, E>> + 'a,
    ) -> Sorted<'a, R> {
        self.sort_items(|| records.into_iter())
    }

    fn sort_items<'a, I, T, E>(&self, items: impl FnOnce() -> I + 'a) -> Sorted<'a, R>
    where
        I: Iterator<Item = Result<T, E>>,
        T: Borrow<R::Record>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let records = self.records.clone();
        self.sort_pushes(move |buffer, intake| {
            items().try_for_each(|item| {
                records.push(item.map_err(Error::other)?.borrow(), buffer, &mut *intake)
            })
        })
    }
}

impl<R: Records> Sort<R> {
    /// Each input that is not empty starts with this many bytes that are no records. Those of the
    /// first start every output file and stream, and an input that has others is an error. A format
    /// finds its header itself.
    pub fn header(mut self, bytes: u64) -> Self {
        self.framing.header.size = bytes;
        self
    }

    /// What to do with inputs whose [headers](Self::header) differ. By default they are refused. A
    /// format has its own rule, such as [`FileFormat::metadata`](crate::formats::FileFormat::metadata).
    pub fn metadata(mut self, metadata: Metadata) -> Self {
        self.framing.header.metadata = metadata;
        self
    }

    /// Sorts the file `input` into `output`, which may be the same file.
    pub fn sort_file(&self, input: impl AsRef<Path>, output: impl AsRef<Path>) -> Result<Report> {
        self.sort([input]).write_file(output)
    }

    /// Sorts `inputs`, paths or [`Input`]s, as one sequence.
    pub fn sort<'a>(&self, inputs: impl IntoIterator<Item: Into<Input<'a>>>) -> Sorted<'a, R> {
        let inputs = sendable(inputs);
        Sorted::deferred(self, |settings| Job::sort(settings, inputs()?))
    }

    /// Merges `inputs` that are sorted already; among equal keys, an earlier input goes first. An
    /// input that turns out unsorted is an error, even beyond a limit. Streams are merged as they come, but
    /// go through scratch for parts, an iterator, or a stream whose header states its count.
    pub fn merge<'a>(&self, inputs: impl IntoIterator<Item: Into<Input<'a>>>) -> Sorted<'a, R> {
        let inputs = sendable(inputs);
        Sorted::deferred(self, |settings| Job::merge(settings, inputs()?))
    }

    /// Sorts each chunk of `inputs` into a lasting file in the directory `dir`, which must be absent
    /// or empty. The files are `run-0000000000` and so on, each with the header and then bare
    /// records; a [`merge`](Self::merge) of them in name order gives what [`sort`](Self::sort) does.
    pub fn split<'a>(
        &self,
        inputs: impl IntoIterator<Item: Into<Input<'a>>>,
        dir: impl AsRef<Path>,
    ) -> Result<Report> {
        pipeline::write_run_files(
            self.settings(Place::Runs(dir.as_ref().into()))?,
            collect(inputs),
            dir.as_ref(),
        )
    }

    /// Reads `inputs` as one sequence, and reports on its order. Disorder is no error.
    pub fn check<'a>(
        &self,
        inputs: impl IntoIterator<Item: Into<Input<'a>>>,
    ) -> Result<CheckReport> {
        pipeline::check(self.settings(Place::Caller)?, collect(inputs))
    }

    /// Whether `inputs`, read as one sequence, are in order. It stops reading soon after the first
    /// record that is not.
    pub fn is_sorted<'a>(&self, inputs: impl IntoIterator<Item: Into<Input<'a>>>) -> Result<bool> {
        pipeline::is_sorted(self.settings(Place::Caller)?, collect(inputs))
    }

    /// The numbers of the records of a sorted file whose keys are in `keys`, found with a few dozen
    /// small reads. To read them, [`merge`](Self::merge) that one [`Input::range`].
    ///
    /// The bounds are in the order of the keys even under [`reverse`](Self::reverse).
    pub fn lookup<'a>(
        &self,
        input: impl Into<Input<'a>>,
        keys: impl RangeBounds<R::Key>,
    ) -> Result<Range<u64>> {
        fn probe<R: Records>(key: &R::Key) -> BoundKey<'_> {
            Box::new(|layout| R::key_words(key, layout))
        }
        let low = keys.start_bound().map(probe::<R>);
        let high = keys.end_bound().map(probe::<R>);
        pipeline::lookup(self.settings(Place::Caller)?, input.into(), low, high)
    }

    /// Opens `inputs` as one sequence, to read their records in the order that they are in. The
    /// records must have one size. No fold or limit applies.
    pub fn scan<'a>(
        &self,
        inputs: impl IntoIterator<Item: Into<Input<'a>>>,
    ) -> Result<crate::Scan<'a>> {
        crate::Scan::open(self.settings(Place::Caller)?, collect(inputs))
    }

    /// Opens `inputs`, to cut them into the pieces of a sort that several machines share.
    #[doc(hidden)]
    pub fn sharder<'a>(
        &self,
        inputs: impl IntoIterator<Item: Into<Input<'a>>>,
    ) -> Result<pipeline::Sharder> {
        pipeline::Sharder::open(self.settings(Place::Caller)?, collect(inputs))
    }
}

fn collect<'a>(inputs: impl IntoIterator<Item: Into<Input<'a>>>) -> Vec<Input<'a>> {
    inputs.into_iter().map(Into::into).collect()
}

/// The inputs, for any thread to take if they are all paths.
fn sendable<'a>(
    inputs: impl IntoIterator<Item: Into<Input<'a>>>,
) -> Box<dyn FnOnce() -> Result<Vec<Input<'a>>> + Send + 'a> {
    let inputs = collect(inputs);
    if let Some(paths) = inputs.iter().map(Input::as_sendable).collect::<Option<Vec<_>>>() {
        return Box::new(|| Ok(paths.into_iter().map(|input| input()).collect()));
    }
    let inputs = ThreadBound::new(inputs);
    Box::new(|| inputs.into_inner())
}
