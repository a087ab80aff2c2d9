//! What an output takes over from the file or directory that it replaces: the owner, the group, the
//! permissions, the ACL and the extended attributes.
//!
//! Where one of them cannot carry over, access narrows. It never widens.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use xattr::FileExt;

use super::is_unsupported;

/// Linux keeps ACLs in the attributes of this namespace.
const ACL_NAMESPACE: &[u8] = b"system.";
const POSIX_ACL: &str = "system.posix_acl_access";
const POSIX_DEFAULT_ACL: &str = "system.posix_acl_default";

/// These vouch for the old content, and a write in place would drop or renew them too.
const TIED_TO_CONTENT: [&str; 3] = ["security.capability", "security.evm", "security.ima"];

const ALL_MODE_BITS: u32 = 0o7777;
const SET_ID_BITS: u32 = 0o6000;
const GROUP_AND_OTHER_BITS: u32 = 0o077;

pub struct Inheritance {
    owner: u32,
    group: u32,
    mode: u32,
    posix_acl: Option<Vec<u8>>,
    attributes: Vec<(OsString, Vec<u8>)>,
}

impl Inheritance {
    /// Reads it from `path`, whose metadata is `found`.
    pub fn read(path: &Path, found: &Metadata) -> io::Result<Self> {
        let mut posix_acl = None;
        let mut attributes = Vec::new();
        for name in if_allowed(xattr::list(path))?.into_iter().flatten() {
            let Some(value) = if_allowed(xattr::get(path, &name))?.flatten() else { continue };
            if name == POSIX_ACL {
                posix_acl = Some(value);
            } else if !TIED_TO_CONTENT.iter().any(|tied| name == *tied) {
                attributes.push((name, value));
            }
        }
        let mode = found.mode() & ALL_MODE_BITS;
        Ok(Self { owner: found.uid(), group: found.gid(), mode, posix_acl, attributes })
    }

    /// Gives it to the directory that has been staged, and is open as `dir`.
    pub fn give_to_dir(&self, dir: &File) -> io::Result<()> {
        self.give_to(dir)
    }

    /// Gives it to `new`, which is private so far, as far as this user and the file system allow.
    pub fn give_to(&self, new: &File) -> io::Result<()> {
        // First, because setting them needs a write permission that the mode may take away.
        self.set_attributes(new, |name| !is_acl(name))?;
        // The default ACL of the parent directory may have given it ACLs that the old one lacks.
        for name in [POSIX_ACL, POSIX_DEFAULT_ACL] {
            if matches!(new.get_xattr(name), Ok(Some(_))) {
                if_allowed(new.remove_xattr(name))?;
            }
        }
        let created = new.metadata()?;
        let same_group = created.gid() == self.group || fchown(new, None, Some(self.group)).is_ok();
        let same_owner = created.uid() == self.owner || fchown(new, Some(self.owner), None).is_ok();

        let mut mode = self.mode;
        if !(same_owner && same_group) {
            mode &= !SET_ID_BITS;
        }
        if let Some(acl) = &self.posix_acl {
            // The group's bits are then the ACL's mask, which alone would grant too much. Setting
            // the ACL sets those bits too.
            set_mode(new, mode & !GROUP_AND_OTHER_BITS)?;
            let acl = if same_group { acl.clone() } else { acl_for_another_group(acl) };
            if_allowed(new.set_xattr(POSIX_ACL, &acl))?;
        } else {
            set_mode(new, if same_group { mode } else { mode_for_another_group(mode) })?;
        }
        // Last, because a change of the mode rewrites an NFSv4 ACL.
        self.set_attributes(new, is_acl)
    }

    fn set_attributes(&self, new: &File, is_wanted: impl Fn(&OsStr) -> bool) -> io::Result<()> {
        for (name, value) in self.attributes.iter().filter(|(name, _)| is_wanted(name)) {
            if_allowed(new.set_xattr(name, value))?;
        }
        Ok(())
    }
}

fn is_acl(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(ACL_NAMESPACE)
}

fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    if_allowed(file.set_permissions(Permissions::from_mode(mode)))?;
    Ok(())
}

/// `None` for what this user may not do, or the file system cannot: FAT has no permissions, and in
/// a container an ACL may name users that are invalid there.
fn if_allowed<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    let is_refusal = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidInput)
            || is_unsupported(error)
    };
    match outcome {
        Err(error) if is_refusal(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// When a file's group changes, users move between "group" and "other". So both keep only the
/// rights that both had.
fn mode_for_another_group(mode: u32) -> u32 {
    let common = (mode >> 3) & mode & 0o7;
    (mode & !GROUP_AND_OTHER_BITS) | (common << 3) | common
}

/// The same for an ACL, where the new group's members may also be in a group that it names.
///
/// Linux stores a version of 4 bytes, and then 8 bytes for each entry: a tag and the rights in 2
/// each, and the ID of a user or group. They are little-endian, and tags and rights fit one byte.
fn acl_for_another_group(acl: &[u8]) -> Vec<u8> {
    const HEADER_SIZE: usize = 4;
    const ENTRY_SIZE: usize = 8;
    const TAG: usize = 0;
    const RIGHTS: usize = 2;
    const OWNING_GROUP: u8 = 0x04;
    const NAMED_GROUP: u8 = 0x08;
    const MASK: u8 = 0x10;
    const OTHER: u8 = 0x20;

    let mut acl = acl.to_vec();
    let entries = acl.get_mut(HEADER_SIZE..).unwrap_or_default();
    let common = entries
        .chunks_exact(ENTRY_SIZE)
        .filter(|entry| matches!(entry[TAG], OWNING_GROUP | NAMED_GROUP | MASK | OTHER))
        .fold(0o7, |common, entry| common & entry[RIGHTS]);
    for entry in entries.chunks_exact_mut(ENTRY_SIZE) {
        if matches!(entry[TAG], OWNING_GROUP | OTHER) {
            entry[RIGHTS] = common;
        }
    }
    acl
}
