//! Outside implementations of the traits' new methods.

use std::io;
use std::sync::Arc;

use extsort::backend::{FileVersion, IoFile};
use extsort::formats::{Accumulator, Fold, Format, PartialFold, Schema, Source};
use extsort::{Input, Layout, Result};

use crate::support::{shuffled, sorter};

/// A record is a `u32`. Its key is the bits under `mask`.
struct Masked {
    mask: u32,
}

fn number(record: &[u8]) -> u32 {
    u32::from_ne_bytes(record.try_into().unwrap())
}

impl Layout for Masked {
    fn record_size(&self) -> usize {
        4
    }

    fn key_size(&self) -> usize {
        4
    }

    fn key_word(&self, record: &[u8], _: usize) -> u64 {
        u64::from(number(record) & self.mask) << 32
    }

    fn first_difference(&self, a: &[u8], b: &[u8], from: usize) -> Option<usize> {
        (from == 0 && self.key_word(a, 0) != self.key_word(b, 0)).then_some(0)
    }

    fn for_reverse(&self) -> Option<&dyn Layout> {
        Some(self)
    }

    fn integer_mask(&self) -> Option<u64> {
        (self.mask == u32::MAX).then_some(0)
    }
}

/// Adds up the bits above the lowest, which is the key.
struct Total;

impl Fold for Total {
    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(Self)
    }

    fn is_associative(&self) -> bool {
        false
    }

    fn partial(&self) -> Option<&dyn PartialFold> {
        Some(self)
    }
}

impl PartialFold for Total {
    fn try_add(&self, first: &mut [u8], next: &[u8]) -> bool {
        let total = number(first).checked_add(number(next) & !1);
        total.map(|total| first.copy_from_slice(&total.to_ne_bytes())).is_some()
    }
}

impl Accumulator for Total {
    fn add(&mut self, first: &mut [u8], next: &[u8]) -> Result<()> {
        assert!(self.try_add(first, next));
        Ok(())
    }
}

impl Format for Total {
    fn open(&self, _: &mut [Source<'_>]) -> Result<Schema> {
        Ok(Schema::new(Arc::new(Masked { mask: 1 })).fold(Arc::new(Self)))
    }
}

fn numbers(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks(4).map(number).collect()
}

#[test]
fn a_layout_and_a_fold_use_the_new_methods() -> Result<()> {
    let bytes: Vec<u8> = shuffled().flat_map(u32::to_ne_bytes).collect();
    let input = || [Input::reader("in", &bytes[..])];

    let mut out = Vec::new();
    sorter().layout(Masked { mask: u32::MAX }).reverse().sort(input()).write_to(&mut out)?;
    assert_eq!(numbers(&out), Vec::from_iter((0..5000).rev()));

    let mut out = Vec::new();
    sorter().format(Total).sort(input()).write_to(&mut out)?;
    assert_eq!(numbers(&out), [2499 * 2500, 2499 * 2500 + 1]);
    Ok(())
}

/// A file that passes every call on.
struct Wrapped(Box<dyn IoFile>);

impl IoFile for Wrapped {
    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.read_at(buffer, offset)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        self.0.write_at(buffer, offset)
    }

    fn commit(&self, size: u64) -> io::Result<()> {
        self.0.commit(size)
    }

    fn version(&self) -> io::Result<Option<FileVersion>> {
        self.0.version()
    }

    fn commit_if_unchanged(&self, size: u64, expected: FileVersion) -> io::Result<()> {
        self.0.commit_if_unchanged(size, expected)
    }

    fn is_readable(&self) -> bool {
        self.0.is_readable()
    }
}

#[test]
fn a_file_has_versions() {
    let _: fn(Box<dyn IoFile>) -> Box<dyn IoFile> = |file| Box::new(Wrapped(file));
    let before = FileVersion::new("path", 1);
    let after = FileVersion::new("path", 2);
    assert!(before.is_same_file(after) && before != after);
    assert!(!before.is_same_file(FileVersion::new("other", 1)));
}

#[test]
fn a_format_truncates_its_sources() {
    struct FirstTwo;
    impl Format for FirstTwo {
        fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
            sources.iter_mut().try_for_each(|source| source.truncate(2))?;
            extsort::formats::FileFormat::new().record_size(1).open(sources)
        }
    }
    let mut output = Vec::new();
    let sort = extsort::Sorter::new().format(FirstTwo);
    sort.sort([Input::reader("in", &b"cba"[..])]).write_to(&mut output).unwrap();
    assert_eq!(output, b"bc");
}
