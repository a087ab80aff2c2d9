//! What the topics share: records to sort, the model, and random cases.

mod case;
mod counting;
mod data;

use std::io::{self, Read};
use std::sync::Arc;

use bytemuck::Pod;
pub use case::{Case, Fold, Path, for_all, for_all_with};
pub use counting::Counting;
pub use data::{Pattern, Rng, Shape, compose};
use extsort::backend::Memory;
use extsort::{Report, Sorter, Tuning};

/// Enough for every thread and override that a test asks for.
pub const ROOMY: u64 = 256 << 20;

/// A sorter with two threads and a roomy budget, whose files are in `disk`.
pub fn sorter(disk: &Memory) -> Sorter {
    Sorter::new().backend(Arc::new(disk.clone())).memory(ROOMY).threads(2)
}

/// A backend whose file `in` holds `bytes`.
pub fn disk_with(bytes: impl AsRef<[u8]>) -> Memory {
    let disk = Memory::new();
    disk.insert("in", bytes);
    disk
}

pub fn tuning(change: impl FnOnce(&mut Tuning)) -> Tuning {
    let mut tuning = Tuning::default();
    change(&mut tuning);
    tuning
}

/// Runs of this many bytes.
pub fn chunks_of(bytes: usize) -> Tuning {
    tuning(|t| t.chunk_size = Some(bytes as u64))
}

/// Calls `sort` with a sorter that holds `bytes` in memory, and then with one that spills them as
/// about seven runs and merges those in two passes or more.
pub fn on_both_paths(disk: &Memory, bytes: usize, sort: impl Fn(Sorter) -> Report) {
    let report = sort(sorter(disk));
    assert_eq!((report.runs, report.passes), (0, 0), "{report}");
    let tiny = tuning(|t| (t.chunk_size, t.fan_in) = (Some(bytes as u64 / 7), Some(3)));
    let report = sort(sorter(disk).tuning(tiny));
    assert!(report.runs >= 7 && report.passes >= 2, "{report}");
}

/// All items of a sort, and its report.
pub fn drain<R: extsort::records::Pushable>(
    sorted: extsort::Sorted<'_, R>,
) -> (Vec<R::Item>, Report) {
    let mut items = sorted.into_iter();
    (items.by_ref().map(Result::unwrap).collect(), items.finish().unwrap())
}

pub fn bytes_of<T: Pod>(records: &[T]) -> &[u8] {
    bytemuck::cast_slice(records)
}

/// Compares long byte strings without printing them.
#[track_caller]
pub fn assert_same(found: impl AsRef<[u8]>, expected: impl AsRef<[u8]>) {
    let (found, expected) = (found.as_ref(), expected.as_ref());
    if found != expected {
        let at = found.iter().zip(expected).take_while(|(a, b)| a == b).count();
        panic!("found {} bytes, expected {}; they differ from {at}", found.len(), expected.len());
    }
}

/// Panics unless `$outcome` is an error that matches, and gives its message.
macro_rules! assert_fails {
    ($outcome:expr, $pattern:pat $(if $guard:expr)?) => {
        match $outcome {
            Err(error) => {
                assert!(matches!(&error, $pattern $(if $guard)?), "{error:?}");
                error.to_string()
            }
            Ok(_) => panic!("it succeeded"),
        }
    };
}
pub(crate) use assert_fails;

/// A reader that gives a few bytes at a time, and is often interrupted.
pub struct Trickle<'a>(pub &'a [u8], pub Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let most = self.1.pick([0, 1, 3, 61, 5000]);
        if most == 0 {
            return Err(io::ErrorKind::Interrupted.into());
        }
        (&mut self.0).take(most).read(out)
    }
}
