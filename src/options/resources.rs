//! The options that leave the result as it is: memory, threads, disks and the plan.

use super::{Definition, Group, Options, Setter};
use crate::backend::backend_named;
use crate::strategy::{LoserTree, PriorityQueue, RangeSort};
use crate::{Compress, Error};

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "memory",
        short: Some('S'),
        group: Group::Resources,
        value_name: "SIZE",
        help: "The budget for all buffers and threads, such as 512M, 1.5g or 400MB [default: 25% of RAM]",
        setter: Setter::Size(|o, bytes| Options { sorter: o.sorter.memory(bytes), ..o }),
    },
    Definition {
        name: "threads",
        short: None,
        group: Group::Resources,
        value_name: "N",
        help: "The most threads that sort and merge [default: one for each core]",
        setter: Setter::Count(|o, threads| Options { sorter: o.sorter.threads(threads), ..o }),
    },
    Definition {
        name: "temp_dir",
        short: Some('T'),
        group: Group::Resources,
        value_name: "DIR",
        help: "A directory for scratch; repeat it to share the load [default: $TMPDIR, or one on \
               a disk]",
        setter: Setter::Directories(|o, dir| Options { sorter: o.sorter.temp_dir(dir), ..o }),
    },
    Definition {
        name: "compress",
        short: None,
        group: Group::Resources,
        value_name: "WHEN",
        help: "Whether scratch is compressed; auto does so where the records shrink [default: auto]",
        setter: Setter::Choice(
            || Compress::ALL.iter().map(|choice| choice.name()).collect(),
            |o, when| Ok(Options { sorter: o.sorter.compress(when.parse()?), ..o }),
        ),
    },
    Definition {
        name: "no_space_check",
        short: None,
        group: Group::Resources,
        value_name: "",
        help: "Skip the check of free space, which is too strict for a file system that compresses",
        setter: Setter::Flag(|o| Options { sorter: o.sorter.no_space_check(), ..o }),
    },
    Definition {
        name: "backend",
        short: None,
        group: Group::Resources,
        value_name: "BACKEND",
        help: "Insist on one way to read and write files; without this, the program falls back \
               where it must",
        setter: Setter::Choice(
            || vec!["pread", "bypass", "glommio"],
            |o, name| Ok(Options { sorter: o.sorter.backend(backend_named(name)?), ..o }),
        ),
    },
    Definition {
        name: "merger",
        short: None,
        group: Group::Resources,
        value_name: "MERGER",
        help: "How runs are merged [default: range-sort for most records of up to 64 bytes, else \
               loser-tree]",
        setter: Setter::Choice(
            || vec!["loser-tree", "priority-queue", "range-sort"],
            |o, name| match name.to_ascii_lowercase().as_str() {
                "loser-tree" => Ok(Options { sorter: o.sorter.merger(LoserTree), ..o }),
                "priority-queue" => Ok(Options { sorter: o.sorter.merger(PriorityQueue), ..o }),
                "range-sort" => Ok(Options { sorter: o.sorter.merger(RangeSort), ..o }),
                _ => Err(Error::invalid_option(format!(
                    "{name:?} is not a merger; choose loser-tree, priority-queue or range-sort"
                ))),
            },
        ),
    },
    Definition {
        name: "chunk_size",
        short: None,
        group: Group::Tuning,
        value_name: "SIZE",
        help: "How much is sorted at once, and so the size of a run",
        setter: Setter::Size(|o, bytes| o.tune(|tuning| tuning.chunk_size = Some(bytes))),
    },
    Definition {
        name: "read_size",
        short: None,
        group: Group::Tuning,
        value_name: "SIZE",
        help: "The size of a read",
        setter: Setter::Size(|o, bytes| o.tune(|tuning| tuning.read_size = Some(bytes))),
    },
    Definition {
        name: "write_size",
        short: None,
        group: Group::Tuning,
        value_name: "SIZE",
        help: "The size of a write",
        setter: Setter::Size(|o, bytes| o.tune(|tuning| tuning.write_size = Some(bytes))),
    },
    Definition {
        name: "writer_depth",
        short: None,
        group: Group::Tuning,
        value_name: "N",
        help: "The batches of output in memory at once; 1 makes writing synchronous",
        setter: Setter::Count(|o, depth| o.tune(|tuning| tuning.writer_depth = Some(depth))),
    },
];
