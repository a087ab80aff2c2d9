//! The progress bar.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, Once, PoisonError};
use std::time::Duration;

use extsort::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Shorter work shows no bar, which would only flicker, or tear the output of `| head`.
const DELAY: Duration = Duration::from_millis(250);

const KNOWN_SIZE: &str = "{prefix:6} [{wide_bar}] {percent:>3}% {decimal_bytes:>9} \
                          {decimal_bytes_per_sec:>11} {eta:>3} left";
const UNKNOWN_SIZE: &str = "{prefix:6} {decimal_bytes:>9} {decimal_bytes_per_sec:>11}";

/// A bar on standard error if that is a terminal, and otherwise nothing. A drop erases it.
pub struct Bar(Option<ProgressBar>);

impl Bar {
    pub fn new(hidden: bool) -> Self {
        Self((!hidden && io::stderr().is_terminal()).then(ProgressBar::hidden))
    }

    /// What a sorter calls with its progress.
    pub fn callback(&self) -> impl Fn(Progress) + Send + Sync + 'static {
        let display = self.0.clone().map(Display::new);
        let last = Mutex::new(None::<Progress>);
        move |now| {
            let Some(display) = &display else { return };
            let last = last.lock().unwrap_or_else(PoisonError::into_inner).replace(now);
            // Each pass of a merge is a phase of the same name.
            if last.is_none_or(|last| last.phase != now.phase || last.done > now.done) {
                display.begin(now.phase.to_string(), now.total);
            }
            display.show(now.done);
        }
    }

    /// Shows the progress of writing `total` bytes.
    pub fn wrap_writer(&self, phase: &str, total: u64, writer: impl Write) -> impl Write {
        let display = self.0.clone().map(Display::new);
        display.iter().for_each(|display| display.begin(phase.into(), Some(total)));
        Watched { writer, display }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}

struct Display {
    bar: ProgressBar,
    revealed: Once,
}

impl Display {
    fn new(bar: ProgressBar) -> Self {
        Self { bar, revealed: Once::new() }
    }

    fn begin(&self, phase: String, total: Option<u64>) {
        let template = if total.is_some() { KNOWN_SIZE } else { UNKNOWN_SIZE };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        self.bar.update(|state| {
            state.set_pos(0);
            state.set_len(total.unwrap_or(0));
        });
        self.bar.reset_eta();
        self.bar.set_style(style.progress_chars("=> "));
        self.bar.set_prefix(phase);
    }

    fn show(&self, done: u64) {
        self.bar.set_position(done);
        if self.bar.elapsed() >= DELAY {
            self.revealed.call_once(|| {
                self.bar.set_draw_target(ProgressDrawTarget::stderr_with_hz(10));
                // Keeps the rate true while a pipe stalls or the output is synced.
                self.bar.enable_steady_tick(Duration::from_millis(100));
            });
        }
    }
}

struct Watched<W> {
    writer: W,
    display: Option<Display>,
}

impl<W: Write> Write for Watched<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.writer.write(bytes)?;
        if let Some(display) = &self.display {
            display.show(display.bar.position() + count as u64);
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
