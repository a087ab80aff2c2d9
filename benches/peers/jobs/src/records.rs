//! The jobs' records as owned values.

use std::cmp::Ordering;
use std::io::{self, Write};
use std::marker::PhantomData;

use extsort_peers::pairs;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;

pub trait Record: Send + Sync + Sized {
    fn from_pair(key: &[u8], value: &[u8]) -> io::Result<Self>;
    /// Writes the pair that it was made from.
    fn write(&self, out: &mut impl Write) -> io::Result<()>;
    fn compare(&self, other: &Self) -> Ordering;
    /// The bytes that it has asked the allocator for.
    fn heap_size(&self) -> usize;
    fn add_to(&self, digest: &mut Digest);
}

/// The records of a file of pairs.
pub struct Records<T>(pairs::Reader, PhantomData<T>);

impl<T> Records<T> {
    pub fn new(reader: pairs::Reader) -> Self {
        Self(reader, PhantomData)
    }
}

impl<T: Record> Iterator for Records<T> {
    type Item = io::Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let pair = self.0.next_pair().transpose()?;
        Some(pair.and_then(|(key, value)| T::from_pair(key, value)))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Tile {
    key: u64,
    payload: Vec<u8>,
}

impl Record for Tile {
    fn from_pair(key: &[u8], value: &[u8]) -> io::Result<Self> {
        let key = u64::from_be_bytes(key.try_into().map_err(io::Error::other)?);
        Ok(Self { key, payload: value.into() })
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        pairs::write(out, &self.key.to_be_bytes(), &self.payload).map(drop)
    }

    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }

    fn heap_size(&self) -> usize {
        self.payload.len()
    }

    fn add_to(&self, digest: &mut Digest) {
        digest.pair(&self.key.to_be_bytes(), &self.payload);
    }
}

/// Its key is the chromosome, the start and the end.
#[derive(Serialize, Deserialize)]
pub struct Fragment {
    pub chromosome: String,
    pub start: u32,
    pub end: u32,
    pub barcode: String,
}

impl Record for Fragment {
    fn from_pair(key: &[u8], value: &[u8]) -> io::Result<Self> {
        let text = |bytes| str::from_utf8(bytes).map(String::from).map_err(io::Error::other);
        let (start, rest) = value.split_first_chunk().ok_or(io::ErrorKind::InvalidData)?;
        let (end, barcode) = rest.split_first_chunk().ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self {
            chromosome: text(key)?,
            start: u32::from_le_bytes(*start),
            end: u32::from_le_bytes(*end),
            barcode: text(barcode)?,
        })
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let mut value = io::Cursor::new([0; 64]);
        value.write_all(&self.start.to_le_bytes())?;
        value.write_all(&self.end.to_le_bytes())?;
        value.write_all(self.barcode.as_bytes())?;
        let len = value.position() as usize;
        pairs::write(out, self.chromosome.as_bytes(), &value.get_ref()[..len]).map(drop)
    }

    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        (&self.chromosome, self.start, self.end).cmp(&(&other.chromosome, other.start, other.end))
    }

    fn heap_size(&self) -> usize {
        self.chromosome.len() + self.barcode.len()
    }

    fn add_to(&self, digest: &mut Digest) {
        digest.fragment(self);
    }
}
