//! Sorts a file with one of the external sorting crates.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Take, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Parser, ValueEnum};
use extsort::Sortable;
use extsort_iter::{ExtsortConfig, ParallelExtSortExtension};

const BUFFER_SIZE: usize = 1 << 20;

#[derive(Parser)]
struct Options {
    with: Crate,
    input: PathBuf,
    output: PathBuf,
    /// 100 for gensort records, 32 for trade ticks, 8 for little-endian u64
    #[arg(long)]
    record_size: usize,
    /// In bytes
    #[arg(long)]
    memory: usize,
    #[arg(long)]
    threads: usize,
    #[arg(long)]
    temp_dir: PathBuf,
    /// For extsort: merge through a heap, not by scanning the runs' heads
    #[arg(long)]
    heap: bool,
    /// Sort runs of a tenth of the size. For extsort, this makes an input that fits parallel
    #[arg(long)]
    short_runs: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Crate {
    Extsort,
    ExtSort,
    ExtsortIter,
}

/// A record that is stored as it is and compared as integers.
trait Record: Sortable + Sync + 'static {
    fn key(&self) -> impl Ord;

    #[inline]
    fn compare(&self, other: &Self) -> std::cmp::Ordering {
        self.key().cmp(&other.key())
    }
}

#[repr(align(4))]
struct Gensort([u8; 100]);

impl Record for Gensort {
    #[inline]
    fn key(&self) -> impl Ord {
        let [a, b, c, d, e, f, g, h, i, j, ..] = self.0;
        (u64::from_be_bytes([a, b, c, d, e, f, g, h]), u16::from_be_bytes([i, j]))
    }
}

impl Sortable for Gensort {
    #[inline]
    fn encode<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&self.0)
    }
    #[inline]
    fn decode<R: Read>(reader: &mut R) -> io::Result<Self> {
        read_array(reader).map(Self)
    }
}

#[repr(align(8))]
struct Tick([u8; 32]);

impl Record for Tick {
    /// The symbol and the time.
    #[inline]
    fn key(&self) -> impl Ord {
        let fields = self.0.as_chunks().0;
        (u64::from_be_bytes(fields[0]), i64::from_le_bytes(fields[1]))
    }
}

impl Sortable for Tick {
    #[inline]
    fn encode<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&self.0)
    }
    #[inline]
    fn decode<R: Read>(reader: &mut R) -> io::Result<Self> {
        read_array(reader).map(Self)
    }
}

struct Number(u64);

impl Record for Number {
    #[inline]
    fn key(&self) -> impl Ord {
        self.0
    }
}

impl Sortable for Number {
    #[inline]
    fn encode<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&self.0.to_le_bytes())
    }
    #[inline]
    fn decode<R: Read>(reader: &mut R) -> io::Result<Self> {
        read_array(reader).map(u64::from_le_bytes).map(Self)
    }
}

#[inline]
fn read_array<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// The records that remain in a file. As a run of ext-sort, it replaces MessagePack.
struct Records<T> {
    reader: BufReader<File>,
    remaining: usize,
    record: PhantomData<T>,
}

impl<T: Record> Records<T> {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        Ok(ext_sort::ExternalChunk::new(BufReader::with_capacity(BUFFER_SIZE, file).take(size)))
    }
}

impl<T: Record> Iterator for Records<T> {
    type Item = io::Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.remaining = self.remaining.checked_sub(1)?;
        Some(T::decode(&mut self.reader))
    }
}

impl<T: Record> ext_sort::ExternalChunk<T> for Records<T> {
    type SerializationError = io::Error;
    type DeserializationError = io::Error;

    fn new(reader: Take<BufReader<File>>) -> Self {
        let remaining = reader.limit() as usize / size_of::<T>();
        Self { reader: reader.into_inner(), remaining, record: PhantomData }
    }

    fn dump(writer: &mut BufWriter<File>, items: impl IntoIterator<Item = T>) -> io::Result<()> {
        items.into_iter().try_for_each(|item| item.encode(writer))
    }
}

fn write<T: Record>(path: &Path, records: impl Iterator<Item = io::Result<T>>) -> Result<()> {
    let mut writer = BufWriter::with_capacity(BUFFER_SIZE, File::create(path)?);
    for record in records {
        record?.encode(&mut writer)?;
    }
    Ok(writer.flush()?)
}

fn sort<T: Record>(options: &Options) -> Result<()> {
    let input = Records::<T>::open(&options.input)?;
    let expect = |record: io::Result<T>| record.expect("the input could not be read");
    let memory = if options.short_runs { options.memory / 10 } else { options.memory };
    let capacity = memory / size_of::<T>();
    match options.with {
        Crate::Extsort => {
            // It leaves its runs behind in a directory that it is given.
            let directory = tempfile::tempdir_in(&options.temp_dir)?;
            let sorter = extsort::ExternalSorter::new()
                .with_segment_size(capacity)
                .with_heap_iter_segment_count(if options.heap { 0 } else { usize::MAX })
                .with_sort_dir(directory.path().into())
                .with_parallel_sort();
            write(&options.output, sorter.sort_by(input.map(expect), T::compare)?)
        }
        Crate::ExtSort => {
            // Its sort is stable, and takes a second buffer as large as the first.
            let buffer = ext_sort::LimitedBufferBuilder::new(capacity / 2, true);
            let sorter = ext_sort::ExternalSorterBuilder::<T, io::Error, _, Records<T>>::new()
                .with_threads_number(options.threads)
                .with_tmp_dir(&options.temp_dir)
                .with_rw_buf_size(BUFFER_SIZE)
                .with_buffer(buffer)
                .build()?;
            write(&options.output, sorter.sort_by(input, T::compare)?)
        }
        Crate::ExtsortIter => {
            let config =
                ExtsortConfig::with_buffer_size(memory).temp_file_folder(&options.temp_dir);
            let sorted = input.map(expect).par_external_sort_by(config, T::compare)?;
            write(&options.output, sorted.map(Ok))
        }
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    rayon::ThreadPoolBuilder::new().num_threads(options.threads).build_global()?;
    match options.record_size {
        100 => sort::<Gensort>(&options),
        32 => sort::<Tick>(&options),
        8 => sort::<Number>(&options),
        other => bail!("the record size must be 100, 32 or 8, not {other}"),
    }
}
