//! What a header says of its points: their counts and their bounds.

use extsort_core::{Error, Result};

use super::head::Head;
use super::header::{self, Header};

/// Return numbers have four bits.
pub const RETURN_NUMBERS: usize = 16;

/// The return numbers that have a narrow count.
const NARROW_RETURNS: usize = 5;

#[derive(Clone, Copy, Default)]
pub struct Cloud {
    pub points: u64,
    /// The points with each return number. Headers leave out 0, which is not a valid one.
    pub by_return: [u64; RETURN_NUMBERS],
    pub least: [f64; 3],
    pub most: [f64; 3],
    /// The earliest and the latest GPS time, which only version 1.5 states.
    pub times: Option<(f64, f64)>,
}

impl Cloud {
    pub fn stated_by(head: &Head) -> Self {
        let header = &head.header;
        let is_wide = header.get(header::WIDE_COUNT) > 0;
        let count_of = |number: usize| match number {
            1.. if is_wide => header.get(header::WIDE_COUNTS_BY_RETURN.nth(number - 1)),
            1..=NARROW_RETURNS => {
                header.get(header::NARROW_COUNTS_BY_RETURN.nth(number - 1)).into()
            }
            _ => 0,
        };
        let times = (header.get(header::EARLIEST_TIME), header.get(header::LATEST_TIME));
        Self {
            points: head.points,
            by_return: std::array::from_fn(count_of),
            least: std::array::from_fn(|axis| header.get(header::BOUNDS.nth(2 * axis + 1))),
            most: std::array::from_fn(|axis| header.get(header::BOUNDS.nth(2 * axis))),
            times: header.has(header::LATEST_TIME).then_some(times),
        }
    }

    pub fn join(&mut self, other: &Self) {
        // The bounds of no points mean nothing.
        if other.points == 0 {
            return;
        } else if self.points == 0 {
            *self = *other;
            return;
        }
        self.points = self.points.saturating_add(other.points);
        for (count, more) in self.by_return.iter_mut().zip(other.by_return) {
            *count = count.saturating_add(more);
        }
        for axis in 0..3 {
            self.least[axis] = self.least[axis].min(other.least[axis]);
            self.most[axis] = self.most[axis].max(other.most[axis]);
        }
        self.times = self.times.zip(other.times).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
    }

    pub fn write_to(&self, header: &mut Header) -> Result<()> {
        for axis in 0..3 {
            header.set(header::BOUNDS.nth(2 * axis), self.most[axis]);
            header.set(header::BOUNDS.nth(2 * axis + 1), self.least[axis]);
        }
        let (earliest, latest) = self.times.unwrap_or_default();
        header.set(header::EARLIEST_TIME, earliest);
        header.set(header::LATEST_TIME, latest);

        // Version 1.4 fills in the narrow counts only for the sake of older readers.
        let is_wide = header.has(header::WIDE_COUNT);
        let has_narrow_counts = !is_wide || header.get(header::NARROW_COUNT) > 0;
        let narrow = u32::try_from(self.points).ok().filter(|_| has_narrow_counts);
        if !is_wide && narrow.is_none() {
            return Err(Error::overflow(format!(
                "LAS {} holds at most {} points, not {}; write parts, or convert the inputs to 1.4",
                header.version(),
                u32::MAX,
                self.points
            )));
        }
        header.set(header::NARROW_COUNT, narrow.unwrap_or(0));
        header.set(header::WIDE_COUNT, self.points);
        for (index, &count) in self.by_return[1..].iter().enumerate() {
            header.set(header::WIDE_COUNTS_BY_RETURN.nth(index), count);
            if index < NARROW_RETURNS {
                let count = narrow.map_or(0, |_| count as u32);
                header.set(header::NARROW_COUNTS_BY_RETURN.nth(index), count);
            }
        }
        Ok(())
    }
}
