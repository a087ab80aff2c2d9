//! A backend of your own, on the standard library's files. Blocking calls are all that it needs:
//! the engine makes them from several threads, and retries short counts.

use std::error::Error;
use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::FileExt;
#[cfg(windows)]
use std::os::windows::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use extsort::Sorter;
use extsort::backend::{IoBackend, IoFile, Opened, OpenedInput, OpenedOutput};
use tempfile::{Builder, TempPath};

struct PlainFiles;

struct PlainFile {
    file: File,
    /// For an output: its temporary name, which goes when it is dropped, and its final one.
    names: Option<(TempPath, PathBuf)>,
}

impl IoBackend for PlainFiles {
    fn name(&self) -> &str {
        "plain-files"
    }

    fn open(&self, path: &Path) -> io::Result<OpenedInput> {
        let file = File::open(path)?;
        Ok(match file.metadata()?.is_file() {
            true => Opened::File(Box::new(PlainFile { file, names: None })),
            false => Opened::Stream(Box::new(file)),
        })
    }

    fn create_scratch(&self, dir: &Path) -> io::Result<Box<dyn IoFile>> {
        Ok(Box::new(PlainFile { file: tempfile::tempfile_in(dir)?, names: None }))
    }

    fn create(&self, path: &Path) -> io::Result<OpenedOutput> {
        // A rename would replace a device or a FIFO.
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Ok(Opened::Stream(Box::new(File::options().write(true).open(path)?)));
        }
        let path = std::path::absolute(path)?;
        let create = |name: &Path| File::create_new(name);
        let (file, temporary) =
            Builder::new().make_in(path.with_file_name(""), create)?.into_parts();
        Ok(Opened::File(Box::new(PlainFile { file, names: Some((temporary, path)) })))
    }
}

impl IoFile for PlainFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        #[cfg(windows)]
        return self.file.seek_read(buffer, offset);
        #[cfg(unix)]
        self.file.read_at(buffer, offset)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        #[cfg(windows)]
        return self.file.seek_write(buffer, offset);
        #[cfg(unix)]
        self.file.write_at(buffer, offset)
    }

    fn commit(&self, size: u64) -> io::Result<()> {
        let (temporary, path) = self.names.as_ref().ok_or(io::ErrorKind::Unsupported)?;
        self.file.set_len(size)?;
        self.file.sync_all()?;
        fs::rename(temporary, path)?;
        // That makes the new name durable. Windows cannot open a directory this way.
        if cfg!(unix) { File::open(path.with_file_name(""))?.sync_all() } else { Ok(()) }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("numbers.bin");
    let numbers: Vec<_> =
        (0..2_000_000u64).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15)).collect();
    fs::write(&path, bytemuck::cast_slice(&numbers))?;

    let sort = Sorter::new().backend(Arc::new(PlainFiles)).memory(8 << 20).records::<u64>();
    let before = sort.check([&path])?;
    let sorted = dir.path().join("sorted.bin");
    println!("{}", sort.sort_file(&path, &sorted)?);
    let after = sort.check([&sorted])?;
    assert!(after.is_sorted() && after.checksum == before.checksum);
    Ok(())
}
