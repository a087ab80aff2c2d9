//! What a later input must share with the first, whose headers and other units the output gets.
//!
//! Any keyword may bear on the data, so all count but those that are known not to.

use std::collections::BTreeMap;
use std::path::Path;

use extsort_core::Result;

use super::unit::{Unit, matches};
use crate::format::Metadata;
use crate::format::join::{Digest, Summary};

/// Keywords on how, when and by whom a file was written. A last `n` stands for any number.
const PROVENANCE: &[&str] = &[
    "AUTHOR", "CHECKSUM", "CREATOR", "DATASUM", "DATE", "DATE-HDU", "FILENAME", "LONGSTRN",
    "ORIGIN", "STILCLAS", "STILVERS",
];

/// Keywords of the primary unit that only give the shape of the file.
const PRIMARY_STRUCTURE: &[&str] =
    &["SIMPLE", "BITPIX", "NAXIS", "NAXISn", "EXTEND", "NEXTEND", "PCOUNT", "GCOUNT"];

/// Keywords of the table that are compared with its columns, or written anew, or are mere labels.
const TABLE_STRUCTURE: &[&str] = &[
    "XTENSION", "NAXIS2", "PCOUNT", "GCOUNT", "THEAP", "TTYPEn", "TFORMn", "TUNITn", "TSCALn",
    "TZEROn", "TNULLn", "TDMINn", "TDMAXn", "TSORTKEY", "TDISPn", "TCOMMn", "EXTNAME", "EXTVER",
];

/// The values of the keywords of a header that bear on its data.
#[derive(Default, PartialEq)]
pub struct Keywords(BTreeMap<String, String>);

impl Keywords {
    pub fn of_primary(unit: &Unit) -> Self {
        Self::without(unit, PRIMARY_STRUCTURE)
    }

    pub fn of_table(unit: &Unit) -> Self {
        Self::without(unit, TABLE_STRUCTURE)
    }

    fn without(unit: &Unit, ignored: &[&str]) -> Self {
        let mut values = unit.values();
        values.retain(|keyword, _| {
            !PROVENANCE.iter().chain(ignored).any(|pattern| matches(pattern, keyword))
        });
        Self(values)
    }

    /// The first keyword that differs from the `first` input's, in words.
    pub fn difference_from(&self, first: &Self) -> Option<String> {
        let mut keywords = self.0.keys().chain(first.0.keys());
        let keyword = keywords.find(|&keyword| self.0.get(keyword) != first.0.get(keyword))?;
        let [own, first] = [self, first].map(|all| all.0.get(keyword).map_or("not set", |v| v));
        Some(format!("{keyword} is {own}, and the first input's is {first}"))
    }
}

/// The units of an input other than its table. A primary unit without data is not among them.
#[derive(Default)]
pub struct OtherUnits(Vec<OtherUnit>);

struct OtherUnit {
    /// What messages call it.
    name: String,
    keywords: Keywords,
    data: Digest,
}

impl OtherUnits {
    /// Adds the unit with this `number` in its file.
    pub fn push(&mut self, number: usize, unit: &Unit, data: Digest) {
        let name = match (number, unit.text("EXTNAME")) {
            (0, _) => "primary image".into(),
            (_, Some(name)) => format!("extension {number}, {name:?},"),
            (_, None) => format!("extension {number}"),
        };
        self.0.push(OtherUnit { name, keywords: Keywords::without(unit, &[]), data });
    }
}

impl Summary for OtherUnits {
    fn compare(&self, input: &Path, first: &Self) -> Result<Option<String>> {
        let is_kept = |unit: &OtherUnit| {
            first.0.iter().any(|kept| kept.data == unit.data && kept.keywords == unit.keywords)
        };
        if let Some(lost) = self.0.iter().find(|unit| !is_kept(unit)) {
            let difference =
                format!("its {} would be lost, since the first input has no such unit", lost.name);
            Metadata::Same.allow(input, &difference)?;
        }
        Ok(None)
    }
}
