//! Sorts more records than memory holds: structs, any Rust value, byte pairs, text and tables.
//!
//! ```
//! use bytemuck::{Pod, Zeroable};
//! use extsort::{FixedKey, Sorter};
//!
//! #[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
//! #[repr(C)]
//! struct Trade { #[key] symbol: [u8; 8], #[key(desc)] time: i64, price: f64 }
//!
//! # let dir = tempfile::tempdir()?;
//! # let (trades, sorted) = (dir.path().join("trades"), dir.path().join("sorted"));
//! # std::fs::write(&trades, [0; 48])?;
//! let report = Sorter::new().memory(512 << 20).sort_file::<Trade>(trades, sorted)?;
//! # assert_eq!(report.records, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # A tour
//!
//! Every sort is three steps, each with one type.
//!
//! 1. A [`Sorter`] holds the resources: memory, threads, temp directories, backend. Then say what
//!    the records are: a [`FixedKey`] type ([`records`](Sorter::records)), any plain-data type with a
//!    key closure ([`by_key`](Sorter::by_key)), a layout built at run time
//!    ([`layout`](Sorter::layout)), or a file format ([`format`](Sorter::format)). Records of any
//!    length are byte pairs ([`pairs`](Sorter::pairs)) or values, by their `Ord`
//!    ([`ord`](Sorter::ord)), a key ([`values`](Sorter::values)) or a comparator
//!    ([`values_by`](Sorter::values_by)).
//! 2. A [`Sort`] holds the order: [`reverse`](Sort::reverse), [`unique`](Sort::unique),
//!    [`combine`](Sort::combine), [`limit`](Sort::limit). Then give it records: files or readers
//!    ([`sort`](Sort::sort), [`merge`](Sort::merge)), an iterator ([`sort_iter`](Sort::sort_iter)),
//!    or one at a time ([`start`](Sort::start)).
//! 3. A [`Sorted`] is the result, waiting for a place to go: a file, a writer, part files, a
//!    callback, or a `for` loop.
//!
//! ```
//! let mut numbers = extsort::Sorter::new().records::<u32>().unique().start()?;
//! for n in [3, 1, 3, 2] {
//!     numbers.push(n)?;
//! }
//! let sorted: Vec<u32> = numbers.finish()?.into_iter().collect::<Result<_, _>>()?;
//! assert_eq!(sorted, [1, 2, 3]);
//! # Ok::<(), extsort::Error>(())
//! ```
//!
//! # Promises
//!
//! - **One answer.** Every sort is stable, and gives the same bytes whatever the strategy, backend,
//!   budget or number of threads.
//! - **One budget.** A sort adds at most [`memory`](Sorter::memory) plus 16 MiB to the process.
//! - **All or nothing.** An output file appears whole and synced, or not at all. No scratch outlives
//!   the process.
//! - **Errors are values** that name the file and the cause. A panic in a closure of yours reaches
//!   you as that panic.
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `derive` | Yes | `#[derive(FixedKey)]` and `#[derive(KeyPart)]` |
//! | `formats` | Yes | `FileFormat` and `FieldLayout` with their options, `gensort`, `limits`, `show` and `parse_size` |
//! | `tables` | Yes | CSV, TSV and JSON Lines |
//! | `compression` | Yes | Inputs in gzip, xz and bzip2, and outputs in gzip |
//! | `zstd` | | The same for zstd, also within Parquet and Arrow. It compiles C |
//! | `arrow` | | Parquet and Arrow IPC files, and the module `table` for record batches |
//! | `serde` | | Records of serde types, and a report that serializes. With `formats`, also layout files |
//! | `msgpack` | | The codec `MessagePack`, for serde types that describe themselves |
//! | `bypass` | | A backend that leaves the page cache alone, and makes it the default |
//! | `glommio` | | A backend on io_uring (Linux), and makes it the default |
//!
//! With `default-features = false` you compile only the engine and its default backend. That sorts
//! plain-data types, files of them, byte pairs, and layouts and formats of your own.
//!
//! The engine is compiled in `extsort-core`, not in your crate. For full speed without `--release`,
//! give that package `opt-level = 3` in your `[profile.dev.package]`.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod buffer;
pub mod codec;
mod combine;
#[cfg(feature = "serde")]
mod encoding;
mod failure;
mod files_from;
mod framing;
mod iter;
#[cfg(all(feature = "formats", feature = "serde"))]
#[doc(hidden)]
pub mod options;
mod output_file;
pub mod pairs;
mod push;
pub mod records;
mod scan;
mod shared;
#[cfg(feature = "formats")]
mod show;
#[cfg(feature = "serde")]
mod slots;
mod sort;
mod sorted;
pub mod sorted_file;
mod sorter;
#[cfg(feature = "arrow")]
pub mod table;
mod values;

