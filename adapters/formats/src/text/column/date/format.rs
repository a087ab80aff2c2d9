//! Dates and times in a stated format.

use chrono::format::{Fixed, Item, Numeric, Pad, Parsed, parse_and_remainder};
use chrono::{Datelike, Timelike};

use super::Instant;
use super::spelling::{Time, letters, take_fraction, time_after_date, zone};
use crate::text::column::Misfit;

const YEARS: std::ops::RangeInclusive<i32> = -9999..=9999;

/// `%f`. chrono would read `.5` as five nanoseconds.
const FRACTION: Item<'static> = Item::Numeric(Numeric::Nanosecond, Pad::Zero);

/// `%Z`. chrono would skip it.
const ZONE_NAME: Item<'static> = Item::Fixed(Fixed::TimezoneName);

/// A format of only a date may be followed by a time in any spelling.
pub fn read(cell: &[u8], items: &[Item<'static>]) -> Result<Instant, Misfit> {
    let (mut parsed, mut rest) = (Parsed::new(), cell);
    let is_ours = |item: &Item<'static>| *item == FRACTION || *item == ZONE_NAME;
    for stretch in items.split_inclusive(is_ours) {
        let text = str::from_utf8(rest).map_err(|_| Misfit::Other)?;
        let for_chrono = stretch.iter().filter(|item| !is_ours(item));
        rest = parse_and_remainder(&mut parsed, text, for_chrono)
            .map_err(|_| Misfit::Other)?
            .as_bytes();
        let outcome = if stretch.ends_with(&[FRACTION]) {
            parsed.set_nanosecond(take_fraction(&mut rest).ok_or(Misfit::Other)?.into())
        } else if stretch.ends_with(&[ZONE_NAME]) && items.iter().any(is_offset) {
            // The offset says all. It may follow the letters at once.
            let (name, after_name) = letters(rest);
            rest = if name.is_empty() { split_zone(rest).1 } else { after_name };
            Ok(())
        } else if stretch.ends_with(&[ZONE_NAME]) {
            parsed.set_offset(take_zone(&mut rest)?.into())
        } else {
            Ok(())
        };
        outcome.map_err(|_| Misfit::Other)?;
    }
    instant(parsed, rest).ok_or(Misfit::Other)
}

fn is_offset(item: &Item<'static>) -> bool {
    matches!(item, Item::Fixed(Fixed::TimezoneOffset | Fixed::TimezoneOffsetColon))
}

fn split_zone(text: &[u8]) -> (&[u8], &[u8]) {
    let is_of_zone = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-:".contains(byte);
    text.split_at(text.iter().take_while(is_of_zone).count())
}

/// The seconds by which the zone at the start of `text` is ahead of UTC.
fn take_zone(text: &mut &[u8]) -> Result<i32, Misfit> {
    let (word, rest) = split_zone(text);
    *text = rest;
    let is_name = word.first().is_some_and(u8::is_ascii_alphabetic);
    zone(word).flatten().ok_or(if is_name { Misfit::ZoneName } else { Misfit::Other })
}

/// `rest` is what the format has left of the cell.
fn instant(mut parsed: Parsed, rest: &[u8]) -> Option<Instant> {
    let has_date = parsed.year().or(parsed.year_mod_100()).or(parsed.isoyear()).is_some();
    let has_time = parsed.hour_mod_12().is_some();
    let (date, time) = if parsed.timestamp().is_some() {
        let both = parsed.to_naive_datetime_with_offset(parsed.offset().unwrap_or(0)).ok()?;
        (Some(both.date()), Some(both.time()))
    } else {
        // What the format leaves out is the same for all cells. A setter refuses to change a field.
        let _ = parsed.set_minute(0);
        if parsed.to_naive_date().is_err() && (has_date || parsed.month().is_some()) {
            const LEAP_YEAR: i64 = 2000;
            let _ = (
                parsed.set_day(1),
                parsed.set_month(1),
                has_date || parsed.set_year(LEAP_YEAR).is_ok(),
            );
        }
        let date = if parsed.month().is_some() || has_date {
            Some(parsed.to_naive_date().ok()?)
        } else {
            None
        };
        (date, if has_time { Some(parsed.to_naive_time().ok()?) } else { None })
    };
    let time = match time {
        Some(time) if rest.is_empty() => {
            let (second, nanosecond) = (time.num_seconds_from_midnight(), time.nanosecond());
            Some(Time { second, nanosecond, offset: parsed.offset() })
        }
        Some(_) => return None,
        None => time_after_date(rest)?,
    };
    let is_known = date.map_or(time.is_some(), |date| YEARS.contains(&date.year()));
    is_known.then(|| Instant::new(date, time))
}
