//! Tells whether a file is still the one that the sort first saw.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// A file at one moment, as [`IoFile::version`](super::IoFile::version) gives it. Two are equal if
/// they are of the same file, and nothing changed it in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileVersion {
    // Hashes, because a sort may hold a version for each of 100,000 inputs.
    identity: u64,
    state: u64,
}

impl FileVersion {
    /// `identity` tells the file from all others, as its device and inode do. `state` changes
    /// whenever the file does, as its size and time of change do.
    pub fn new(identity: impl Hash, state: impl Hash) -> Self {
        Self { identity: hash(identity), state: hash(state) }
    }

    /// Whether both are versions of one file.
    pub fn is_same_file(self, other: Self) -> bool {
        self.identity == other.identity
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The version in which a sort first saw each of its inputs.
#[derive(Default)]
pub(super) struct FirstVersions(BTreeSet<FileVersion>);

impl FirstVersions {
    /// Keeps `version`, unless its file has been seen before.
    pub fn note(&mut self, version: FileVersion) {
        if self.of(version).is_none() {
            self.0.insert(version);
        }
    }

    /// The first version of the same file as `file`.
    pub fn of(&self, file: FileVersion) -> Option<FileVersion> {
        let lowest = FileVersion { state: 0, ..file };
        self.0.range(lowest..).next().copied().filter(|found| found.is_same_file(file))
    }
}
