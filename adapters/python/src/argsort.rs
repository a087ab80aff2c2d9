//! The order of a file's records, as their indices.
//!
//! Only *entries* are sorted: a record's encoded key, and then its index. So the rest of the record
//! is read once, and never goes to scratch.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use extsort::formats::{Schema, Source};
use extsort::options::Options;
use extsort::records::Bytes;
use extsort::{Error, Input, Layout, Phase, Pusher, Report, Result, Sorter, Tuning};

use crate::format::{FormatFn, of_one_size};
use crate::task::Link;

const INDEX_SIZE: usize = size_of::<i64>();
const WORD_SIZE: usize = size_of::<u64>();

/// The bytes of entries that are made at once: few enough to stay in the cache.
const PIECE_SIZE: usize = 128 << 10;

/// The budget for writing the indices, which is the least that every backend takes. It is outside
/// the caller's, within what a sort may add to that.
const WRITER_MEMORY: u64 = 4 << 20;

/// Writes an .npy file of indices to `output`. `reading` says what the records and their order are.
/// `sorting` has the same resources and no layout, and says which entries are kept.
pub fn argsort(
    reading: &Options,
    sorting: Options,
    link: &Link<()>,
    inputs: &[PathBuf],
    output: &Path,
) -> Result<Report> {
    let scan =
        reading.sort_as(of_one_size(reading.format.clone(), "argsort_file"))?.scan(inputs)?;
    let layout = scan.layout();
    let key_size = layout.key_size();

    // The scan reports the split, since it knows the size of the input.
    let mut sorting = link.attach(sorting, |progress| progress.phase != Phase::Split);
    let writer = link.attach(sorting.clone(), |_| false).sorter;
    sorting.format =
        sorting.format.record_size(key_size + INDEX_SIZE).key(format!("0:bytes{key_size}"));
    let mut entries = Entries::new(layout.clone(), sorting.sort()?.start()?);

    let mut scanned = Report::default();
    let mut sorted = Report::default();
    let mut unread = Some(|| {
        scanned = scan.for_each_block(|records| entries.add(records))?;
        entries.pusher.finish()?.into_iter().into_blocks()
    });
    let mut running = None;
    // The first call sorts. By then the output is open, so a bad one costs no work.
    let next_indices = |indices: &mut Vec<u8>| {
        if let Some(sort) = unread.take() {
            running = Some(sort()?);
        }
        let Some(mut blocks) = running.take() else { return Ok(()) };
        if blocks.advance()? {
            let entries = blocks.block().chunks_exact(key_size + INDEX_SIZE);
            entries.for_each(|entry| indices.extend_from_slice(&entry[key_size..][..INDEX_SIZE]));
            running = Some(blocks);
        } else {
            sorted = blocks.finish();
        }
        Ok(())
    };
    let mut indices = Refilled::new(next_indices);
    let written = write_indices(writer, &mut indices, output);
    let written = indices.failure.map_or(written, Err)?;

    let mut report = sorted;
    report.record_size = layout.record_size();
    report.bytes_read += scanned.bytes_read;
    report.bytes_written += written.bytes_written;
    for other in [scanned, written] {
        add_new(&mut report.warnings, other.warnings);
        add_new(&mut report.fallbacks, other.fallbacks);
    }
    Ok(report)
}

fn add_new(messages: &mut Vec<String>, more: Vec<String>) {
    for message in more {
        if !messages.contains(&message) {
            messages.push(message);
        }
    }
}

/// Turns records into entries, and pushes them into a sort.
struct Entries {
    layout: Arc<dyn Layout>,
    pusher: Pusher<Bytes>,
    next_index: i64,
    words: Vec<u64>,
    piece: Vec<u8>,
}

impl Entries {
    fn new(layout: Arc<dyn Layout>, pusher: Pusher<Bytes>) -> Self {
        Self { layout, pusher, next_index: 0, words: Vec::new(), piece: Vec::new() }
    }

