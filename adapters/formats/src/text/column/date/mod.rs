//! Dates and times, in the spellings that people have or in a stated format.

mod format;
mod spelling;

use std::sync::Arc;

use chrono::format::{Item, StrftimeItems};
use chrono::{Datelike, NaiveDate};
use extsort_core::Result;

pub use self::spelling::{Order, Spelling};
use self::spelling::{Time, ends_in_zone_name};
use super::{Misfit, trim};

const SECONDS_PER_DAY: i64 = 24 * 60 * 60;

/// A day, and a time within it. A time with a zone is taken to UTC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instant {
    day: i32,
    second: u32,
    nanosecond: u32,
}

impl Instant {
    /// A time without a `date` is taken to be on day 0.
    fn new(date: Option<NaiveDate>, time: Option<Time>) -> Self {
        let day = date.map_or(0, |date| date.num_days_from_ce());
        let Time { second, nanosecond, offset } = time.unwrap_or_default();
        let second = i64::from(second) - i64::from(offset.unwrap_or(0));
        let day = day + second.div_euclid(SECONDS_PER_DAY) as i32;
        Self { day, second: second.rem_euclid(SECONDS_PER_DAY) as u32, nanosecond }
    }

    /// Three bytes of the day, and then only as much of the time as is not zero.
    #[inline(always)]
    pub fn write(self, key: &mut Vec<u8>) {
        const MIDDLE: i32 = 1 << 23;
        let [_, day @ ..] = (self.day + MIDDLE).to_be_bytes();
        let [high, middle, low] = day;
        if self.second == 0 && self.nanosecond == 0 {
            return key.extend_from_slice(&[high, middle, low, 0]);
        }
        let [_, a, b, c] = self.second.to_be_bytes();
        key.extend_from_slice(&[high, middle, low, a + 1, b, c, (self.nanosecond > 0).into()]);
        if self.nanosecond > 0 {
            key.extend_from_slice(&self.nanosecond.to_be_bytes());
        }
    }
}

/// How the dates of one column are written.
#[derive(Clone, Debug)]
pub enum DateStyle {
    Spelled {
        /// The orders of day, month and year that the first rows leave open.
        orders: Vec<Order>,
        /// Whether the cells have dates, and whether their times have zones. `None` allows both.
        has_dates: Option<bool>,
        has_zones: Option<bool>,
    },
    Formatted(String, Arc<[Item<'static>]>),
}

impl DateStyle {
    pub fn formatted(format: &str) -> Result<Self> {
        match StrftimeItems::new(format).parse_to_owned() {
            Ok(items) if format.contains('%') => Ok(Self::Formatted(format.into(), items.into())),
            _ => refuse!(
                "{format:?} is not a format of dates; write it for strftime, as in %d/%m/%Y"
            ),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Formatted(format, _) => format!("date, {format}"),
            Self::Spelled { has_dates: Some(false), .. } => "time of day".into(),
            Self::Spelled { orders, .. } => match orders[..] {
                [Order::DayFirst] => "date, day first".into(),
                [Order::MonthFirst] => "date, month first".into(),
                _ => "date".into(),
            },
        }
    }

    #[inline(always)]
    pub fn read(&self, cell: &[u8]) -> Result<Instant, Misfit> {
        if matches!(self, Self::Spelled { has_dates: None | Some(true), .. })
            && let Some(date) = iso_date(cell)
        {
            return Ok(Instant { day: date.num_days_from_ce(), second: 0, nanosecond: 0 });
        }
        self.read_other(trim(cell))
    }

    fn read_other(&self, cell: &[u8]) -> Result<Instant, Misfit> {
        let (orders, has_dates, has_zones) = match self {
            Self::Formatted(_, items) => return format::read(cell, items),
            Self::Spelled { orders, has_dates, has_zones } => (orders, *has_dates, *has_zones),
        };
        let misfit = || if ends_in_zone_name(cell) { Misfit::ZoneName } else { Misfit::Other };
        let spelling = Spelling::read(cell).ok_or_else(misfit)?;
        let differ = |a: Option<bool>, b: Option<bool>| a.zip(b).is_some_and(|(a, b)| a != b);
        if differ(has_dates, Some(spelling.has_date())) || differ(has_zones, spelling.has_zone()) {
            return Err(Misfit::Other);
        }
        Ok(Instant::new(spelling.date(orders)?, spelling.time))
    }
}

/// The commonest spelling, `2025-04-03`.
#[inline(always)]
fn iso_date(cell: &[u8]) -> Option<NaiveDate> {
    let &[a, b, c, d, b'-', e, f, b'-', g, h] = cell else { return None };
    let digits = [a, b, c, d, e, f, g, h].map(|byte| u32::from(byte.wrapping_sub(b'0')));
    let [a, b, c, d, e, f, g, h] =
        Some(digits).filter(|digits| digits.iter().all(|&digit| digit < 10))?;
    NaiveDate::from_ymd_opt((1000 * a + 100 * b + 10 * c + d) as i32, 10 * e + f, 10 * g + h)
}
