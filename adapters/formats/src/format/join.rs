//! Compares what later inputs hold besides their records with what the first one holds.
//!
//! What follows the records of a pipe is known only at its end, and the inputs of a merge end in
//! any order. So each comparison is made as soon as both of its sides are known.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use extsort_core::{Destination, Result, Source};

use super::Metadata;

/// The bytes that are read at a time for a digest.
const PIECE_SIZE: u64 = 256 << 10;

/// What an input holds besides its records, in brief.
pub trait Summary {
    /// Refuses the `input` if it cannot join the `first`. Otherwise returns what it has that the
    /// output will lack, if that has no bearing on the records.
    fn compare(&self, input: &Path, first: &Self) -> Result<Option<String>>;
}

/// The comparisons of one sort. Clones share them.
pub struct Join<T>(Arc<Mutex<State<T>>>);

struct State<T> {
    first: Option<T>,
    /// The later inputs that have ended before the first.
    waiting: Vec<(Later, T)>,
    /// The later inputs that have something that is left out, and what that is.
    left_out: Vec<(Later, String)>,
    /// Whether the output replaces a file, which any pipe may come from.
    has_old_output: bool,
}

struct Later {
    name: PathBuf,
    is_file: bool,
    /// Whether the output may take its place.
    is_replaced: bool,
}

impl<T> Default for Join<T> {
    fn default() -> Self {
        let state =
            State { first: None, waiting: Vec::new(), left_out: Vec::new(), has_old_output: false };
        Self(Arc::new(Mutex::new(state)))
    }
}

impl<T> Clone for Join<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Summary> Join<T> {
    pub fn add_first(&self, summary: T) -> Result<()> {
        let mut state = self.state();
        state.first = Some(summary);
        state.compare_waiting()
    }

    pub fn add_later(&self, source: &Source<'_>, summary: T) -> Result<()> {
        let is_file = source.size().is_some();
        let mut state = self.state();
        let is_replaced = !is_file && state.has_old_output;
        let later = Later { name: source.name().into(), is_file, is_replaced };
        state.waiting.push((later, summary));
        state.compare_waiting()
    }

    /// Refuses to replace a later input while something of it is left out, which would then be
    /// lost for good.
    pub fn protect_inputs(&self, destination: &Destination<'_>) -> Result<()> {
        let State { waiting, left_out, has_old_output, .. } = &mut *self.state();
        *has_old_output = destination.path().and_then(|path| destination.file(path)).is_some();
        let undecided = waiting.iter_mut().map(|(later, _)| later);
        for later in undecided.chain(left_out.iter_mut().map(|(later, _)| later)) {
            later.is_replaced = match later.is_file {
                true => destination.replaces(&later.name),
                false => *has_old_output,
            };
        }
        left_out.iter().try_for_each(|(later, what)| later.allow_without(what))
    }

    /// Says what was left out, once all inputs have ended.
    pub fn warning(&self) -> Option<String> {
        let state = self.state();
        let ((later, what), others) = state.left_out.split_first()?;
        let also = match others.len() {
            0 => String::new(),
            count => format!(", as were such records of {count} more"),
        };
        Some(format!("{}: {what} was left out{also}", later.name.display()))
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Summary> State<T> {
    fn compare_waiting(&mut self) -> Result<()> {
        let Some(first) = &self.first else { return Ok(()) };
        for (later, summary) in self.waiting.drain(..) {
            if let Some(what) = summary.compare(&later.name, first)? {
                later.allow_without(&what)?;
                self.left_out.push((later, what));
            }
        }
        Ok(())
    }
}

impl Later {
    fn allow_without(&self, what: &str) -> Result<()> {
        if !self.is_replaced {
            return Ok(());
        }
        Metadata::Same.allow(&self.name, &format!("the output would replace it, and lose {what}"))
    }
}

/// Whether two sources are pieces of one file, which agree in all but their records.
pub fn is_same_file(a: &Source<'_>, b: &Source<'_>) -> bool {
    a.name() == b.name() && a.size().is_some() && b.size().is_some()
}

/// Stands for bytes that are too many to keep.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digest {
    pub size: u64,
    crc: u32,
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self { size: bytes.len() as u64, crc: crc32fast::hash(bytes) }
    }

    /// The digest of `size` bytes from `start`, or of as many as there are. A stream keeps them.
    pub fn peek(source: &mut Source<'_>, start: u64, size: u64) -> Result<Self> {
        Self::in_pieces(size, |done, count| source.peek(start + done..start + done + count))
    }

    /// The same for the next bytes, which are dropped.
    pub fn consume(source: &mut Source<'_>, size: u64) -> Result<Self> {
        Self::in_pieces(size, |_, count| {
            let piece = source.peek(0..count)?;
            source.skip_up_to(count)?;
            Ok(piece)
        })
    }

    /// `read` is given the number of bytes that are done, and the number that are wanted next.
    fn in_pieces(size: u64, mut read: impl FnMut(u64, u64) -> Result<Vec<u8>>) -> Result<Self> {
        let mut hasher = crc32fast::Hasher::new();
        let mut done = 0;
        while done < size {
            let piece = read(done, PIECE_SIZE.min(size - done))?;
            if piece.is_empty() {
                break;
            }
            hasher.update(&piece);
            done += piece.len() as u64;
        }
        Ok(Self { size: done, crc: hasher.finalize() })
    }
}
