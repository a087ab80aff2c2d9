//! Where the records of a source end. A format states each rule once. It is carried out at once
//! for a file, and for a stream by a [filter](super::filters).

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::filters::{Checked, Ending, HoldBack, Padding, Trailer, Truncated, cut_off};
use super::{Body, Source, read_error};
use crate::{Error, MAX_HEADER_SIZE, Result};

/// What a file shows at once, and a stream only when it has been read to its end.
#[derive(Clone, Default)]
pub struct AtEnd<T>(Arc<OnceLock<T>>);

impl<T> AtEnd<T> {
    /// Only the first value counts.
    pub fn set(&self, value: T) {
        self.0.get_or_init(|| value);
    }

    /// The value. `name` is the input's, for the error if it has not ended yet.
    pub fn get_for(&self, name: &Path) -> Result<&T> {
        let cause = "what follows its records is needed before the pipe ends; save it as a file";
        self.0.get().ok_or_else(|| Error::invalid_input(name, cause))
    }
}

/// The bytes that are looked at first at the end of a file.
const GLANCE: u64 = 4096;

/// The bytes that are read at a time in a long search through a file.
const SCAN_SIZE: usize = 1 << 20;

impl<'a> Source<'a> {
    /// Keeps the next `size` bytes of a file or a stream, and drops the rest. An input that has
    /// fewer is an error.
    pub fn truncate(&mut self, size: u64) -> Result<()> {
        self.truncate_then(size, |_| Ok(()))
    }

    /// As [`truncate`](Self::truncate), and shows the rest to `inspect` before it is dropped.
    pub fn truncate_then(
        &mut self,
        size: u64,
        inspect: impl FnOnce(&mut Source<'a>) -> Result<()> + 'a,
    ) -> Result<()> {
        let name = self.name.clone();
        let Body::File(file) = &mut self.body else {
            let io = self.io.clone();
            self.filter(|reader| Truncated::new(name, io, reader, size, Box::new(inspect)));
            return Ok(());
        };
        if file.size() < size {
            return Err(Error::invalid_input(name, cut_off(size, file.size())));
        }
        let mut rest = file.clone();
        rest.narrow(size..rest.size());
        file.narrow(0..size);
        inspect(&mut Source {
            name,
            io: rest.io.clone(),
            body: Body::File(rest),
            batches: None,
            skipped_records: 0,
        })
    }

    /// Takes a trailer of at most [`MAX_HEADER_SIZE`] bytes off the end. Given the last bytes of
    /// the input, `find` says where in them it starts, or `None` if they do not hold all of it.
    /// `inspect` gets the trailer: that of a file at once, and that of a stream when it ends.
    pub fn take_trailer(
        &mut self,
        description: String,
        find: impl Fn(&[u8]) -> Option<usize> + 'a,
        inspect: impl FnOnce(Vec<u8>) -> Result<()> + 'a,
    ) -> Result<()> {
        let trailer = Trailer { description, find, inspect };
        let Some(size) = self.size() else {
            self.filter(|reader| HoldBack::new(reader, trailer));
            return Ok(());
        };
        let mut end = self.peek(size.saturating_sub(GLANCE)..size)?;
        // A trailer that seems to start with these bytes may start before them.
        if size > GLANCE && matches!((trailer.find)(&end), None | Some(0)) {
            end = self.peek(size.saturating_sub(MAX_HEADER_SIZE + 1)..size)?;
        }
        let before_end = size - end.len() as u64;
        trailer.finish(&mut end).map_err(|error| read_error(&self.name, error))?;
        self.set_end(before_end + end.len() as u64, &[]);
        Ok(())
    }

    /// Drops the padding after the last record. Given the last bytes of the input, `trim` says where in them the padding starts. It
    /// needs at most `reach` bytes in front of that place to be sure. If there is a record,
    /// `terminator` is shown the start of the padding, and gives what takes its place.
    pub fn trim_end(
        &mut self,
        reach: usize,
        trim: impl Fn(&[u8]) -> usize + 'a,
        terminator: impl FnOnce(&[u8]) -> Vec<u8> + 'a,
    ) -> Result<()> {
        let Some(mut size) = self.size() else {
            let padding = Padding::new(reach, trim, terminator);
            self.filter(|reader| HoldBack::new(reader, padding));
            return Ok(());
        };
        let mut step = GLANCE;
        loop {
            let from = size.saturating_sub(reach as u64 + step);
            let kept = trim(&self.peek(from..size)?);
            size = from + kept as u64;
            if from == 0 || kept > reach {
                break;
            }
            step = (2 * step).min(SCAN_SIZE as u64);
        }
        let tail = if size > 0 { terminator(&self.peek(size..size + GLANCE)?) } else { Vec::new() };
        self.set_end(size, &tail);
        Ok(())
    }

    /// Has `check` find the first record of another size, where the engine could only say that
    /// bytes are left over. It gets bytes that start with the record of the given number.
    pub fn check_records(
        &mut self,
        record_size: usize,
        check: impl Fn(&[u8], u64) -> Result<(), String> + 'a,
    ) -> Result<()> {
        let Some(size) = self.size() else {
            self.filter(|reader| Checked::new(reader, record_size, check));
            return Ok(());
        };
        if size.is_multiple_of(record_size as u64) {
            // The engine reads it all, and has the layout validate it.
            return Ok(());
        }
        let step = SCAN_SIZE.next_multiple_of(record_size);
        for from in (0..size).step_by(step) {
            // The overlap shows the whole of a long record that starts at the end of a step.
            let bytes = self.peek(from..from + (step + 2 * record_size) as u64)?;
            let verdict = check(&bytes, from / record_size as u64);
            verdict.map_err(|cause| Error::invalid_input(&self.name, cause))?;
        }
        Ok(())
    }
}
