//! The real backends under limits, and under a kernel that refuses things.

#![cfg(target_os = "linux")]

mod common;

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use common::linux::*;
use common::*;
use extsort_backends::{backend_named, conformance, machine};
use extsort_core::io::Io;
use rustix::process::Resource;

fn passes_the_suite() {
    on_each_backend(|backend, dir| conformance::check(backend.clone(), backend.name(), dir));
}

#[test]
fn a_merge_of_2000_files_fits_in_32_descriptors() {
    isolated(|| {
        limit(Resource::Nofile, 32);
        on_each_backend(|backend, dir| {
            let io = Io::new(backend.clone());
            let path = dir.join("input");
            fs::write(&path, "record").unwrap();
            let fan_in = backend.max_open_files();
            let _scratch = [(); 2].map(|()| io.create_scratch(dir).unwrap());
            let output = stage(&backend, &dir.join("output"), b"merged").unwrap();
            let mut group = Vec::new();
            for _ in 0..2000 {
                if group.len() == fan_in {
                    group.clear();
                }
                let input = regular(io.open(&path).unwrap());
                assert_eq!(input.read(block(&[0]), 0, 6).unwrap().wait().unwrap()[..6], *b"record");
                group.push(input);
            }
            output.commit(6).unwrap();
        });
    });
}

#[test]
fn two_hundred_uses_leak_no_descriptor_and_no_thread() {
    isolated(|| {
        let is_ours = |task: &fs::DirEntry| {
            // The kernel starts and ends io_uring's workers as it sees fit.
            fs::read_to_string(task.path().join("comm")).is_ok_and(|name| !name.starts_with("iou-"))
        };
        let threads = || fs::read_dir("/proc/self/task").unwrap().flatten().filter(is_ours).count();
        let descriptors = || entries(Path::new("/proc/self/fd")).len();
        on_each_backend(|backend, dir| {
            let before = (descriptors(), threads());
            for round in 0..200 {
                let backend = backend_named(backend.name()).unwrap();
                let path = dir.join("file");
                let scratch = Io::new(backend.clone()).create_scratch(dir).unwrap();
                scratch.write(block(b"run"), 0).unwrap().wait().unwrap();
                drop(scratch.read(block(&[0]), 0, 3).unwrap());
                put(&backend, &path, &[round]).unwrap();
                assert_eq!(get(&backend, &path).unwrap(), [round]);
            }
            // A thread is still listed for a moment after it was joined.
            let has_settled = |_| {
                std::thread::sleep(std::time::Duration::from_millis(10));
                descriptors() <= before.0 && threads() <= before.1
            };
            assert!((0..500).any(has_settled), "{before:?}, then {:?}", (descriptors(), threads()));
        });
    });
}

#[test]
fn a_write_protected_output_or_directory_is_refused_at_once() {
    isolated(|| {
        on_each_backend(|backend, dir| {
            let protect =
                |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode));
            fs::write(dir.join("protected"), "old").unwrap();
            fs::create_dir(dir.join("closed")).unwrap();
            protect(&dir.join("protected"), 0o444).unwrap();
            protect(&dir.join("closed"), 0o555).unwrap();
            protect(dir, 0o777).unwrap();
            unprivileged(dir, |dir| {
                assert_fails(backend.create(&dir.join("protected")), "Permission denied");
                assert_fails(backend.create(&dir.join("closed/new")), "write to its directory");
                put(&backend, &dir.join("new"), b"new").unwrap();
            });
        });
    });
}

#[test]
fn allocating_takes_blocks_and_discarding_frees_them() {
    on_each_backend(|backend, dir| {
        let scratch = backend.create_scratch(dir).unwrap();
        let is_scratch = |link: &_| fs::read_link(link).is_ok_and(|path| path.starts_with(dir));
        let mut links = fs::read_dir("/proc/self/fd").unwrap().map(|entry| entry.unwrap().path());
        let link = links.find(is_scratch).unwrap();
        let mebibytes = || (fs::metadata(&link).unwrap().blocks() * 512) >> 20;
        scratch.allocate(0..8 << 20).unwrap();
        assert_eq!(mebibytes(), 8);
        scratch.discard(1..(6 << 20) + 1).unwrap();
        assert_eq!(mebibytes(), 2);
    });
}

#[test]
fn a_file_system_may_lack_fallocate_and_unnamed_files() {
    isolated(|| {
        deny(&[libc::SYS_fallocate], libc::EOPNOTSUPP);
        deny_if(libc::SYS_openat, &[(2, libc::O_TMPFILE)], libc::EOPNOTSUPP);
        passes_the_suite();
    });
}

#[test]
fn a_reservation_that_fails_is_no_error() {
    isolated(|| {
        deny(&[libc::SYS_fallocate], libc::ENOSPC);
        on_each_backend(|backend, dir| {
            assert_fails(backend.create_scratch(dir).unwrap().allocate(0..1), "No space left");
            let output = stage(&backend, &dir.join("output"), b"fits").unwrap();
            output.allocate(0..1 << 20).unwrap();
            output.commit(4).unwrap();
        });
    });
}

