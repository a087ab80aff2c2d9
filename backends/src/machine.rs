//! What the machine offers, for the defaults of a sort.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use crate::{disk, sys};

/// The bytes of RAM that this process may use: the machine's, or less if a cgroup says so.
pub fn memory() -> u64 {
    /// For a system that does not tell.
    const ASSUMED: u64 = 1 << 30;
    let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let limit = cgroup_limit(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"));
    sys::physical_memory().unwrap_or(ASSUMED).min(limit.unwrap_or(u64::MAX))
}

/// The lowest memory limit of the process's cgroups and their ancestors, version 1 or 2.
fn cgroup_limit(groups: &str, mounts: &str) -> Option<u64> {
    let has_memory = |list: &str| list.split(',').any(|name| name == "memory");
    let limit_under = |mount: &str| {
        let (place, kind) = mount.split_once(" - ")?;
        let (is_v2, files) = match kind.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => (true, &["memory.max", "memory.high"][..]),
            ["cgroup", _, options] if has_memory(options) => {
                (false, &["memory.limit_in_bytes"][..])
            }
            _ => return None,
        };
        let group = groups.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            (if is_v2 { controllers.is_empty() } else { has_memory(controllers) }).then_some(group)
        })?;
        // A container may have only its own part of the hierarchy mounted.
        let mut place = place.split(' ').skip(3);
        let (root, mount_point) = (place.next()?, Path::new(place.next()?));
        let groups = Path::new(group).strip_prefix(root).unwrap_or(Path::new("")).ancestors();
        groups
            .flat_map(|group| files.iter().map(move |file| mount_point.join(group).join(file)))
            .filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok())
            .min()
    };
    mounts.lines().filter_map(limit_under).min()
}

/// Where scratch goes unless the caller says: `TMPDIR` if that is set, or else the first of `/tmp`,
/// `/var/tmp` and the directory of `output` that is writable and not in RAM.
pub fn default_temp_dir(output: Option<&Path>) -> PathBuf {
    if let Some(dir) = std::env::var_os("TMPDIR").filter(|dir| !dir.is_empty()) {
        return dir.into();
    }
    let regular = output.filter(|output| disk::volume(output).is_some());
    let beside =
        regular.and_then(|output| Some(std::path::absolute(output).ok()?.parent()?.into()));
    let dirs = ["/tmp".into(), "/var/tmp".into()].into_iter().chain(beside);
    prefer_disk(dirs).unwrap_or_else(|| "/tmp".into())
}

fn prefer_disk(dirs: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    dirs.filter(|dir| dir.is_dir() && rustix::fs::access(dir, Access::WRITE_OK).is_ok())
        .min_by_key(|dir| disk::is_ram(dir))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_of_any_ancestor_holds() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir_all(dir.path().join("a/b")).unwrap();
        for (file, limit) in [
            ("a/b/memory.max", "max"),
            ("a/memory.max", "500"),
            ("memory.max", "900"),
            ("a/memory.limit_in_bytes", "9223372036854771712"),
            ("memory.limit_in_bytes", "700"),
        ] {
            fs::write(dir.path().join(file), format!("{limit}\n")).unwrap();
        }
        let mount = |root, kind| format!("1 2 0:3 {root} {} rw - {kind}\n", dir.path().display());
        let v2 = |root| mount(root, "cgroup2 cgroup2 rw");
        assert_eq!(cgroup_limit("0::/a/b\n", &v2("/")), Some(500));
        assert_eq!(cgroup_limit("0::/pod/a/b\n", &v2("/pod")), Some(500));
        assert_eq!(cgroup_limit("0::/\n", &v2("/")), Some(900));
        let v1 = "2:cpu:/b\n1:memory:/a\n";
        assert_eq!(cgroup_limit(v1, &mount("/", "cgroup cgroup rw,memory")), Some(700));
        assert_eq!(cgroup_limit(v1, &mount("/", "cgroup cgroup rw,cpu")), None);
        assert_eq!(cgroup_limit("", ""), None);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn ram_is_the_last_choice_for_scratch() {
        let choose = |dirs: &[&str]| prefer_disk(dirs.iter().map(PathBuf::from)).unwrap();
        let disk = std::env::current_exe().unwrap().parent().unwrap().to_owned();
        assert_eq!(choose(&["/no/such/dir", "/dev/shm", disk.to_str().unwrap()]), disk);
        assert_eq!(choose(&["/no/such/dir", "/dev/shm"]), Path::new("/dev/shm"));
    }
}
