//! Keys by column, as users write them:
//! `COLUMN[:text|:num|:date[=FORMAT]|:version][:desc][:nulls-first|:nulls-last]`.

use extsort_core::Error;

use super::Direction;
use crate::field::Suffixes;
use crate::text::gnu::KeySpec;

/// The most names that a message lists.
const LISTED: usize = 20;

/// A type that a key states.
#[derive(Clone, Debug, PartialEq)]
pub enum Stated {
    Text,
    Number,
    Date(Option<String>),
    Version,
}

#[derive(Clone, Debug)]
pub struct ColumnSpec<'a> {
    pub name: &'a str,
    pub stated: Option<Stated>,
    pub direction: Direction,
}

impl<'a> ColumnSpec<'a> {
    /// The column `name`, ascending.
    pub fn plain(name: &'a str) -> Self {
        Self { name, stated: None, direction: Direction::default() }
    }

    /// Every way to read `spec`, from the longest name to the shortest. A name may have colons too.
    pub fn readings(spec: &'a str) -> impl Iterator<Item = Self> {
        let with_suffixes = |(name, suffixes): (&'a str, Suffixes)| {
            let direction = Direction {
                is_descending: suffixes.is_descending(),
                has_nulls_first: suffixes.has_nulls_first(),
            };
            Self { name, stated: None, direction }
        };
        let untyped = Suffixes::readings(spec).map(with_suffixes);
        let bare = with_suffixes(Suffixes::split(spec));
        let typed =
            split_type(bare.name).map(|(name, stated)| Self { name, stated: Some(stated), ..bare });
        untyped.chain(typed)
    }

    /// The reading with the shortest name.
    pub fn shortest(spec: &'a str) -> Self {
        Self::readings(spec).last().expect("a spec can be read as a name")
    }

    /// The first reading whose name `find` knows, and what it found.
    pub fn find<T>(spec: &'a str, mut find: impl FnMut(&str) -> Option<T>) -> Option<(Self, T)> {
        Self::readings(spec).find_map(|reading| find(reading.name).map(|found| (reading, found)))
    }
}

fn split_type(spec: &str) -> Option<(&str, Stated)> {
    if let Some((name, format)) = spec.split_once(":date=") {
        return Some((name, Stated::Date(Some(format.into()))));
    }
    let (name, word) = spec.rsplit_once(':')?;
    let stated = match &*word.trim().to_ascii_lowercase() {
        "text" => Stated::Text,
        "num" => Stated::Number,
        "date" => Stated::Date(None),
        "version" => Stated::Version,
        _ => return None,
    };
    Some((name, stated))
}

/// The N of `#N`.
pub fn column_number(name: &str) -> Option<usize> {
    let digits = name.strip_prefix('#')?;
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The forms in which two names may match, best first: exactly, without blanks at the ends, and in
/// any letter case too.
pub const NAME_FORMS: [fn(&str) -> String; 3] =
    [str::to_owned, |name| name.trim().into(), |name| name.trim().to_lowercase()];

/// The places in `names` that `name` matches best.
pub fn find_name(names: &[String], name: &str) -> Vec<usize> {
    let places = |form: fn(&str) -> String| {
        let sought = form(name);
        (0..names.len()).filter(|&place| form(&names[place]) == sought).collect::<Vec<_>>()
    };
    NAME_FORMS.into_iter().map(places).find(|places| !places.is_empty()).unwrap_or_default()
}

/// The error for a key `spec` that names none of the columns `names`.
pub fn no_such_column(
    input: &std::path::Path,
    spec: &str,
    names: &[String],
    advice: &str,
) -> Error {
    let listed: Vec<_> = names.iter().take(LISTED).map(|name| format!("{name:?}")).collect();
    let more = if names.len() > LISTED {
        format!(" and {} more", names.len() - LISTED)
    } else {
        String::new()
    };
    let name = ColumnSpec::shortest(spec).name;
    let advice = match name.rsplit_once(':') {
        _ if KeySpec::is_meant(spec) => {
            "; GNU sort's keys are for lines, and the first column is #0"
        }
        Some((column, _)) if !find_name(names, column).is_empty() => {
            "; after its name may come one of text, num, date, version, then desc, then nulls-first"
        }
        _ => advice,
    };
    let cause = format!("it has no column {name:?}, only {}{more}{advice}", listed.join(", "));
    Error::invalid_input(input, cause)
}
