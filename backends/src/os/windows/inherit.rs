//! What an output takes over from the file or directory that it replaces: its access control list, and
//! its owner if this user may give files away.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

use windows_sys::Win32::Foundation::{
    ERROR_INSUFFICIENT_BUFFER, ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GROUP_SECURITY_INFORMATION, GetFileSecurityW,
    OBJECT_SECURITY_INFORMATION, OWNER_SECURITY_INFORMATION, SetFileSecurityW,
};

use super::{Handle, check, is_any_of, wide};

const OWNERS: OBJECT_SECURITY_INFORMATION = OWNER_SECURITY_INFORMATION | GROUP_SECURITY_INFORMATION;

pub struct Inheritance {
    /// A self-relative security descriptor, in words for its alignment. Some file systems have none.
    descriptor: Option<Vec<u32>>,
}

impl Inheritance {
    pub fn read(path: &Path, _: &Metadata) -> io::Result<Self> {
        let path = wide(path)?;
        let mut words = Vec::<u32>::new();
        loop {
            let (size, mut needed) = (size_of_val(&*words) as u32, 0);
            let (wanted, place) = (OWNERS | DACL_SECURITY_INFORMATION, words.as_mut_ptr().cast());
            // SAFETY: `path` ends in a NUL, and the call writes at most `size` bytes to `place`.
            match check(unsafe {
                GetFileSecurityW(path.as_ptr(), wanted, place, size, &mut needed)
            }) {
                Ok(()) => return Ok(Self { descriptor: Some(words) }),
                Err(error) if is_any_of(&error, &[ERROR_INSUFFICIENT_BUFFER]) && needed > size => {
                    words.resize((needed as usize).div_ceil(size_of::<u32>()), 0);
                }
                Err(error) if is_any_of(&error, &[ERROR_NOT_SUPPORTED, ERROR_INVALID_FUNCTION]) => {
                    return Ok(Self { descriptor: None });
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Gives it to what has just been created at `path`, before that holds anything.
    pub(super) fn give_to_new(&self, path: &Path) -> io::Result<()> {
        let Some(descriptor) = &self.descriptor else { return Ok(()) };
        let path = wide(path)?;
        // Unlike `SetNamedSecurityInfoW`, it adds no entries from the parent directory.
        // SAFETY: `path` ends in a NUL. The system made the descriptor, and the call only reads it.
        let set = |parts| unsafe {
            check(SetFileSecurityW(path.as_ptr(), parts, descriptor.as_ptr().cast_mut().cast()))
        };
        set(DACL_SECURITY_INFORMATION)?;
        // It takes a privilege that few users have.
        let _ = set(OWNERS);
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
