//! Lists of input files.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use extsort_backends::stdio;
use extsort_core::input_memory;

use crate::{Error, Result, Sorter};

/// Linux opens no longer path. A longer line is no name, and need not be read to its end.
const MAX_NAME_SIZE: usize = 4096;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const CTRL_Z: &[u8] = b"\x1A";

/// As [`Sorter::files_from`], with the default budget.
pub fn files_from(list: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    Sorter::new().files_from(list)
}

impl Sorter {
    /// The paths in a file that has one on each line. Blank lines are passed over, lines may end in
    /// CR LF, and blanks at its ends are part of a name.
    ///
    /// A list that names no file is an error. So is one that names more than a sort can take within
    /// the budget, and the rest of it is not read.
    pub fn files_from(&self, list: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let list = list.as_ref();
        let mut reader = BufReader::new(stdio::open(list).map_err(|e| Error::io(list, "open", e))?);
        let budget = self.budget();
        let mut paths = Vec::new();
        let mut size = 0;
        let mut checked_size = 0;
        for number in 1.. {
            let Some(name) = read_name(&mut reader, list, number)? else { break };
            if name.trim_ascii().is_empty() {
                continue;
            }
            size += size_of::<PathBuf>() + name.len();
            paths.push(stdio::path_from_bytes(name).ok_or_else(|| not_a_name(list, number))?);
            // A check walks the whole list. A sort needs four times the list's size or more, so
            // the list may double between checks.
            if size >= 2 * checked_size {
                check_budget(list, &paths, budget)?;
                checked_size = size;
            }
        }
        if paths.is_empty() {
            return Err(Error::invalid_input(list, "it names no file"));
        }
        check_budget(list, &paths, budget)?;
        Ok(paths)
    }
}

/// The name on the next line, whose `number` counts from 1. There is none at the end of the list.
fn read_name(reader: &mut impl BufRead, list: &Path, number: u64) -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    let read = reader.take(2 * MAX_NAME_SIZE as u64).read_until(b'\n', &mut line);
    if read.map_err(|error| Error::io(list, "read", error))? == 0 {
        return Ok(None);
    }
    let mut name = line.strip_prefix(BYTE_ORDER_MARK).filter(|_| number == 1).unwrap_or(&line);
    for end in [CTRL_Z, b"\n", b"\r"] {
        name = name.strip_suffix(end).unwrap_or(name);
    }
    if name.len() > MAX_NAME_SIZE || name.contains(&0) {
        return Err(not_a_name(list, number));
    }
    Ok(Some(name.into()))
}

fn not_a_name(list: &Path, number: u64) -> Error {
    let cause = format!(
        "line {number} is no name of a file; write one name on each line, in UTF-8, not in UTF-16 \
         and not ended by NUL"
    );
    Error::invalid_input(list, cause)
}

fn check_budget(list: &Path, paths: &[PathBuf], budget: u64) -> Result<()> {
    match input_memory(paths.iter().map(|path| path.as_os_str().len()), budget) {
        Ok(_) => Ok(()),
        Err(cause) => Err(Error::invalid_input(list, format!("it names too many files: {cause}"))),
    }
}
