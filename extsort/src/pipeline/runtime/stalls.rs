//! Stalls: how much of its time a writer waits for the disk.

use std::time::{Duration, Instant};

/// Stalls are judged over so long, since any disk pauses now and then.
const PERIOD: Duration = Duration::from_millis(100);
/// They are long from this share of the time on. Twice the work for half the bytes then pays.
const LONG_SHARE: u32 = 3;
/// They stay so down to this share, since that work is what has shortened them.
const SHORT_SHARE: u32 = 50;

#[derive(Default)]
pub struct Stalls {
    period_start: Option<Instant>,
    /// The time of waiting since then.
    waited: Duration,
    are_long: bool,
}

impl Stalls {
    /// Counts the time that `wait` takes.
    pub fn count<T>(&mut self, wait: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = wait();
        self.note(start, Instant::now());
        outcome
    }

    pub fn are_long(&self) -> bool {
        self.are_long
    }

    fn note(&mut self, start: Instant, end: Instant) {
        self.waited += end - start;
        let period = end - *self.period_start.get_or_insert(start);
        if period >= PERIOD {
            let share = if self.are_long { SHORT_SHARE } else { LONG_SHARE };
            self.are_long = std::mem::take(&mut self.waited) >= period / share;
            self.period_start = Some(end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_are_long_from_a_third_of_the_time_until_they_all_but_end() {
        let mut stalls = Stalls::default();
        let mut now = Instant::now();
        stalls.note(now, now);
        for (percent, are_long) in [(0, false), (20, false), (40, true), (10, true), (1, false)] {
            now += PERIOD;
            stalls.note(now - PERIOD * percent / 100, now);
            assert_eq!(stalls.are_long(), are_long, "{percent}%");
        }
    }
}
