//! Tables in UTF-16 are sorted as UTF-8, and turned back on the way out. Nothing is replaced, so each
//! row keeps its bytes.

use std::io::{self, BufRead, Cursor, Read};

use extsort_core::{Encoder, Pairs, Result};

use crate::ByteOrder;

const UNIT_SIZE: usize = size_of::<u16>();

/// The most bytes that are converted at a time.
const PIECE_SIZE: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
pub struct Utf16(pub ByteOrder);

impl Utf16 {
    /// Appends `text`, which is UTF-8.
    pub fn append(self, text: &[u8], out: &mut Vec<u8>) {
        let bytes = if self.0 == ByteOrder::Big { u16::to_be_bytes } else { u16::to_le_bytes };
        out.extend(String::from_utf8_lossy(text).encode_utf16().flat_map(bytes));
    }

    /// A reader of the same text in UTF-8.
    pub fn decode(self, reader: impl Read) -> impl Read {
        Decoded { reader, order: self.0, converted: Cursor::default() }
    }
}

impl Encoder for Utf16 {
    fn encode(&self, pairs: Pairs<'_>, out: &mut Vec<u8>) -> Result<()> {
        pairs.for_each(|pair| self.append(pair.value, out));
        Ok(())
    }

    fn growth(&self) -> usize {
        UNIT_SIZE
    }
}

struct Decoded<R> {
    reader: R,
    order: ByteOrder,
    converted: Cursor<String>,
}

impl<R: Read> Decoded<R> {
    fn read_units(&mut self, size: usize, units: &mut Vec<u16>) -> io::Result<()> {
        let unit =
            if self.order == ByteOrder::Big { u16::from_be_bytes } else { u16::from_le_bytes };
        let mut bytes = Vec::with_capacity(size);
        self.reader.by_ref().take(size as u64).read_to_end(&mut bytes)?;
        let (whole, []) = bytes.as_chunks() else {
            return Err(invalid("it is UTF-16 text, and ends within a character"));
        };
        units.extend(whole.iter().copied().map(unit));
        Ok(())
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        const FIRST_HALVES: std::ops::Range<u16> = 0xD800..0xDC00;
        if self.converted.fill_buf()?.is_empty() {
            let mut units = Vec::new();
            self.read_units((UNIT_SIZE * out.len()).min(PIECE_SIZE), &mut units)?;
            if units.last().is_some_and(|last| FIRST_HALVES.contains(last)) {
                self.read_units(UNIT_SIZE, &mut units)?;
            }
            let text = String::from_utf16(&units);
            let text = text.map_err(|_| invalid("it is UTF-16 text with half a surrogate pair"))?;
            self.converted = Cursor::new(text);
        }
        self.converted.read(out)
    }
}

fn invalid(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}
