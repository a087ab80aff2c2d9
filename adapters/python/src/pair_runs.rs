//! Runs that hold the engine's own pairs, for formats that cannot be read from the middle.
//!
//! A run is a sorted file. Its keys are the starts of the pairs' keys, turned round in a reversed sort, so
//! that every run ascends. Its values are whole pairs, as frames: two sizes, the key and the value.

use std::io::{self, Write};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use extsort::formats::{BatchSource, Encoder, PairBatch, Pairs, Schema};
use extsort::options::Options;
use extsort::records::Bytes;
use extsort::sorted_file::{FileCursor, SortedFile, SortedFileWriter};
use extsort::{Error, KeyWriter, Report, Result, Sorted};

/// Parts are told apart by so many bytes of a key.
const KEY_START: usize = 128;

const SIZES: usize = 2 * size_of::<u32>();

/// What a [`Reader`] allocates, unless its pairs are very long.
pub const READER_MEMORY: usize = 512 << 10;

/// A key of a run, and the number of pairs from it to the next sample.
pub type Sample = (Vec<u8>, u64);

/// The first key of a part, and that of the next part, if there are such.
pub type Keys = (Option<Vec<u8>>, Option<Vec<u8>>);

/// Has an output of `schema` get frames, if its records vary in length.
pub fn framed(schema: Schema) -> Schema {
    struct Frames;
    impl Encoder for Frames {
        fn encode(&self, pairs: Pairs<'_>, out: &mut Vec<u8>) -> Result<()> {
            for pair in pairs {
                out.extend(
                    [pair.key, pair.value]
                        .iter()
                        .flat_map(|part| (part.len() as u32).to_le_bytes()),
                );
                out.extend_from_slice(pair.key);
                out.extend_from_slice(pair.value);
            }
            Ok(())
        }
    }
    schema.encoded_by(Arc::new(Frames))
}

/// The key and the value of the frame that `bytes` start with, if they have all of it.
fn first_frame(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (key_size, rest) = bytes.split_first_chunk()?;
    let (value_size, rest) = rest.split_first_chunk()?;
    let (key, rest) = rest.split_at_checked(u32::from_le_bytes(*key_size) as usize)?;
    Some((key, rest.get(..u32::from_le_bytes(*value_size) as usize)?))
}

/// Writes a [`framed`] result as a run. Returns `samples` to twice as many, or one for each pair.
pub fn write(
    options: &Options,
    sorted: Sorted<'_, Bytes>,
    run: &Path,
    samples: usize,
) -> Result<(Report, Vec<Sample>)> {
    let mut writer = Writer {
        file: options.sorter.create_sorted_file(run)?,
        is_reversed: options.reverse,
        unwritten: Vec::new(),
        samples: Vec::new(),
        most_samples: 2 * samples.max(1),
        step: 1,
        failure: None,
    };
    let report =
        sorted.write_to(&mut writer).map_err(|error| writer.failure.take().unwrap_or(error))?;
    writer.file.commit()?;
    Ok((report, writer.samples))
}

struct Writer {
    file: SortedFileWriter,
    is_reversed: bool,
    /// The start of a frame.
    unwritten: Vec<u8>,
    samples: Vec<Sample>,
    most_samples: usize,
    /// The pairs from one sample to the next.
    step: u64,
    failure: Option<Error>,
}

impl Writer {
    /// Writes the whole frames that `bytes` start with, and returns their size.
    fn write_frames(&mut self, bytes: &[u8]) -> Result<usize> {
        let (mut done, mut own_key) = (0, Vec::new());
        while let Some((key, value)) = first_frame(&bytes[done..]) {
            let start = &key[..key.len().min(KEY_START)];
            own_key.clear();
            KeyWriter::append_to(&mut own_key, |own| {
                if self.is_reversed { own.add_desc(start) } else { own.add(start) }
            })?;
            let size = SIZES + key.len() + value.len();
            self.file.push(&own_key, &bytes[done..][..size])?;
            self.sample(&own_key);
            done += size;
        }
        Ok(done)
    }

    fn sample(&mut self, key: &[u8]) {
        if let Some((_, pairs)) = self.samples.last_mut().filter(|(_, pairs)| *pairs < self.step) {
            *pairs += 1;
            return;
        } else if self.samples.len() == self.most_samples {
            self.step *= 2;
            self.samples =
                self.samples.drain(..).step_by(2).map(|(key, _)| (key, self.step)).collect();
        }
        self.samples.push((key.into(), 1));
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut unwritten = std::mem::take(&mut self.unwritten);
        unwritten.extend_from_slice(bytes);
        let written = self.write_frames(&unwritten);
        let written =
            written.map_err(|error| io::Error::other(self.failure.insert(error).to_string()))?;
        unwritten.drain(..written);
        self.unwritten = unwritten;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The pairs that a run has for one part. The run is open only while they are read.
pub struct Reader {
    run: PathBuf,
    keys: Keys,
    cursor: Option<FileCursor>,
}

impl Reader {
    pub fn new(run: PathBuf, keys: Keys) -> Self {
        Self { run, keys, cursor: None }
    }

    fn open(&self) -> Result<FileCursor> {
        let start = self.keys.0.as_ref().map_or(Bound::Unbounded, Bound::Included);
        let end = self.keys.1.as_ref().map_or(Bound::Unbounded, Bound::Excluded);
        Ok(SortedFile::open(&self.run)?.range::<Vec<u8>>((start, end)))
    }
}

impl BatchSource for Reader {
    fn next(&mut self, out: &mut PairBatch) -> Result<()> {
        let cursor = self.cursor.take().map_or_else(|| self.open(), Ok)?;
        let cursor = self.cursor.insert(cursor);
        while !out.is_full()
            && let Some((_, frame)) = cursor.next()?
        {
            let (key, value) = first_frame(frame)
                .ok_or_else(|| Error::invalid_input(&self.run, "it is no run"))?;
            out.push(key, value);
        }
        Ok(())
    }
}
