//! A directory to run shell commands in, and the answers that they should give.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use extsort::backend::backend_named;
use extsort::gensort::Generator;
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

/// What every test may start its sorts with: gensort records, in runs of 1,000.
pub const SPILLING: &str = "extsort sort --format gensort -S 16M --chunk-size 100kB";

/// It only turns a hang into a failure.
const DEADLINE: Duration = Duration::from_secs(180);

/// A working directory. Its `tmp` is where scratch goes by default.
pub struct Dir(TempDir);

/// How a script ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Dir {
    pub fn new() -> Self {
        let dir = Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        fs::create_dir(dir.path("tmp")).unwrap();
        dir
    }

    /// Holds this many gensort records as `in`, and returns them sorted.
    pub fn with_records(records: u64) -> (Self, Vec<u8>) {
        let (dir, bytes) = (Self::new(), gensort(records));
        dir.write("in", &bytes);
        (dir, sorted_by(&bytes, 100, |record| &record[..10]))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// The names in a directory, hidden ones too, in order.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    /// Asserts that there is no scratch, and no file but these.
    #[track_caller]
    pub fn assert_only(&self, names: &[&str]) {
        let mut expected = [names, &["tmp"]].concat();
        expected.sort();
        assert_eq!(self.list("."), expected);
        assert_eq!(self.list("tmp"), [""; 0]);
    }

    /// Bash, about to run `script` with the program on its path. Any command that fails ends it.
    pub fn command(&self, script: &str) -> Command {
        let program = Path::new(env!("CARGO_BIN_EXE_extsort")).parent().unwrap();
        let program = std::env::var_os("EXTSORT_TEST_PATH").map_or(program.into(), PathBuf::from);
        let path = format!("{}:{}", program.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["--norc", "-e", "-o", "pipefail", "-c", script]).current_dir(&self.0);
        command.env("PATH", path).env("TMPDIR", self.path("tmp")).stdin(Stdio::null());
        command
    }

    pub fn run(&self, script: &str) -> Ran {
        let mut command = self.command(script);
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.spawn().unwrap();
        let (group, (sender, ended)) = (Pid::from_child(&child), mpsc::channel());
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let Ok(output) = ended.recv_timeout(DEADLINE) else {
            kill_process_group(group, Signal::KILL).unwrap();
            panic!("{script}: it hangs");
        };
        let mut stderr = String::from_utf8(output.stderr).unwrap();
        // Wine may complain when a program ends while one of its threads is starting.
        stderr.truncate(stderr.find("wine client error").unwrap_or(stderr.len()));
        Ran { status: output.status.code(), stdout: output.stdout, stderr }
    }

    /// The output of a script that succeeds without a word.
    #[track_caller]
    pub fn ok(&self, script: &str) -> Vec<u8> {
        let ran = self.run(script);
        assert_eq!((ran.status, &*ran.stderr), (Some(0), ""), "{script}");
        ran.stdout
    }

    #[track_caller]
    pub fn text(&self, script: &str) -> String {
        String::from_utf8(self.ok(script)).unwrap()
    }

    /// Asserts the output of a script, without printing megabytes if it differs.
    #[track_caller]
    pub fn gives(&self, script: &str, expected: &[u8]) {
        let got = self.ok(script);
        assert!(got == expected, "{script}: {} bytes differ from {}", got.len(), expected.len());
    }

    /// Asserts status 2 and a message of one or two lines that holds all `phrases`.
    #[track_caller]
    pub fn fails(&self, script: &str, phrases: &[&str]) -> String {
        let Ran { status, stderr, .. } = self.run(script);
        assert_eq!(status, Some(2), "{script}: {stderr}");
        assert!((1..=2).contains(&stderr.lines().count()), "{script}: {stderr}");
        assert!(stderr.lines().all(|line| line.starts_with("extsort: ")), "{script}: {stderr}");
        assert!(phrases.iter().all(|phrase| stderr.contains(phrase)), "{script}: {stderr}");
        stderr
    }
}

/// The backends that can run here. Many containers deny io_uring.
pub fn backends() -> Vec<&'static str> {
    let runs = |name: &&str| backend_named(name).inspect_err(|why| eprintln!("{why}")).is_ok();
    // Emulators have no io_uring.
    let is_emulated = std::env::var_os("EXTSORT_TEST_PATH").is_some();
    let names = ["pread", "bypass"].into_iter().chain((!is_emulated).then_some("glommio"));
    names.filter(runs).collect()
}

pub fn gensort(records: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    Generator::new().write_to(records, &mut bytes).unwrap();
    bytes
}

/// The oracle: std's stable sort.
pub fn sorted_by<'a, K: Ord>(bytes: &'a [u8], size: usize, key: impl Fn(&'a [u8]) -> K) -> Vec<u8> {
    let mut records: Vec<_> = bytes.chunks_exact(size).collect();
    records.sort_by_key(|record| key(record));
    records.concat()
}

/// A file of the repository.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The rows of a table with a heading.
pub fn table(path: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(source(path)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(Into::into).collect()).collect()
}

/// Polls for a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(start.elapsed() < DEADLINE, "still waiting for {what}");
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// A seeded generator, so that a failure comes again.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
