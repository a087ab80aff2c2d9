//! What an output takes over from the file or directory that it replaces: its access control list, its
//! encryption, whether it is hidden, and its owner if this user may give files away.

use std::fs::{File, Metadata};
use std::io;
use std::os::windows::fs::MetadataExt;
use std::path::Path;

use windows_sys::Win32::Foundation::{
    ERROR_INSUFFICIENT_BUFFER, ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GROUP_SECURITY_INFORMATION, GetFileSecurityW,
    OBJECT_SECURITY_INFORMATION, OWNER_SECURITY_INFORMATION, SetFileSecurityW,
};
use windows_sys::Win32::Storage::FileSystem::{
    EncryptFileW, FILE_ATTRIBUTE_ENCRYPTED, FILE_ATTRIBUTE_HIDDEN,
    FILE_ATTRIBUTE_NOT_CONTENT_INDEXED,
};

use super::{Handle, check, is_any_of, wide};

const ACCESS: OBJECT_SECURITY_INFORMATION = DACL_SECURITY_INFORMATION;
const OWNERS: OBJECT_SECURITY_INFORMATION = OWNER_SECURITY_INFORMATION | GROUP_SECURITY_INFORMATION;
const KEPT_ATTRIBUTES: u32 =
    FILE_ATTRIBUTE_ENCRYPTED | FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED;

/// A self-relative security descriptor, in words for its alignment. Some file systems have none.
type Descriptor = Option<Vec<u32>>;

pub struct Inheritance {
    access: Descriptor,
    owners: Descriptor,
    /// A file is created with these.
    pub(super) attributes: u32,
}

impl Inheritance {
    pub fn read(path: &Path, found: &Metadata) -> io::Result<Self> {
        let (access, owners) = (get(path, ACCESS)?, get(path, OWNERS)?);
        Ok(Self { access, owners, attributes: found.file_attributes() & KEPT_ATTRIBUTES })
    }

    /// Gives it to what has just been created at `path`, before that holds anything.
    pub(super) fn give_to_new(&self, path: &Path) -> io::Result<()> {
        if self.attributes & FILE_ATTRIBUTE_ENCRYPTED != 0 && path.is_dir() {
            let path = wide(path)?;
            // SAFETY: `path` ends in a NUL.
            check(unsafe { EncryptFileW(path.as_ptr()) })?;
        }
        // Mostly both have their list from the directory. A network share may forbid any change.
        if get(path, ACCESS)? != self.access {
            set(path, ACCESS, &self.access).map_err(|error| {
                io::Error::other(format!("its permissions cannot be given to a new file: {error}"))
            })?;
        }
        // It takes a privilege that few users have.
        let _ = set(path, OWNERS, &self.owners);
        Ok(())
    }

    /// Nothing is left for the commit.
    pub fn give_to(&self, _: &Handle) -> io::Result<()> {
        Ok(())
    }

    pub fn give_to_dir(&self, _: &File) -> io::Result<()> {
        Ok(())
    }
}

fn get(path: &Path, parts: OBJECT_SECURITY_INFORMATION) -> io::Result<Descriptor> {
    let path = wide(path)?;
    let mut words = Vec::<u32>::new();
    loop {
        let (size, mut needed) = (size_of_val(&*words) as u32, 0);
        let place = words.as_mut_ptr().cast();
        // SAFETY: `path` ends in a NUL, and the call writes at most `size` bytes to `place`.
        match check(unsafe { GetFileSecurityW(path.as_ptr(), parts, place, size, &mut needed) }) {
            Ok(()) => return Ok(Some(words)),
            Err(error) if is_any_of(&error, &[ERROR_INSUFFICIENT_BUFFER]) && needed > size => {
                words.resize((needed as usize).div_ceil(size_of::<u32>()), 0);
            }
            Err(error) if is_any_of(&error, &[ERROR_NOT_SUPPORTED, ERROR_INVALID_FUNCTION]) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        }
    }
}

/// Unlike `SetNamedSecurityInfoW`, this adds no entries from the parent directory.
fn set(path: &Path, parts: OBJECT_SECURITY_INFORMATION, descriptor: &Descriptor) -> io::Result<()> {
    let Some(descriptor) = descriptor else { return Ok(()) };
    let path = wide(path)?;
    // SAFETY: `path` ends in a NUL. The system made the descriptor, and the call only reads it.
    check(unsafe { SetFileSecurityW(path.as_ptr(), parts, descriptor.as_ptr().cast_mut().cast()) })
}