#[test]
fn a_reservation_neither_fills_the_disk_nor_passes_the_limit_on_file_sizes() {
    isolated(|| {
        // Any attempt would show as an error.
        deny(&[libc::SYS_fallocate], libc::EIO);
        on_each_backend(|backend, dir| {
            let half_of_free = backend.volume(dir).unwrap().free / 2;
            backend.create_scratch(dir).unwrap().allocate(0..half_of_free).unwrap();
        });
        limit(Resource::Fsize, 1 << 20);
        on_each_backend(|backend, dir| {
            let scratch = backend.create_scratch(dir).unwrap();
            scratch.allocate(0..2 << 20).unwrap();
            assert_fails(scratch.allocate(0..1 << 20), "Input/output error");
        });
    });
}

#[test]
fn a_write_that_fails_only_at_close_is_an_error() {
    isolated(|| {
        on_each_backend(|backend, dir| {
            fs::write(dir.join("old"), "old").unwrap();
            let staged = stage(&backend, &dir.join("old"), b"new").unwrap();
            let mut device = stream(backend.create("/dev/null".as_ref()).unwrap());
            device.write_all(b"record").unwrap();
            with_call_denied(libc::SYS_close, libc::EDQUOT, || {
                assert_fails(staged.commit(3), "uota exceeded");
                assert_fails(device.flush(), "uota exceeded");
            });
            assert_eq!(entries(dir), ["old"]);
            assert_eq!(fs::read(dir.join("old")).unwrap(), b"old");
        });
    });
}

#[test]
fn a_file_system_that_takes_only_sequential_writes_is_named() {
    isolated(|| {
        deny(&[libc::SYS_pwrite64], libc::ESPIPE);
        let backend = backend_named("pread").unwrap();
        let failure = put(&backend, &new_dir().path().join("output"), b"sorted");
        assert_fails(failure, "redirecting standard output with >");
    });
}

#[test]
fn the_limits_of_the_process_bound_its_memory() {
    isolated(|| {
        const ROOM: u64 = 200 << 20;
        for (resource, entry, room) in
            [(Resource::As, "VmSize:", ROOM), (Resource::Data, "VmData:", ROOM / 2)]
        {
            limit(resource, (counter("/proc/self/status", entry) << 10) + room);
            assert!(machine::memory().abs_diff(room) < 1 << 20, "{}", machine::memory());
        }
    });
}

#[test]
fn a_failed_sync_is_final_and_leaves_the_old_output() {
    isolated(|| {
        deny(&[libc::SYS_fsync], libc::EIO);
        on_each_backend(|backend, dir| {
            fs::write(dir.join("old"), "old").unwrap();
            for name in ["old", "new"] {
                let staged = stage(&backend, &dir.join(name), b"new").unwrap();
                assert_fails(staged.commit(3), "Input/output error");
                assert_fails(staged.commit(3), "only once");
            }
            assert!(backend.create_dir(&dir.join("parts")).unwrap().commit().is_err());
            assert_eq!(entries(dir), ["old"]);
            assert_eq!(fs::read(dir.join("old")).unwrap(), b"old");
        });
    });
}

#[test]
fn the_machine_has_no_more_memory_than_the_kernel_counts() {
    assert!((1 << 20..=counter("/proc/meminfo", "MemTotal:") << 10).contains(&machine::memory()));
}

#[cfg(feature = "bypass")]
#[test]
fn tmpfs_is_refused_by_name_and_else_reported() {
    let dir = tempfile::tempdir_in("/dev/shm").unwrap();
    let path = dir.path().join("file");
    for name in &names()[1..] {
        let lenient = extsort_backends::preferred_backend(name).unwrap();
        put(&lenient, &path, b"records").unwrap();
        assert_eq!(get(&lenient, &path).unwrap(), b"records");
        let reason = lenient.create_scratch(dir.path()).unwrap().fallback().unwrap();
        assert_eq!(reason, "the file system of the scratch is in RAM (tmpfs): used the page cache");
        let strict = backend_named(name).unwrap();
        assert_fails(strict.open(&path), "the pread backend");
        assert_fails(strict.create(&path), "the pread backend");
        assert_fails(strict.create_scratch(dir.path()), "the pread backend");
    }
}

#[cfg(feature = "glommio")]
mod glommio {
    use extsort_backends::default_backend;
    use extsort_core::Error;
    use extsort_core::io::Block;

    use super::*;

    fn is_unavailable_because(reason: &str) {
        assert_fails(backend_named("glommio"), reason);
        let backend = default_backend();
        let dir = new_dir();
        assert_eq!(backend.name(), "bypass");
        assert!(backend.fallback().unwrap().contains(reason));
        put(&backend, &dir.path().join("output"), b"sorted").unwrap();
    }

    /// Runs `test` alone in a process, so that its executor is new.
    fn with_glommio(test: impl Fn(std::sync::Arc<dyn extsort_core::io::IoBackend>, &Path)) {
        if names().contains(&"glommio") {
            isolated(|| test(backend_named("glommio").unwrap(), new_dir().path()));
        }
    }