    fn add(&mut self, records: &[u8]) -> Result<()> {
        let record_size = self.layout.record_size();
        let key_size = self.layout.key_size();
        let entry_size = key_size + INDEX_SIZE;
        for records in records.chunks((PIECE_SIZE / entry_size).max(1) * record_size) {
            let count = records.len() / record_size;
            self.words.resize(count, 0);
            self.piece.resize(count * entry_size, 0);
            // The last word may reach into the index, which is written after it.
            for word in 0..key_size.div_ceil(WORD_SIZE) {
                self.layout.key_words(records, word, &mut self.words);
                for (entry, value) in self.piece.chunks_exact_mut(entry_size).zip(&self.words) {
                    entry[word * WORD_SIZE..][..WORD_SIZE].copy_from_slice(&value.to_be_bytes());
                }
            }
            for entry in self.piece.chunks_exact_mut(entry_size) {
                entry[key_size..].copy_from_slice(&self.next_index.to_le_bytes());
                self.next_index += 1;
            }
            self.pusher.push_encoded(&self.piece)?;
        }
        Ok(())
    }
}

/// Has the engine write the file, so that it appears whole or not at all, like any other. The merge
/// of one input whose keys are all equal is a copy.
fn write_indices(sorter: Sorter, indices: impl Read, output: &Path) -> Result<Report> {
    let npy = |_: &mut [Source<'_>]| Ok(Schema::new(Arc::new(Unkeyed)).counted_header(npy_header));
    let sorter = sorter.memory(WRITER_MEMORY).threads(1).tuning(Tuning::default());
    sorter.format(FormatFn(npy)).merge([Input::reader(output, indices)]).write_file(output)
}

/// Indices, as records whose keys are all equal.
struct Unkeyed;

impl Layout for Unkeyed {
    fn record_size(&self) -> usize {
        INDEX_SIZE
    }
    fn key_size(&self) -> usize {
        1
    }
    fn key_word(&self, _record: &[u8], _word: usize) -> u64 {
        0
    }
    fn compare(&self, _a: &[u8], _b: &[u8]) -> std::cmp::Ordering {
        std::cmp::Ordering::Equal
    }
}

/// What `np.save` writes in front of this many `int64`. It is 128 bytes for any count.
fn npy_header(count: u64) -> Vec<u8> {
    const SIZE: usize = 128;
    const MAGIC_AND_VERSION: &[u8] = b"\x93NUMPY\x01\x00";
    const TEXT_SIZE: usize = SIZE - MAGIC_AND_VERSION.len() - size_of::<u16>();
    let text = format!("{{'descr': '<i8', 'fortran_order': False, 'shape': ({count},), }}");
    let text = format!("{text:width$}\n", width = TEXT_SIZE - 1);
    [MAGIC_AND_VERSION, &(TEXT_SIZE as u16).to_le_bytes(), text.as_bytes()].concat()
}

/// A reader of what `refill` appends to its buffer. It ends when that is nothing.
struct Refilled<F> {
    refill: F,
    buffer: Vec<u8>,
    sent: usize,
    /// Why `refill` failed. Whoever reads would report that as a failure of I/O.
    failure: Option<Error>,
}

impl<F: FnMut(&mut Vec<u8>) -> Result<()>> Refilled<F> {
    fn new(refill: F) -> Self {
        Self { refill, buffer: Vec::new(), sent: 0, failure: None }
    }
}

impl<F: FnMut(&mut Vec<u8>) -> Result<()>> Read for Refilled<F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.sent == self.buffer.len() {
            self.buffer.clear();
            self.sent = 0;
            if let Err(error) = (self.refill)(&mut self.buffer) {
                self.failure = Some(error);
                return Err(io::ErrorKind::Other.into());
            }
        }
        let count = (&self.buffer[self.sent..]).read(out)?;
        self.sent += count;
        Ok(count)
    }
}
