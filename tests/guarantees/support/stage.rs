//! A backend and a directory on a real disk, under a watchdog.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use extsort::backend::{IoBackend, backend_named};
use extsort::{Report, Sorter};
use tempfile::TempDir;

use super::MIB;

/// A step that takes this long has hung. A sound one takes a thousandth of it.
const PATIENCE: Duration = Duration::from_secs(60);

/// The real backends of this build.
pub fn backends() -> &'static [&'static str] {
    static NAMES: OnceLock<Vec<&str>> = OnceLock::new();
    NAMES.get_or_init(|| {
        let has_glommio = cfg!(all(feature = "glommio", target_os = "linux")) && !skips_glommio();
        let built =
            [("pread", true), ("bypass", cfg!(feature = "bypass")), ("glommio", has_glommio)];
        built.into_iter().filter_map(|(name, is_built)| is_built.then_some(name)).collect()
    })
}

fn skips_glommio() -> bool {
    let Err(why) = backend_named("glommio") else { return false };
    let skips = why.to_string().contains("io_uring is denied") && std::env::var_os("CI").is_none();
    if skips {
        // The test harness captures `eprintln!`, but not this.
        std::io::stderr().write_all(format!("SKIPPING glommio: {why}\n").as_bytes()).unwrap();
    }
    skips
}

pub fn on_each_backend(test: impl Fn(&Stage) + Clone + Send + 'static) {
    backends().iter().for_each(|name| on_backend(name, test.clone()));
}

/// Runs `test` on another thread, and fails if one of its steps hangs.
pub fn on_backend(name: &'static str, test: impl FnOnce(&Stage) + Send + 'static) {
    let (steps, begun) = mpsc::channel();
    let thread =
        std::thread::spawn(move || test(&Stage { steps: Some(steps), ..Stage::new(name) }));
    let mut step = String::from("the start");
    loop {
        match begun.recv_timeout(PATIENCE) {
            Ok(next) => step = next,
            Err(RecvTimeoutError::Timeout) => panic!("{name} hangs at: {step}"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    assert!(thread.join().is_ok(), "{name} fails at: {step}");
}

pub struct Stage {
    pub name: &'static str,
    pub backend: Arc<dyn IoBackend>,
    root: PathBuf,
    steps: Option<Sender<String>>,
    _dir: TempDir,
}

/// Every path under a stage, with its contents if it is a file.
pub type Snapshot = BTreeMap<PathBuf, Option<Vec<u8>>>;

impl Stage {
    /// A stage without a watchdog.
    pub fn new(name: &'static str) -> Self {
        let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let root = dir.path().canonicalize().unwrap();
        fs::create_dir(root.join("temp")).unwrap();
        Self { name, backend: backend_named(name).unwrap(), root, steps: None, _dir: dir }
    }

    /// Names what comes next, for the message of a failure, and winds up the watchdog.
    pub fn step(&self, step: String) {
        self.steps.iter().for_each(|steps| drop(steps.send(step.clone())));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    /// The file `name`, or the files in the directory `name` in order.
    pub fn files(&self, name: &str) -> Vec<PathBuf> {
        let Ok(entries) = fs::read_dir(self.path(name)) else { return vec![self.path(name)] };
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }

    /// Removes an output, and returns the bytes of its [`files`](Self::files).
    pub fn take(&self, name: &str) -> Vec<u8> {
        let bytes = self.files(name).iter().flat_map(|path| fs::read(path).unwrap()).collect();
        let path = self.path(name);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        bytes
    }

    pub fn sorter(&self) -> Sorter {
        let sorter = Sorter::new().memory(64 * MIB).threads(2);
        sorter.backend(self.backend.clone()).temp_dir(self.path("temp"))
    }

    #[track_caller]
    pub fn assert_served(&self, report: &Report) {
        assert_eq!((&*report.backend, &report.fallbacks[..]), (self.name, &[][..]));
    }

    pub fn snapshot(&self) -> Snapshot {
        fn walk(dir: &Path, found: &mut Snapshot) {
            for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    walk(&path, found);
                }
                found.insert(path.clone(), fs::read(path).ok());
            }
        }
        let mut found = Snapshot::new();
        walk(&self.root, &mut found);
        found
    }

    /// Asserts that no file has come, gone or changed, and that none is still open.
    #[track_caller]
    pub fn assert_as(&self, before: &Snapshot) {
        let now = self.snapshot();
        assert!(now.keys().eq(before.keys()), "{:?} became {:?}", before.keys(), now.keys());
        assert!(now == *before, "a file has changed");
        assert_eq!(self.open_files(), [], "files are still open");
    }

    /// This process's descriptors for files of the stage, named or not, and where each leads. Only
    /// Linux lists them.
    pub fn open_files(&self) -> Vec<(PathBuf, PathBuf)> {
        let descriptors = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
        let links = descriptors.filter_map(|fd| Some((fd.path(), fs::read_link(fd.path()).ok()?)));
        links.filter(|(_, target)| target.starts_with(&self.root)).collect()
    }
}
