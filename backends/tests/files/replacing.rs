//! What an output keeps of the file that it replaces, and how it takes its place.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::Command;

use super::changing::sort;
use super::unix::mode;
use crate::common::linux::unprivileged;
use crate::common::*;

const ACL: &str = "system.posix_acl_access";
const DEFAULT_ACL: &str = "system.posix_acl_default";

/// `u::rw,u:1234:rw,g::GROUP,m::rw,o::OTHER`, as Linux stores it.
fn acl(group: u16, other: u16) -> Vec<u8> {
    const VERSION: u32 = 2;
    const NO_ID: u32 = u32::MAX;
    let entries: [(u16, u16, u32); 5] =
        [(1, 6, NO_ID), (2, 6, 1234), (4, group, NO_ID), (16, 6, NO_ID), (32, other, NO_ID)];
    let mut bytes = VERSION.to_le_bytes().to_vec();
    for (tag, rights, id) in entries {
        bytes.extend(tag.to_le_bytes());
        bytes.extend(rights.to_le_bytes());
        bytes.extend(id.to_le_bytes());
    }
    bytes
}

fn attribute(path: &Path, name: &str) -> Option<Vec<u8>> {
    xattr::get(path, name).unwrap()
}

#[test]
fn the_acl_and_extended_attributes_carry_over() {
    on_each_backend(|backend, dir| {
        let file = dir.join("file");
        let parts = dir.join("parts");
        fs::write(&file, "old").unwrap();
        fs::create_dir(&parts).unwrap();
        xattr::set(&parts, DEFAULT_ACL, &acl(4, 0)).unwrap();
        for path in [&file, &parts] {
            xattr::set(path, "user.origin", b"survey").unwrap();
            xattr::set(path, ACL, &acl(0, 0)).unwrap();
        }
        put(&backend, &file, b"new").unwrap();
        backend.create_dir(&parts).unwrap().commit().unwrap();
        for path in [&file, &parts] {
            assert_eq!(attribute(path, "user.origin").unwrap(), b"survey");
            assert_eq!(attribute(path, ACL), Some(acl(0, 0)));
        }
        assert_eq!(attribute(&parts, DEFAULT_ACL), Some(acl(4, 0)));
    });
}

#[test]
fn a_default_acl_reaches_only_a_new_output() {
    on_each_backend(|backend, dir| {
        fs::write(dir.join("old"), "old").unwrap();
        xattr::set(dir, DEFAULT_ACL, &acl(0, 0)).unwrap();
        put(&backend, &dir.join("old"), b"new").unwrap();
        put(&backend, &dir.join("new"), b"new").unwrap();
        assert_eq!(attribute(&dir.join("old"), ACL), None);
        assert_eq!(attribute(&dir.join("new"), ACL), Some(acl(0, 0)));
    });
}

#[test]
fn a_group_that_cannot_carry_over_passes_its_rights_to_no_other() {
    // Only root can make a file of a group that its writer is not in.
    if !rustix::process::geteuid().is_root() {
        return skip("a change of group", "it needs root");
    }
    const FOREIGN_GROUP: u32 = 4321;
    isolated(|| {
        on_each_backend(|backend, dir| {
            let plain = dir.join("plain");
            let with_acl = dir.join("with acl");
            for path in [&plain, &with_acl] {
                fs::write(path, "old").unwrap();
                std::os::unix::fs::chown(path, None, Some(FOREIGN_GROUP)).unwrap();
            }
            fs::set_permissions(dir, Permissions::from_mode(0o777)).unwrap();
            fs::set_permissions(&plain, Permissions::from_mode(0o2672)).unwrap();
            xattr::set(&with_acl, ACL, &acl(6, 2)).unwrap();
            unprivileged(dir, |dir| {
                put(&backend, &dir.join("plain"), b"new").unwrap();
                put(&backend, &dir.join("with acl"), b"new").unwrap();
            });
            assert_ne!(fs::metadata(&plain).unwrap().gid(), FOREIGN_GROUP);
            assert_eq!(mode(&plain), 0o622);
            assert_eq!(attribute(&with_acl, ACL), Some(acl(2, 2)));
        });
    });
}

/// The calls that decide what a power cut leaves, from the text of `strace -y`.
fn durable_calls(trace: &str, dir: &Path) -> Vec<&'static str> {
    let dir = dir.to_str().unwrap();
    let describe = |line: &str| {
        // Each line starts with the ID of its thread.
        let (call, arguments) = line.split_once(' ')?.1.trim_start().split_once('(')?;
        Some(match call {
            "fsync" if arguments.contains("(deleted)") => "sync file",
            "fsync" if arguments.contains(&format!("<{dir}>")) => "sync directory",
            "fsync" => "sync staged directory",
            "linkat" if arguments.contains("/.extsort-") => "link to hidden name",
            "linkat" => "link",
            "statx" if arguments.contains("/in place\"") => "look at input",
            _ if call.starts_with("rename") => "rename",
            _ => return None,
        })
    };
    trace.lines().filter_map(describe).skip_while(|call| *call != "sync file").collect()
}

/// btrfs skips the sync of a file without a link, so only one between the link and the rename
/// makes it whole after a power cut.
#[test]
fn a_file_is_synced_between_its_link_and_its_rename() {
    let Some(child) = child() else {
        let backend = extsort_backends::default_backend();
        sort(&backend, "in place".as_ref(), "in place".as_ref(), || {}).unwrap();
        put(&backend, "new".as_ref(), b"abc").unwrap();
        let parts = backend.create_dir("parts".as_ref()).unwrap();
        put(&backend, &parts.staged_path("part"), b"abc").unwrap();
        return parts.commit().unwrap();
    };
    let dir = new_dir();
    fs::write(dir.path().join("in place"), "cab").unwrap();
    let traced = Command::new("strace")
        .args(["-f", "-y", "-s", "4096", "-o", "trace", "-e", "trace=fsync,linkat,statx,/^rename"])
        .arg(child.get_program())
        .args(child.get_args())
        .envs(child.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .current_dir(&dir)
        .output();
    if traced.is_err() && std::env::var_os("CI").is_none() {
        return skip("the order of syncs", "strace is not installed");
    }
    assert!(traced.as_ref().unwrap().status.success(), "{traced:?}");

    let staging = ["sync file", "link to hidden name", "sync file"];
    let expected = [
        &staging[..],
        &["look at input", "rename", "sync directory"],
        &staging,
        &["rename", "sync directory"],
        &staging,
        &["rename", "sync staged directory"],
        &["sync staged directory", "rename", "sync directory"],
    ];
    let trace = fs::read_to_string(dir.path().join("trace")).unwrap();
    assert_eq!(durable_calls(&trace, &dir.path().canonicalize().unwrap()), expected.concat());
}
