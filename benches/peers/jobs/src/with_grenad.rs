//! The jobs on byte pairs, by the crate grenad.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::Result;
use extsort_peers::pairs;
use grenad::{ChunkCreator, CompressionType, MergeFunction, SortAlgorithm, Sorter};

use crate::digest::Digest;
use crate::{Job, Options};

/// Its default of 8 KiB makes more system calls, and compresses less.
pub const BLOCK_SIZE: usize = 64 << 10;

pub struct Join;

impl MergeFunction for Join {
    type Error = Infallible;

    fn merge<'a>(&self, _: &[u8], values: &[Cow<'a, [u8]>]) -> Result<Cow<'a, [u8]>, Infallible> {
        Ok(match values {
            [only] => only.clone(),
            _ => values.concat().into(),
        })
    }
}

struct TempFiles<'a>(&'a Path);

impl ChunkCreator for TempFiles<'_> {
    type Chunk = File;
    type Error = io::Error;

    fn create(&self) -> io::Result<File> {
        tempfile::tempfile_in(self.0)
    }
}

pub fn sort(
    options: &Options,
    compression: CompressionType,
    mut input: pairs::Reader,
    digest: &mut Digest,
) -> Result<()> {
    // The order of a word's postings matters, and no two tiles have the same key.
    let algorithm = match options.job {
        Job::Postings => SortAlgorithm::Stable,
        _ => SortAlgorithm::Unstable,
    };
    let mut builder = Sorter::builder(Join);
    builder
        .dump_threshold(options.memory)
        .allow_realloc(false)
        .max_nb_chunks(usize::MAX)
        .sort_algorithm(algorithm)
        .sort_in_parallel(true)
        .block_size(BLOCK_SIZE)
        .chunk_compression_type(compression)
        .chunk_compression_level(1);
    let mut sorter = builder.chunk_creator(TempFiles(&options.temp_dir)).build();
    while let Some((key, value)) = input.next_pair()? {
        sorter.insert(key, value)?;
    }
    let mut sorted = sorter.into_stream_merger_iter()?;
    while let Some((key, value)) = sorted.next()? {
        digest.pair(key, value);
    }
    Ok(())
}
