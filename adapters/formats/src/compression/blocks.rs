//! Compresses an output in blocks of one size, on all threads. The bytes do not depend on their number.

use std::marker::PhantomData;
use std::sync::Arc;

use extsort_core::{Container, ContainerWriter, Result};
use rayon::prelude::*;

/// A codec whose blocks stand alone.
pub trait BlockCodec: Send + Sized + 'static {
    const EXTENSION: &str;
    /// The bytes that go into one block.
    const BLOCK_SIZE: usize;
    /// The blocks that a thread compresses at a time.
    const BLOCKS_AT_ONCE: usize;
    /// What one compressor allocates.
    const MEMORY: usize;

    fn new() -> Result<Self>;

    fn append_block(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<()>;

    /// Ends the file, which may have no block.
    fn append_end(&mut self, out: &mut Vec<u8>) -> Result<()>;
}

pub fn container<C: BlockCodec>() -> Arc<dyn Container> {
    Arc::new(Blocks::<C>(PhantomData))
}

struct Blocks<C>(PhantomData<fn() -> C>);

impl<C: BlockCodec> Container for Blocks<C> {
    fn writer(&self) -> Result<Box<dyn ContainerWriter>> {
        Ok(Box::new(Writer::<C> { pending: Vec::new(), lanes: Vec::new() }))
    }

    fn extension(&self) -> &str {
        C::EXTENSION
    }

    fn thread_memory(&self) -> usize {
        // A thread's bytes wait, are compressed, and are copied to the output.
        const COPIES: usize = 3;
        C::MEMORY + COPIES * Writer::<C>::SHARE
    }
}

struct Writer<C> {
    pending: Vec<u8>,
    /// A compressor for each thread, and its output.
    lanes: Vec<(C, Vec<u8>)>,
}

impl<C: BlockCodec> Writer<C> {
    const SHARE: usize = C::BLOCKS_AT_ONCE * C::BLOCK_SIZE;

    fn compress(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let count = self.pending.len().div_ceil(Self::SHARE);
        while self.lanes.len() < count.max(1) {
            self.lanes.push((C::new()?, Vec::new()));
        }
        let shares = self.pending.par_chunks(Self::SHARE);
        self.lanes.par_iter_mut().zip(shares).try_for_each(|((codec, out), share)| {
            out.clear();
            share.chunks(C::BLOCK_SIZE).try_for_each(|block| codec.append_block(block, out))
        })?;
        let outputs = || self.lanes[..count].iter().map(|(_, compressed)| compressed);
        out.reserve_exact(outputs().map(Vec::len).sum());
        outputs().for_each(|compressed| out.extend_from_slice(compressed));
        self.pending.clear();
        Ok(())
    }
}

impl<C: BlockCodec> ContainerWriter for Writer<C> {
    fn write(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        if self.pending.capacity() == 0 {
            self.pending = Vec::with_capacity(rayon::current_num_threads() * Self::SHARE);
        }
        let full = self.pending.capacity() / Self::SHARE * Self::SHARE;
        let taken = bytes.len().min(full - self.pending.len());
        self.pending.extend_from_slice(&bytes[..taken]);
        if self.pending.len() == full {
            self.compress(out)?;
        }
        Ok(taken)
    }

    fn finish(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        self.compress(out)?;
        self.lanes[0].0.append_end(out)?;
        Ok(true)
    }
}
