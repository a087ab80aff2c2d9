//! Sizes as people write them.

use extsort_core::{Error, Result};

/// Decimal places beyond these are ignored, so that the arithmetic fits 128 bits.
const MAX_PLACES: usize = 18;

/// Reads a number of bytes, in any letter case. A fraction of a byte is dropped.
///
/// | Text | Meaning |
/// |---|---|
/// | `4096`, `4096B` | bytes |
/// | `512M`, `512MiB`, `1.5g` | powers of 1024: K, M, G, T, P |
/// | `400MB` | powers of 1000 |
/// | `25%` | that share of `total_memory` |
///
/// ```
/// # use extsort_formats::parse_size;
/// assert_eq!(parse_size("1.5g", 0)?, 3 << 29);
/// assert_eq!(parse_size("25%", 8000)?, 2000);
/// # Ok::<(), extsort_core::Error>(())
/// ```
pub fn parse_size(text: &str, total_memory: u64) -> Result<u64> {
    let refuse = |cause: &str| {
        Error::invalid_option(format!(
            "{text:?} is not a size: {cause}; write one like 512M, 1.5GiB, 400MB or 25%"
        ))
    };
    let trimmed = text.trim();
    if trimmed.starts_with('-') {
        return Err(refuse("it is negative"));
    }
    let unit = trimmed.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = &trimmed[..trimmed.len() - unit.len()];
    let (whole, places) = number.split_once('.').unwrap_or((number, ""));
    if whole.is_empty() && places.is_empty() || places.contains('.') {
        return Err(refuse("it does not start with a number"));
    }
    let unit = unit.trim_start();
    let (scale, divisor) = match unit {
        "%" => (total_memory, 100),
        _ => (unit_size(unit).ok_or_else(|| refuse(&format!("{unit:?} is not a unit")))?, 1),
    };

    let too_large = || refuse("it is too large");
    let digits = |digits: &str| match digits {
        "" => Ok(0),
        _ => digits.parse::<u64>().map(u128::from).map_err(|_| too_large()),
    };
    let places = &places[..places.len().min(MAX_PLACES)];
    let (whole, fraction) = (digits(whole)?, digits(places)?);
    if unit == "%" && (whole, fraction) > (100, 0) {
        return Err(refuse("it is more than all the memory"));
    }
    let scale = u128::from(scale);
    let bytes = whole * scale + fraction * scale / 10u128.pow(places.len() as u32);
    u64::try_from(bytes / divisor).map_err(|_| too_large())
}

fn unit_size(unit: &str) -> Option<u64> {
    let unit = unit.to_ascii_lowercase();
    let (prefix, base) = match unit.as_bytes() {
        [] | [b'b'] => return Some(1),
        [prefix] | [prefix, b'i'] | [prefix, b'i', b'b'] => (prefix, 1024u64),
        [prefix, b'b'] => (prefix, 1000),
        _ => return None,
    };
    Some(base.pow(b"kmgtp".iter().position(|known| known == prefix)? as u32 + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_has_its_value() {
        for (text, bytes) in [
            ("0", 0),
            ("4096b", 4096),
            ("512M", 512 << 20),
            ("512mib", 512 << 20),
            (" 2 Gi ", 2 << 30),
            ("1.5g", 3 << 29),
            (".5K", 512),
            ("400MB", 400_000_000),
            ("0.3kb", 300),
            ("1T", 1 << 40),
            ("25%", 2000),
            ("12.5%", 1000),
            ("100%", 8000),
            ("18446744073709551615", u64::MAX),
            ("1.99999999999999999999999999999", 1),
        ] {
            assert_eq!(parse_size(text, 8000).unwrap(), bytes, "{text}");
        }
    }

    #[test]
    fn errors_name_the_cause() {
        for (text, cause) in [
            ("", "number"),
            ("G", "number"),
            (".", "number"),
            ("1.2.3", "number"),
            ("-1G", "negative"),
            ("1e6", "\"e6\" is not a unit"),
            ("1,5G", "not a unit"),
            ("100.1%", "more than all"),
            ("18446744073709551616", "too large"),
            ("16384P", "too large"),
        ] {
            let message = parse_size(text, 8000).unwrap_err().to_string();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
