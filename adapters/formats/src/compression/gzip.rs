//! gzip. Outputs are BGZF, as section 4.1 of the SAM specification has it: members of at most 64 KiB
//! that state their own size, and then an empty one.

use std::io::{self, BufRead, Read};

use extsort_core::{Error, Result};
use flate2::bufread::GzDecoder;
use flate2::{Compress, Compression, FlushCompress, Status};

use super::blocks::BlockCodec;

/// It is nearly as small as the usual level 6, at a third of the time.
const LEVEL: u32 = 2;

/// A member's header, up to its size.
const HEADER: [u8; 16] = [0x1F, 0x8B, 8, 4, 0, 0, 0, 0, 0, 0xFF, 6, 0, b'B', b'C', 2, 0];
/// Where that has the subfield that marks BGZF.
const SUBFIELD_AT: usize = 12;
const MAX_MEMBER_SIZE: usize = 1 << 16;
/// What follows the header in the empty member.
const EMPTY_REST: [u8; 12] = [27, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0];

pub struct Bgzf {
    deflate: Compress,
    deflated: Vec<u8>,
}

impl BlockCodec for Bgzf {
    const EXTENSION: &str = ".gz";
    /// Bytes that do not shrink still fit a member.
    const BLOCK_SIZE: usize = 0xFF00;
    const BLOCKS_AT_ONCE: usize = 4;
    const MEMORY: usize = 448 << 10;

    fn new() -> Result<Self> {
        let deflate = Compress::new(Compression::new(LEVEL), false);
        Ok(Self { deflate, deflated: vec![0; MAX_MEMBER_SIZE] })
    }

    fn append_block(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.deflate.reset();
        let status = self.deflate.compress(bytes, &mut self.deflated, FlushCompress::Finish);
        let deflated = &self.deflated[..self.deflate.total_out() as usize];
        let trailer = [crc32fast::hash(bytes), bytes.len() as u32].map(u32::to_le_bytes);
        let size = HEADER.len() + size_of::<u16>() + deflated.len() + size_of_val(&trailer);
        let (Ok(Status::StreamEnd), Ok(last)) = (status, u16::try_from(size - 1)) else {
            return Err(Error::other("a block of gzip has outgrown 64 KiB"));
        };
        for piece in [&HEADER[..], &last.to_le_bytes(), deflated, trailer.as_flattened()] {
            out.extend_from_slice(piece);
        }
        Ok(())
    }

    fn append_end(&mut self, out: &mut Vec<u8>) -> Result<()> {
        out.extend(HEADER.iter().chain(&EMPTY_REST));
        Ok(())
    }
}

/// Reads all members of a file. BGZF must end with its empty one, since it may be cut off between two.
pub struct Members<R> {
    /// `None` after the last.
    member: Option<GzDecoder<R>>,
    is_empty: bool,
}

impl<R: BufRead> Members<R> {
    pub fn new(reader: R) -> Self {
        Self { member: Some(GzDecoder::new(reader)), is_empty: true }
    }

    fn after(&mut self, member: GzDecoder<R>) -> io::Result<()> {
        let extra = member.header().and_then(|header| header.extra());
        let is_bgzf = extra.is_some_and(|extra| extra.starts_with(&HEADER[SUBFIELD_AT..]));
        let mut rest = member.into_inner();
        // Tapes and some programs pad a file with zeros.
        while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
            rest.consume(zeros);
        }
        if !rest.fill_buf()?.is_empty() {
            *self = Self::new(rest);
        } else if is_bgzf && !self.is_empty {
            return Err(io::Error::other("the block that ends BGZF is missing"));
        }
        Ok(())
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.member.as_mut().filter(|_| !out.is_empty()) {
            if let count @ 1.. = member.read(out)? {
                self.is_empty = false;
                return Ok(count);
            }
            self.member.take().map(|member| self.after(member)).transpose()?;
        }
        Ok(0)
    }
}
