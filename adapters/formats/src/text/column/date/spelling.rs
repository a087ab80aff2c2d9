//! The spellings of dates and times that need no stated format: `2025-04-03T09:30:00Z`, `3.4.2025`,
//! `4/3/25 9:30 AM`, `Thu, 3 Apr 2025`, `April 2025`, `9:30` and `100:15:00`.

use chrono::{Month, NaiveDate, Weekday};

use crate::text::column::Misfit;
use crate::text::key::digits;

/// Programs disagree on the century of these years. Earlier ones are 20xx for all, and later ones 19xx.
const OPEN_YEARS: std::ops::Range<u32> = 30..70;
const FULL_YEAR: usize = 4;
const SHORT_YEAR: usize = 2;

const HOURS_PER_DAY: u32 = 24;
/// A time without a date may be a duration.
const MOST_HOURS: u32 = 100_000;

/// The order of a date's three numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "`Order::Day` would not say where the day is")]
pub enum Order {
    DayFirst,
    MonthFirst,
    YearFirst,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::DayFirst, Self::MonthFirst, Self::YearFirst];

    /// Where the year, the month and the day are.
    fn places(self) -> [usize; 3] {
        match self {
            Self::DayFirst => [2, 1, 0],
            Self::MonthFirst => [2, 0, 1],
            Self::YearFirst => [0, 1, 2],
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Time {
    pub second: u32,
    pub nanosecond: u32,
    /// The seconds by which its zone is ahead of UTC.
    pub offset: Option<i32>,
}

/// One of the three parts of a date.
#[derive(Clone, Copy)]
struct Part {
    value: u32,
    /// It is 0 for the name of a month.
    digits: usize,
}

#[derive(Clone, Copy)]
struct Date {
    parts: [Part; 3],
    separator: u8,
    /// The order, if the spelling shows it.
    order: Option<Order>,
    /// Whether it is only a month's name and a short number, which may be a day or a year.
    is_partial: bool,
}

pub struct Spelling {
    date: Option<Date>,
    pub time: Option<Time>,
}

impl Spelling {
    pub fn read(text: &[u8]) -> Option<Self> {
        if let Some(time) = time(text, MOST_HOURS) {
            return Some(Self { date: None, time: Some(time) });
        }
        let (word, after) = letters(text);
        let mut rest = match word.parse::<Weekday>() {
            Ok(_) => after.strip_prefix(b",").unwrap_or(after).trim_ascii_start(),
            Err(_) => text,
        };
        let date = Date::take(&mut rest)?;
        Some(Self { date: Some(date), time: time_after_date(rest)? })
    }

    pub fn has_date(&self) -> bool {
        self.date.is_some()
    }

    /// `None` if it has no time.
    pub fn has_zone(&self) -> Option<bool> {
        self.time.map(|time| time.offset.is_some())
    }

    /// Whether its numbers leave their order open.
    pub fn needs_order(&self) -> bool {
        self.date.is_some_and(|date| date.order.is_none())
    }

    /// Those who write dates with dots put the day first.
    pub fn has_dots(&self) -> bool {
        self.date.is_some_and(|date| date.separator == b'.')
    }

    /// Whether it is a day of the calendar in this `order`, or in its own.
    pub fn fits(&self, order: Order) -> bool {
        self.date.is_none_or(|date| date.in_order(date.order.unwrap_or(order)).is_some())
    }

    /// Its date, which must be the same in all the `orders` that it fits.
    pub fn date(&self, orders: &[Order]) -> Result<Option<NaiveDate>, Misfit> {
        let Some(date) = self.date else { return Ok(None) };
        if date.is_partial {
            let separator = char::from(date.separator);
            let format = |number| match date.parts[0].digits {
                0 => format!("%b{separator}{number}"),
                _ => format!("{number}{separator}%b"),
            };
            return Err(Misfit::OpenDate(["%d", "%y"].map(format).into()));
        }
        let orders = if date.order.is_some() { date.order.as_slice() } else { orders };
        let fitting = || orders.iter().filter_map(|&order| Some((order, date.in_order(order)?)));
        let (order, day) = fitting().next().ok_or(Misfit::Other)?;
        let year = date.parts[order.places()[0]];
        let has_open_century = year.digits == SHORT_YEAR && OPEN_YEARS.contains(&year.value);
        if has_open_century || fitting().any(|(_, other)| other != day) {
            return Err(Misfit::OpenDate(fitting().map(|(order, _)| date.format(order)).collect()));
        }
        Ok(Some(day))
    }
}

impl Date {
    fn take(text: &mut &[u8]) -> Option<Self> {
        let first = Part::take(text)?;
        let separator = take_separator(text)?;
        let second = Part::take(text)?;
        if text.is_empty() {
            let order = Some(Order::DayFirst);
            if let [0, 1..=SHORT_YEAR] | [1..=SHORT_YEAR, 0] = [first.digits, second.digits] {
                return Some(Self {
                    parts: [first, second, second],
                    separator,
                    order,
                    is_partial: true,
                });
            }
            let is_month = second.digits == FULL_YEAR && (first.digits == 0 || separator == b'/');
            let parts = [Part { value: 1, digits: 1 }, first, second];
            return is_month.then_some(Self { parts, separator, order, is_partial: false });
        }
        let last_separator = take_separator(text)?;
        let parts = [first, second, Part::take(text)?];
        let order = match parts.map(|part| part.digits) {
            [FULL_YEAR, 0, _] => Some(Order::YearFirst),
            [0, ..] => Some(Order::MonthFirst),
            [_, 0, _] => Some(Order::DayFirst),
            _ if separator != last_separator || separator == b' ' => return None,
            [FULL_YEAR, ..] => Some(Order::YearFirst),
            // That is a version, such as 1.2.10.
            [1, _, SHORT_YEAR] | [_, 1, SHORT_YEAR] if separator == b'.' => return None,
            _ => None,
        };
        Some(Self { parts, separator, order, is_partial: false })
    }

    fn in_order(&self, order: Order) -> Option<NaiveDate> {
        let [year, month, day] = order.places().map(|place| self.parts[place]);
        let year = match year.digits {
            FULL_YEAR => year.value,
            SHORT_YEAR if year.value < OPEN_YEARS.end => 2000 + year.value,
            SHORT_YEAR => 1900 + year.value,
            _ => return None,
        };
        let has_short_parts = month.digits <= 2 && (1..=2).contains(&day.digits);
        NaiveDate::from_ymd_opt(year as i32, month.value, day.value).filter(|_| has_short_parts)
    }

    /// For strftime.
    fn format(&self, order: Order) -> String {
        let [year, month, _] = order.places();
        let mut fields = ["%d"; 3];
        fields[year] = if self.parts[year].digits == FULL_YEAR { "%Y" } else { "%y" };
        fields[month] = if self.parts[month].digits == 0 { "%b" } else { "%m" };
        fields.join(&char::from(self.separator).to_string())
    }
}

impl Part {
    fn take(text: &mut &[u8]) -> Option<Self> {
        if let Some((value, digits)) = take_number(text, FULL_YEAR) {
            return Some(Self { value, digits });
        }
        let (word, rest) = letters(text);
        let month: Month =
            if word.eq_ignore_ascii_case("sept") { "sep" } else { word }.parse().ok()?;
        *text = rest;
        Some(Self { value: month.number_from_month(), digits: 0 })
    }
}

fn take_separator(text: &mut &[u8]) -> Option<u8> {
    let separator = *text.split_off_first().filter(|byte| b"-/., ".contains(byte))?;
    *text = text.trim_ascii_start();
    Some(if separator == b',' { b' ' } else { separator })
}

/// The value of up to `most` digits, and their count.
fn take_number(text: &mut &[u8], most: usize) -> Option<(u32, usize)> {
    let (digits, rest) =
        Some(digits(text)).filter(|(digits, _)| (1..=most).contains(&digits.len()))?;
    *text = rest;
    Some((digits.iter().fold(0, |value, digit| 10 * value + u32::from(digit - b'0')), digits.len()))
}

fn take_byte(text: &mut &[u8], choices: &[u8]) -> Option<u8> {
    text.first().filter(|first| choices.contains(first))?;
    text.split_off_first().copied()
}

pub fn letters(text: &[u8]) -> (&str, &[u8]) {
    let size = text.iter().position(|byte| !byte.is_ascii_alphabetic()).unwrap_or(text.len());
    (str::from_utf8(&text[..size]).expect("letters are ASCII"), &text[size..])
}

/// What follows a date must be a time, or nothing.
pub fn time_after_date(mut rest: &[u8]) -> Option<Option<Time>> {
    if rest.is_empty() {
        return Some(None);
    }
    take_byte(&mut rest, b"Tt ,:_")?;
    time(rest.trim_ascii_start(), HOURS_PER_DAY).map(Some)
}

/// It has fewer than so many `hours`.
fn time(mut text: &[u8], hours: u32) -> Option<Time> {
    const LEAP_SECOND: u32 = 60;
    let text = &mut text;
    let two_digits = |text: &mut &[u8]| take_number(text, 2).filter(|&(_, digits)| digits == 2);
    let (mut hour, _) = take_number(text, (hours - 1).ilog10() as usize + 1)?;
    take_byte(text, b":")?;
    let (minute, _) = two_digits(text)?;
    let second = if take_byte(text, b":").is_some() { two_digits(text)?.0 } else { 0 };
    let nanosecond = if take_byte(text, b".,").is_some() { take_fraction(text)? } else { 0 };
    let after_spaces = text.strip_prefix("\u{202F}".as_bytes()).unwrap_or(text).trim_ascii_start();
    let (word, rest) = letters(after_spaces);
    if let Some(half) = ["am", "pm"].iter().position(|half| word.eq_ignore_ascii_case(half)) {
        hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * half as u32)?;
        *text = rest;
    }
    let offset = zone(text.trim_ascii_start())?;
    let is_valid = hour < hours && minute < 60 && second <= LEAP_SECOND;
    is_valid.then_some(Time { second: 60 * (60 * hour + minute) + second, nanosecond, offset })
}

/// The digits after a second's decimal mark, as nanoseconds.
pub fn take_fraction(text: &mut &[u8]) -> Option<u32> {
    const DIGITS: usize = 9;
    let (fraction, digits) = take_number(text, DIGITS)?;
    Some(fraction * 10_u32.pow((DIGITS - digits) as u32))
}

/// Whether `text` is a date, a time, and a word such as `EST` or `CEST`.
pub fn ends_in_zone_name(text: &[u8]) -> bool {
    let name @ ([_, _, b'T'] | [_, _, _, b'T']) =
        text.rsplit(|&byte| byte == b' ').next().unwrap_or(text)
    else {
        return false;
    };
    let before = Spelling::read(text[..text.len() - name.len()].trim_ascii_end());
    name.iter().all(u8::is_ascii_uppercase)
        && before.is_some_and(|before| before.has_date() && before.has_zone() == Some(false))
}

/// What follows a time must be a zone, or nothing.
pub fn zone(text: &[u8]) -> Option<Option<i32>> {
    let (name, mut rest) = letters(text);
    if !["", "Z", "UTC", "GMT"].iter().any(|known| name.eq_ignore_ascii_case(known)) {
        return None;
    } else if rest.is_empty() {
        return Some((!name.is_empty()).then_some(0));
    }
    let sign = if take_byte(&mut rest, b"+-")? == b'-' { -1 } else { 1 };
    let (hours, minutes) = match take_number(&mut rest, 4)? {
        (both, 4) => (both / 100, both % 100),
        (hours, _) if take_byte(&mut rest, b":").is_some() => (hours, take_number(&mut rest, 2)?.0),
        (hours, _) => (hours, 0),
    };
    let is_valid = rest.is_empty() && hours < 24 && minutes < 60;
    is_valid.then_some(Some(sign * 60 * (60 * hours + minutes) as i32))
}
