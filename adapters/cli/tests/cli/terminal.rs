//! What the program does on a terminal. Every other test asserts that a pipe gets no bar.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::thread::{JoinHandle, sleep, spawn};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::harness::{Dir, SPILLING, wait_for};

/// Longer than the program waits before it shows a bar.
const PAUSE: Duration = Duration::from_millis(400);

/// A script whose standard input and standard error are a terminal.
struct Session {
    child: Child,
    keyboard: File,
    screen: JoinHandle<String>,
}

impl Session {
    fn start(dir: &Dir, script: &str) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        let mut command = dir.command(script);
        command.env("TERM", "xterm").stdin(slave.try_clone().unwrap()).stderr(slave);
        let child = command.stdout(Stdio::piped()).spawn().unwrap();

        let keyboard = File::from(master);
        let mut reader = keyboard.try_clone().unwrap();
        let screen = spawn(move || {
            // The end of a terminal reads as an error.
            let mut bytes = Vec::new();
            let _ = reader.read_to_end(&mut bytes);
            String::from_utf8(bytes).unwrap()
        });
        Self { child, keyboard, screen }
    }

    /// Makes the script slow, by leaving its output unread for a while.
    fn stall(mut self) -> Self {
        let mut stdout = self.child.stdout.take().unwrap();
        stdout.read_exact(&mut [0]).unwrap();
        sleep(PAUSE);
        stdout.read_exact(&mut vec![0; 8 << 20]).unwrap();
        sleep(PAUSE);
        std::io::copy(&mut stdout, &mut std::io::sink()).unwrap();
        self
    }

    /// The exit status, and all that the terminal was sent.
    fn finish(mut self) -> (Option<i32>, String) {
        let status = wait_for("the end", || self.child.try_wait().unwrap());
        (status.code(), self.screen.join().unwrap())
    }
}

#[test]
fn the_bar_shows_phase_rate_and_time_left_and_is_erased() {
    let (dir, _) = Dir::with_records(150_000);
    for (script, phase) in [
        ("extsort sort --format gensort -S 4M in", "output ["),
        ("extsort gen 300000 -", "gen    ["),
    ] {
        let (status, screen) = Session::start(&dir, script).stall().finish();
        assert_eq!(status, Some(0));
        assert!([phase, "B/s", " left"].iter().all(|part| screen.contains(part)), "{screen:?}");
        assert!(screen.ends_with("\r\x1b[2K"), "{screen:?}");

        let quiet = Session::start(&dir, &format!("{script} -q")).stall().finish();
        assert_eq!(quiet, (Some(0), String::new()));
    }
}

#[test]
fn it_never_waits_on_a_terminal_without_saying_so() {
    let dir = Dir::new();
    let (status, screen) = Session::start(&dir, SPILLING).finish();
    assert_eq!(status, Some(2));
    assert!(screen.contains("name an input file"), "{screen:?}");

    let mut session = Session::start(&dir, "extsort sort --format text - -o out");
    session.keyboard.write_all(b"b\na\n\x04").unwrap();
    let (status, screen) = session.finish();
    assert_eq!((status, &*dir.read("out")), (Some(0), &b"a\nb\n"[..]));
    assert!(screen.contains("Ctrl-D"), "{screen:?}");
}

#[test]
fn binary_records_reach_a_terminal_only_on_request() {
    let (dir, _) = Dir::with_records(10);
    dir.write("bell", "b\x07a\x07");
    dir.write("words", "cdab");
    let on_screen = |options: &str| Session::start(&dir, &format!("extsort sort {options} >&2"));
    for options in ["--format gensort in", "--record-size 2 bell"] {
        let (status, screen) = on_screen(options).finish();
        assert!(status == Some(2) && screen.contains("`extsort show`"), "{screen:?}");
    }
    assert_eq!(on_screen("--record-size 2 bell -o -").finish(), (Some(0), "a\x07b\x07".into()));
    assert_eq!(on_screen("--record-size 2 words").finish(), (Some(0), "abcd".into()));
}
