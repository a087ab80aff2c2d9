//! The jobs on owned values, by the crate ext-sort.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Take};

use anyhow::Result;
use ext_sort::{
    ChunkBuffer, ChunkBufferBuilder, ExternalChunk, ExternalSorterBuilder, RmpExternalChunk,
};
use extsort_peers::pairs;
use rayon::slice::ParallelSliceMut;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Options;
use crate::digest::Digest;
use crate::records::{Record, Records};

/// For each run. Dozens of them must fit a small budget.
const BUFFER_SIZE: usize = 256 << 10;

/// Stores runs as the input is stored, which is faster than any serde format.
pub fn raw<T: Record>(options: &Options, input: pairs::Reader, digest: &mut Digest) -> Result<()> {
    sort::<T, Records<T>>(options, input, digest)
}

pub fn serde<T: Record + Serialize + DeserializeOwned>(
    options: &Options,
    input: pairs::Reader,
    digest: &mut Digest,
) -> Result<()> {
    sort::<T, RmpExternalChunk<T>>(options, input, digest)
}

fn sort<T: Record, Run>(options: &Options, input: pairs::Reader, digest: &mut Digest) -> Result<()>
where
    Run: ExternalChunk<T>,
    Run::SerializationError: Send + Sync + 'static,
    Run::DeserializationError: Send + Sync + 'static,
{
    let sorter = ExternalSorterBuilder::<T, io::Error, Budget, Run>::new()
        .with_threads_number(options.threads)
        .with_tmp_dir(&options.temp_dir)
        .with_rw_buf_size(BUFFER_SIZE)
        .with_buffer(Budget(options.memory))
        .build()?;
    for record in sorter.sort_by(Records::<T>::new(input), T::compare)? {
        record?.add_to(digest);
    }
    Ok(())
}

impl<T: Record> ExternalChunk<T> for Records<T> {
    type SerializationError = io::Error;
    type DeserializationError = io::Error;

    fn new(reader: Take<BufReader<File>>) -> Self {
        Self::new(pairs::Reader::new(reader.into_inner()))
    }

    fn dump(writer: &mut BufWriter<File>, items: impl IntoIterator<Item = T>) -> io::Result<()> {
        items.into_iter().try_for_each(|item| item.write(writer))
    }
}

/// Ends a run by the bytes that it takes, without the walk of each value that the crate's own
/// memory limit makes.
#[derive(Default)]
struct Budget(usize);

struct Buffer<T> {
    records: Vec<T>,
    room: usize,
}

impl<T: Record> ChunkBufferBuilder<T> for Budget {
    type Buffer = Buffer<T>;

    fn build(&self) -> Buffer<T> {
        Buffer { records: Vec::with_capacity(self.0 / size_of::<T>()), room: self.0 }
    }
}

impl<T: Record> ChunkBuffer<T> for Buffer<T> {
    fn push(&mut self, record: T) {
        // Its sort is stable, and takes a second buffer as large as the first.
        self.room = self.room.saturating_sub(2 * size_of::<T>() + record.heap_size());
        self.records.push(record);
    }

    fn len(&self) -> usize {
        self.records.len()
    }

    fn is_full(&self) -> bool {
        self.room == 0
    }
}

impl<T: Send> ParallelSliceMut<T> for Buffer<T> {
    fn as_parallel_slice_mut(&mut self) -> &mut [T] {
        &mut self.records
    }
}

impl<T> IntoIterator for Buffer<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.records.into_iter()
    }
}
