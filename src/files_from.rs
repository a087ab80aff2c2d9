//! Lists of input files.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Linux opens no longer path. A longer line is no name, and need not be read to its end.
const MAX_NAME_SIZE: usize = 4096;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const CTRL_Z: &[u8] = b"\x1A";

/// The paths in a file that has one on each line. Blank lines are passed over, lines may end in
/// CR LF, and blanks at its ends are part of a name. A list that names no file is an error.
pub fn files_from(list: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let list = list.as_ref();
    let mut reader = BufReader::new(File::open(list).map_err(|e| Error::io(list, "open", e))?);
    let mut paths = Vec::new();
    for number in 1.. {
        let mut line = Vec::new();
        let read = reader.by_ref().take(2 * MAX_NAME_SIZE as u64).read_until(b'\n', &mut line);
        if read.map_err(|error| Error::io(list, "read", error))? == 0 {
            break;
        }
        let mut name = line.strip_prefix(BYTE_ORDER_MARK).filter(|_| number == 1).unwrap_or(&line);
        for end in [CTRL_Z, b"\n", b"\r"] {
            name = name.strip_suffix(end).unwrap_or(name);
        }
        if name.len() > MAX_NAME_SIZE || name.contains(&0) {
            let cause = format!(
                "line {number} is no name of a file; write one name on each line, not in UTF-16 \
                 and not ended by NUL"
            );
            return Err(Error::invalid_input(list, cause));
        } else if !name.trim_ascii().is_empty() {
            paths.push(OsString::from_vec(name.into()).into());
        }
    }
    if paths.is_empty() {
        return Err(Error::invalid_input(list, "it names no file"));
    }
    Ok(paths)
}
