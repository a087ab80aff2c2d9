//! The order of a file's records, as their indices.
//!
//! Only *entries* are sorted: a record's encoded key, and then its index. So the rest of the record
//! is read once, and never goes to scratch.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use extsort::options::Options;
use extsort::records::Bytes;
use extsort::{Error, Layout, Phase, Pusher, Report, Result, Sorted};

use crate::format::of_one_size;
use crate::spool::{SPOOL_ALLOWANCE, Spool};
use crate::task::Link;

const INDEX_SIZE: usize = size_of::<i64>();
const WORD_SIZE: usize = size_of::<u64>();

/// NumPy pads the header to this size for any count.
const NPY_HEADER_SIZE: usize = 128;

/// The bytes of entries or indices that are made at once: few enough to stay in the cache.
const PIECE_SIZE: usize = 128 << 10;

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
    sorting.format =
        sorting.format.record_size(key_size + INDEX_SIZE).key(format!("0:bytes{key_size}"));
    let mut entries = Entries::new(layout.clone(), sorting.sort()?.start()?);
    // It is opened before the work, so that a bad path costs none.
    let mut file = sorting.sorter.create_output(output)?;

    let scanned = scan.for_each_block(|records| entries.add(records))?;
    let count = sorting.records_out(entries.next_index as u64);
    let sorted = entries.pusher.finish()?;
    let mut write = |bytes: &[u8]| file.write_all(bytes).map_err(|e| Error::io(output, "write", e));
    let mut report = match count {
        Some(count) => {
            write(&npy_header(count))?;
            for_each_index_piece(sorted, key_size, write)?
        }
        // The header comes first, and states a count that is known only at the end.
        None => {
            let mut spool = Spool::new(&sorting, SPOOL_ALLOWANCE);
            let report = for_each_index_piece(sorted, key_size, |piece| spool.append(piece))?;
            write(&npy_header(report.records_out))?;
            spool.drain(PIECE_SIZE, |piece| write(&piece))?;
            report
        }
    };
    file.commit()?;

    report.record_size = layout.record_size();
    report.bytes_read += scanned.bytes_read;
    report.bytes_written += NPY_HEADER_SIZE as u64 + report.records_out * INDEX_SIZE as u64;
    add_new(&mut report.warnings, scanned.warnings);
    add_new(&mut report.fallbacks, scanned.fallbacks);
    Ok(report)
}

/// Gives `consume` the indices of the sorted entries, some at a time.
fn for_each_index_piece(
    entries: Sorted<'_, Bytes>,
    key_size: usize,
    mut consume: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Report> {
    let entry_size = key_size + INDEX_SIZE;
    let mut indices = Vec::with_capacity(PIECE_SIZE);
    entries.for_each_block(|_, block| {
        for piece in block.chunks(PIECE_SIZE / INDEX_SIZE * entry_size) {
            indices.clear();
            for entry in piece.chunks_exact(entry_size) {
                indices.extend_from_slice(&entry[key_size..][..INDEX_SIZE]);
            }
            consume(&indices)?;
        }
        Ok(())
    })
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
            self.pusher.push_block(&self.piece)?;
        }
        Ok(())
    }
}

/// What `np.save` writes in front of this many `int64`.
fn npy_header(count: u64) -> Vec<u8> {
    const MAGIC_AND_VERSION: &[u8] = b"\x93NUMPY\x01\x00";
    const TEXT_SIZE: usize = NPY_HEADER_SIZE - MAGIC_AND_VERSION.len() - size_of::<u16>();
    let text = format!("{{'descr': '<i8', 'fortran_order': False, 'shape': ({count},), }}");
    let text = format!("{text:width$}\n", width = TEXT_SIZE - 1);
    [MAGIC_AND_VERSION, &(TEXT_SIZE as u16).to_le_bytes(), text.as_bytes()].concat()
}
