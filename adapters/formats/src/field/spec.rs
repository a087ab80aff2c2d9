//! Fields as users write them: `OFFSET:TYPE`, then a direction and a place for nulls.

use std::fmt;
use std::str::FromStr;

use extsort_core::{Error, Result};

use super::{Field, Nulls};

/// What the words at the end of a key ask for.
#[derive(Clone, Copy, Default)]
pub struct Suffixes {
    descending: Option<bool>,
    nulls: Option<Nulls>,
}

impl Suffixes {
    /// Every way to read `spec` as something and its suffixes, from no suffix to all of them.
    pub fn readings(spec: &str) -> impl Iterator<Item = (&str, Self)> {
        std::iter::successors(Some((spec, Self::default())), |(rest, suffixes)| {
            let (rest, word) = rest.rsplit_once(':')?;
            Some((rest, suffixes.with(word)?))
        })
    }

    /// Splits all the suffixes off.
    pub fn split(spec: &str) -> (&str, Self) {
        Self::readings(spec).last().expect("a spec can be read as having no suffix")
    }

    /// `None` if `word` is no suffix, or one of a kind that is given already.
    fn with(mut self, word: &str) -> Option<Self> {
        let is_repeated = match &*word.trim().to_ascii_lowercase() {
            "asc" => self.descending.replace(false).is_some(),
            "desc" => self.descending.replace(true).is_some(),
            "nulls-first" => self.nulls.replace(Nulls::First).is_some(),
            "nulls-last" => self.nulls.replace(Nulls::Last).is_some(),
            _ => return None,
        };
        (!is_repeated).then_some(self)
    }

    #[cfg(feature = "tables")]
    pub fn is_descending(self) -> bool {
        self.descending == Some(true)
    }

    #[cfg(feature = "tables")]
    pub fn has_nulls_first(self) -> bool {
        self.nulls == Some(Nulls::First)
    }

    pub fn apply(self, field: Field) -> Field {
        Field { descending: self.descending.unwrap_or(false), nulls: self.nulls, ..field }
    }

    /// The error for a `word` that stands where a suffix would.
    pub fn unknown(word: &str, spec: &str) -> Error {
        Error::invalid_option(format!(
            "{word:?} in {spec:?} is not a direction; a key may end in one of asc, desc, and one \
             of nulls-first, nulls-last"
        ))
    }
}

impl FromStr for Field {
    type Err = Error;

    fn from_str(spec: &str) -> Result<Self> {
        let (place, suffixes) = Suffixes::split(spec);
        let Some((Ok(offset), name)) = place.split_once(':').map(|(a, b)| (a.trim().parse(), b))
        else {
            refuse!(
                "{spec:?} is not a field; write OFFSET:TYPE[:desc] with an offset from 0, as in \
                 0:bytes10 or 8:i64:desc"
            );
        };
        if let Some((_, word)) = name.split_once(':') {
            return Err(Suffixes::unknown(word, spec));
        }
        Ok(suffixes.apply(Self::new(offset, name.parse()?)))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.offset, self.field_type)?;
        if let Some(elements) = self.elements {
            write!(f, "[{elements}]")?;
        }
        if self.descending {
            f.write_str(":desc")?;
        }
        match self.nulls {
            Some(Nulls::First) => f.write_str(":nulls-first"),
            Some(Nulls::Last) => f.write_str(":nulls-last"),
            None => Ok(()),
        }
    }
}
