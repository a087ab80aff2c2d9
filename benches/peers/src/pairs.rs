//! Files of keys and values: the input of the jobs with records of varying length.
//!
//! A pair is the key's length in one byte, the value's in two, the key and the value.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

/// The bytes in front of a pair's key.
pub const FRAME: usize = 3;
const BUFFER_SIZE: usize = 1 << 20;

/// Writes one pair, and returns its size.
#[inline]
pub fn write(out: &mut impl Write, key: &[u8], value: &[u8]) -> io::Result<usize> {
    let key_len = u8::try_from(key.len()).map_err(io::Error::other)?;
    let [low, high] = u16::try_from(value.len()).map_err(io::Error::other)?.to_le_bytes();
    out.write_all(&[key_len, low, high])?;
    out.write_all(key)?;
    out.write_all(value)?;
    Ok(FRAME + key.len() + value.len())
}

/// Lends the pairs of a file in turn, with no allocation for each.
pub struct Reader {
    file: BufReader<File>,
    /// The size of the pair that is lent out of the file's buffer.
    lent: usize,
    /// A pair that reaches past the file's buffer.
    straddling: Vec<u8>,
}

impl Reader {
    /// Reads from the start of `path`.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self::new(BufReader::with_capacity(BUFFER_SIZE, File::open(path)?)))
    }

    /// Reads from where `file` stands.
    pub fn new(file: BufReader<File>) -> Self {
        Self { file, lent: 0, straddling: Vec::new() }
    }

    /// The next key and value.
    #[inline]
    pub fn next_pair(&mut self) -> io::Result<Option<(&[u8], &[u8])>> {
        self.file.consume(std::mem::take(&mut self.lent));
        let buffered = self.file.fill_buf()?;
        if buffered.is_empty() {
            return Ok(None);
        }
        if let Some((key_len, value_len)) = buffered.first_chunk().map(lengths)
            && FRAME + key_len + value_len <= buffered.len()
        {
            self.lent = FRAME + key_len + value_len;
            return Ok(Some(self.file.buffer()[FRAME..self.lent].split_at(key_len)));
        }
        let mut frame = [0; FRAME];
        self.file.read_exact(&mut frame)?;
        let (key_len, value_len) = lengths(&frame);
        self.straddling.resize(key_len + value_len, 0);
        self.file.read_exact(&mut self.straddling)?;
        Ok(Some(self.straddling.split_at(key_len)))
    }
}

/// The lengths of the key and of the value.
#[inline]
fn lengths(&[key_len, low, high]: &[u8; FRAME]) -> (usize, usize) {
    (key_len.into(), u16::from_le_bytes([low, high]).into())
}
