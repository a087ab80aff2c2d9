//! Reads the sizes in the headers of a column chunk's pages. arrow-rs tells them only once it has
//! allocated a page.
//!
//! A header is a struct in Thrift's compact protocol.

use std::io::{self, Read, Seek};

use parquet::file::metadata::ColumnChunkMetaData;

use crate::failure::Fallible;
use crate::file::InputFile;

// The fields of a header. Each kind of page has a struct of its own, which starts with its count of values.
const PAGE_TYPE: i64 = 1;
const UNCOMPRESSED_SIZE: i64 = 2;
const COMPRESSED_SIZE: i64 = 3;
const VALUE_COUNT: i64 = 1;
const STRUCTS_OF_KINDS: [i64; 3] = [5, 7, 8];

const DICTIONARY_PAGE: i64 = 2;

/// Statistics are the deepest struct of a header, at level 2.
const DEEPEST: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Page {
    pub is_dictionary: bool,
    /// Its bytes once it is decompressed.
    pub size: usize,
    pub values: usize,
}

/// Calls `visit` for each page of `chunk`.
pub fn each_page(
    file: &InputFile,
    chunk: &ColumnChunkMetaData,
    mut visit: impl FnMut(Page),
) -> Fallible<()> {
    let (mut position, length) = chunk.byte_range();
    let end = position + length;
    while position < end {
        let mut reader = file.reader_at(position);
        let (mut page, mut stored_size) = (Page::default(), 0);
        read_struct(&mut reader, &mut Vec::new(), &mut |path, number| {
            match *path {
                [PAGE_TYPE] => page.is_dictionary = number == DICTIONARY_PAGE,
                [UNCOMPRESSED_SIZE] => page.size = u32::try_from(number)? as usize,
                [COMPRESSED_SIZE] => stored_size = u32::try_from(number)?,
                [kind, VALUE_COUNT] if STRUCTS_OF_KINDS.contains(&kind) => {
                    page.values = u32::try_from(number)? as usize;
                }
                _ => {}
            }
            Ok(())
        })?;
        visit(page);
        position = reader.stream_position()? + u64::from(stored_size);
    }
    Ok(())
}

/// Gets each integer of a struct, with the ids of the fields that lead to it.
type Visit<'a> = &'a mut dyn FnMut(&[i64], i64) -> Fallible<()>;

fn read_struct(reader: &mut impl Read, path: &mut Vec<i64>, visit: Visit<'_>) -> Fallible<()> {
    const STOP: u8 = 0;
    const TRUE: u8 = 1;
    const FALSE: u8 = 2;
    const I16: u8 = 4;
    const I64: u8 = 6;
    const BINARY: u8 = 8;
    const STRUCT: u8 = 12;
    let mut id = 0i64;
    loop {
        // The high half is the step from the last id, unless the id follows in full.
        let tag = read_byte(reader)?;
        id = match tag >> 4 {
            _ if tag == STOP => return Ok(()),
            0 => read_integer(reader)?,
            step => id.wrapping_add(step.into()),
        };
        path.push(id);
        match tag & 0xF {
            TRUE | FALSE => {}
            I16..=I64 => visit(path, read_integer(reader)?)?,
            BINARY => {
                let size = read_varint(reader)?;
                io::copy(&mut reader.take(size), &mut io::sink())?;
            }
            STRUCT if path.len() < DEEPEST => read_struct(reader, path, visit)?,
            _ => return Err("the header of a page has a field of an unknown type".into()),
        }
        path.pop();
    }
}

fn read_byte(reader: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    reader.read_exact(&mut byte).map(|()| byte[0])
}

fn read_varint(reader: &mut impl Read) -> Fallible<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = read_byte(reader)?;
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err("the header of a page has a number of more than 64 bits".into())
}

/// The lowest bit is the sign.
fn read_integer(reader: &mut impl Read) -> Fallible<i64> {
    let zigzag = read_varint(reader)?;
    Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
}