    #[test]
    fn io_uring_is_denied() {
        isolated(|| {
            deny(&[libc::SYS_io_uring_setup], libc::EPERM);
            is_unavailable_because("io_uring is denied");
        });
    }

    #[test]
    fn io_uring_is_denied_after_its_setup() {
        isolated(|| {
            deny(&[libc::SYS_io_uring_enter], libc::EPERM);
            is_unavailable_because("io_uring is denied");
        });
    }

    #[test]
    fn locked_memory_is_low() {
        isolated(|| {
            limit(Resource::Memlock, 64 << 10);
            is_unavailable_because("limited to 64 KiB; raise `ulimit -l`");
        });
    }

    #[test]
    fn descriptors_are_few() {
        isolated(|| {
            limit(Resource::Nofile, 12);
            is_unavailable_because("raise `ulimit -n`");
        });
    }

    #[test]
    fn the_file_system_has_no_direct_io() {
        with_glommio(|backend, dir| {
            deny_direct_io();
            assert_fails(backend.create_scratch(dir), "has no O_DIRECT");
            let lenient = default_backend();
            put(&lenient, &dir.join("file"), b"sorted").unwrap();
            assert_eq!(get(&lenient, &dir.join("file")).unwrap(), b"sorted");
            assert!(lenient.create_scratch(dir).unwrap().fallback().unwrap().contains("O_DIRECT"));
        });
    }

    #[test]
    fn every_byte_moves_through_the_ring() {
        with_glommio(|backend, dir| {
            let calls =
                [libc::SYS_pread64, libc::SYS_pwrite64, libc::SYS_preadv2, libc::SYS_pwritev2];
            deny(&calls, libc::EIO);
            let scratch = Io::new(backend.clone()).create_scratch(dir).unwrap();
            scratch.allocate(0..1 << 20).unwrap();
            scratch.write(block(b"run"), 1 << 16).unwrap().wait().unwrap();
            let read = scratch.read(block(&[0]), 1 << 16, 3).unwrap().wait().unwrap();
            put(&backend, &dir.join("file"), &read[..3]).unwrap();
            assert_eq!(get(&backend, &dir.join("file")).unwrap(), b"run");
        });
    }

    #[test]
    fn an_input_that_is_empty_or_sparse_needs_no_fallback() {
        with_glommio(|backend, dir| {
            let path = dir.join("input");
            let file = fs::File::create(&path).unwrap();
            assert_eq!(get(&backend, &path).unwrap(), []);
            file.set_len(1 << 20).unwrap();
            assert_eq!(get(&backend, &path).unwrap(), [0; 1 << 20]);
            // It fails at any fallback.
            conformance::check(backend.clone(), "glommio", dir);
        });
    }

    #[test]
    fn a_refused_thread_is_out_of_memory() {
        isolated(|| {
            deny(&[libc::SYS_clone, libc::SYS_clone3], libc::EAGAIN);
            let error = backend_named("glommio").err().unwrap();
            let is_skipped = error.to_string().contains("io_uring is denied");
            assert!(matches!(error, Error::OutOfMemory { .. }) || is_skipped, "{error}");
        });
    }

    #[test]
    fn a_dead_executor_fails_its_requests() {
        if !names().contains(&"glommio") {
            return;
        }
        isolated(|| {
            let dir = new_dir();
            let scratch =
                Io::new(backend_named("glommio").unwrap()).create_scratch(dir.path()).unwrap();
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                if std::thread::current().name() != Some("extsort-uring") {
                    report(panic);
                }
            }));
            deny(&[libc::SYS_io_uring_enter], libc::EPERM);
            let pending: Vec<_> =
                (0..20).map(|n| scratch.write(block(b"run"), n << 16).unwrap()).collect();
            pending.into_iter().for_each(|write| assert!(write.wait().is_err()));
        });
    }

    #[test]
    fn it_uses_no_more_memory_than_it_declares() {
        isolated(|| {
            let resident = || counter("/proc/self/status", "RssAnon:") << 10;
            let mut memory = Block::new(32 << 20).unwrap();
            memory.fill(1);
            let dir = new_dir();
            let before = resident();
            if !names().contains(&"glommio") {
                return;
            }
            let backend = backend_named("glommio").unwrap();
            let scratch = Io::new(backend.clone()).create_scratch(dir.path()).unwrap();
            for size in [32 << 10, 300 << 10, 2 << 20] {
                for round in 0..4 {
                    let start = |n: usize| {
                        // Sizes vary, as those of a merge do.
                        let block = memory.split_to(size - (n * round % 5) * 4096);
                        let offset = (n * size) as u64;
                        let len = block.len();
                        match round == 0 || n.is_multiple_of(2) {
                            true => scratch.write(block, offset),
                            false => scratch.read(block, offset, len),
                        }
                    };
                    let pending: Vec<_> = (0..16).map(start).collect();
                    let mut used = Block::default();
                    pending.into_iter().for_each(|p| used.join(p.unwrap().wait().unwrap()));
                    used.join(memory);
                    memory = used;
                }
                let grown = resident().saturating_sub(before);
                assert!(grown <= backend.memory(size) as u64, "{grown} for requests of {size}");
            }
        });
    }
}
