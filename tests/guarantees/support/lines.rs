//! Lines to sort, and their order.

use extsort::formats::{FileFormat, FormatKind};
use extsort::records::Bytes;
use extsort::{Sort, Sorter};

use super::{Data, KIB, MIB, many_passes};

/// Short lines that make five runs or more in [`in_many_passes`].
pub fn text() -> Vec<u8> {
    let line = |number| format!("{:x}\n", Data::hash(number) >> (44 + number % 20));
    (0..16_000).map(line).collect::<String>().into()
}

pub fn sorted(text: &[u8]) -> Vec<u8> {
    let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    lines.sort_by_key(|line| &line[..line.len() - 1]);
    lines.concat()
}

pub fn format() -> FileFormat {
    FileFormat::new().kind(FormatKind::Lines)
}

/// A chunk has room for a 32nd of the budget, so only a small budget makes small runs.
pub fn in_many_passes(sorter: Sorter) -> Sort<Bytes> {
    let mut tuning = many_passes(1);
    tuning.read_size = Some(32 * KIB);
    tuning.write_size = Some(32 * KIB);
    sorter.memory(7 * MIB / 2).tuning(tuning).format(format())
}
