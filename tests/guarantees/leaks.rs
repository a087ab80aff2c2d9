//! A sort gives back its descriptors and threads, however it ends.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use extsort::backend::{Fault, Faulty};

use crate::support::{Data, KIB, Stage, backends, in_children, layout, many_passes, on_backend};

fn count(dir: &str) -> usize {
    fs::read_dir(dir).unwrap().count()
}

/// Succeeds, is dropped half way, or fails, by turns.
fn sort(stage: &Stage, turn: u64) {
    stage.step(format!("sort {turn}"));
    let (input, output) = (stage.path("in"), stage.path("out"));
    let sorter = stage.sorter().tuning(many_passes(16 * KIB));
    match turn % 3 {
        0 => stage.assert_served(&sorter.layout(layout(34)).sort_file(input, output).unwrap()),
        1 => drop(sorter.layout(layout(34)).sort([input]).into_iter().next().unwrap().unwrap()),
        _ => {
            let faulty = Faulty::new(stage.backend.clone()).inject(turn / 3 + 1, Fault::Io);
            let sort = sorter.backend(Arc::new(faulty.clone())).layout(layout(34));
            drop(sort.sort_file(input, output));
            assert!(faulty.fired().is_some());
        }
    }
}

/// The threads of this process. The kernel's io_uring workers come and go as it pleases.
fn threads() -> usize {
    let name = |task: fs::DirEntry| fs::read_to_string(task.path().join("comm")).ok();
    let names = fs::read_dir("/proc/self/task").unwrap().flatten().filter_map(name);
    names.filter(|name| !name.starts_with("iou-")).count()
}

#[test]
fn two_hundred_sorts_leak_no_descriptor_and_no_thread() {
    in_children(backends(), |name| {
        on_backend(name, |stage| {
            Data::new(34, 2000).write(&stage.path("in"));
            // glommio's two executors are running by now, and last as long as the process.
            let (descriptors, threads_before) = (count("/proc/self/fd"), threads());
            (0..200).for_each(|turn| sort(stage, turn));
            assert_eq!(count("/proc/self/fd"), descriptors);
            stage.step(format!("waiting for {} threads to be {threads_before}", threads()));
            // A thread is listed for a moment after it has been joined.
            while threads() > threads_before {
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        0
    });
}
