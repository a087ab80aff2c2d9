//! Zstandard, through its reference library.

use std::io::{self, BufRead, Read};

use extsort_core::{Error, Result};
use zstd::bulk::Compressor;
use zstd::zstd_safe::{CParameter, FrameHeaderStatus, compress_bound, get_frame_header};

use super::blocks::BlockCodec;

/// The library's default.
const LEVEL: i32 = 3;

/// Frames with a checksum each.
pub struct Frames(Compressor<'static>, Vec<u8>);

impl BlockCodec for Frames {
    const EXTENSION: &str = ".zst";
    const BLOCK_SIZE: usize = 256 << 10;
    const BLOCKS_AT_ONCE: usize = 1;
    const MEMORY: usize = 1536 << 10;

    fn new() -> Result<Self> {
        let mut compressor = Compressor::new(LEVEL).map_err(Error::other)?;
        compressor.set_parameter(CParameter::ChecksumFlag(true)).map_err(Error::other)?;
        Ok(Self(compressor, Vec::with_capacity(compress_bound(Self::BLOCK_SIZE))))
    }

    fn append_block(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let Self(compressor, frame) = self;
        frame.clear();
        compressor.compress_to_buffer(bytes, frame).map_err(Error::other)?;
        out.extend_from_slice(frame);
        Ok(())
    }

    /// A file needs one frame at least.
    fn append_end(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.append_block(&[], out)
    }
}

/// The window of the first frame with contents, if the `start` of a file shows it.
pub fn window_size(start: &[u8]) -> Option<usize> {
    const SKIPPABLE_HEADER_SIZE: usize = 8;
    let Ok(FrameHeaderStatus::Complete(header)) = get_frame_header(start) else { return None };
    match start {
        [0x50..=0x5F, ..] => {
            window_size(start.get(SKIPPABLE_HEADER_SIZE + header.frameContentSize as usize..)?)
        }
        _ => header.windowSize.try_into().ok(),
    }
}

/// Reads all frames, and refuses one whose window is much larger than `window`.
pub fn decoder<'a>(reader: impl BufRead + 'a, window: usize) -> io::Result<impl Read + 'a> {
    const LARGEST_WINDOW_LOG: u32 = 31;
    let mut decoder = zstd::Decoder::with_buffer(reader)?;
    decoder.window_log_max(((window - 1).ilog2() + 1).min(LARGEST_WINDOW_LOG))?;
    Ok(decoder)
}