pub use extsort_core::{
    CancelToken, CheckReport, Compress, Error, Input, Phase, Progress, Report, Result, Tuning,
};
pub use extsort_core::{FixedKey, Key, KeyEncoder, KeyPart, KeyWriter, Layout, strategy};
#[doc(inline)]
pub use extsort_core::{pipeline::part_names, printable::printable};
#[cfg(feature = "derive")]
pub use extsort_derive::{FixedKey, KeyPart};
#[cfg(feature = "formats")]
pub use extsort_formats::{gensort, limits};
pub use files_from::files_from;
pub use iter::Iter;
pub use output_file::OutputFile;
use pairs::{PairCursor, PairLane, PairPusher, PairSort, SortedPairs};
pub use push::{Lane, Pusher};
pub use scan::Scan;
#[cfg(feature = "formats")]
pub use show::show;
pub use sort::Sort;
pub use sorted::{Part, Sorted};
use sorted_file::{FileCursor, FileIter, SortedFile, SortedFileWriter, SortedInput};
pub use sorter::Sorter;

/// I/O backends, and the traits for one of your own.
pub mod backend {
    #[cfg(any(feature = "bypass", feature = "glommio"))]
    pub use extsort_backends::Bypass;
    #[cfg(all(feature = "glommio", target_os = "linux"))]
    pub use extsort_backends::Glommio;
    pub use extsort_backends::{
        Call, Fault, Faulty, Memory, Pread, backend_named, conformance, default_backend,
        preferred_backend, staged,
    };
    pub use extsort_core::io::{
        FileVersion, IoBackend, IoDir, IoFile, Opened, OpenedInput, OpenedOutput, Request, Volume,
    };
}

/// The traits for a format of your own. With the feature `formats`, also our file formats and
/// run-time layouts.
pub mod formats {
    pub use extsort_core::{
        Accumulator, AtEnd, BatchSource, Combine, Combiner, Container, ContainerWriter,
        CopiedEnvelope, Decoder, Destination, Encoder, Envelope, Fold, Format, HeaderBuilder, Keep,
        LazyBytes, Metadata, Pair, PairBatch, Pairs, PartialFold, Schema, Source, Spool, Typed,
    };
    #[cfg(feature = "formats")]
    pub use extsort_formats::{
        ByteOrder, Field, FieldLayout, FieldType, FileFormat, FormatKind, OutputCodec,
    };
}

/// `Debug` for types that hold closures or a running sort.
macro_rules! opaque_debug {
    ($($name:ident $(<$($parameter:tt),*>)?),*) => {$(
        impl $(<$($parameter),*>)? std::fmt::Debug for $name $(<$($parameter),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}
opaque_debug!(Sort<R>, Sorted<'a, R>, Pusher<R>, Lane<'a, R>, Iter<R>, Scan<'a>, OutputFile);
opaque_debug!(PairSort, SortedPairs<'a>, PairPusher, PairLane<'a>, PairCursor);
opaque_debug!(SortedFile, SortedFileWriter, SortedInput<T>, FileCursor, FileIter<T, C>);

/// Reads a size such as `512M` or `512MiB` (both binary), `1.5g`, `400MB` (decimal), or `25%` of
/// the memory that this process may use. It needs the feature `formats`.
#[cfg(feature = "formats")]
pub fn parse_size(text: &str) -> Result<u64> {
    extsort_formats::parse_size(text, extsort_backends::machine::memory())
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "serde"))]
#[doc = include_str!("../docs/library.md")]
struct LibraryManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/extending.md")]
struct ExtendingManual;
