//! What a later input must share with the first, whose records the output gets.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use extsort_core::{Error, Result};

use super::head::Head;
use super::point::{self, Point};
use super::records::{Kind, Records, Statement};
use crate::format::Metadata;
use crate::format::join::Summary;

/// The kinds of records that give the points their meaning, and how they differ in words.
const BEARING: [(Kind, &str); 3] = [
    (Kind::CoordinateSystem, "its coordinate system differs"),
    (Kind::Classes, "the names of its classes differ"),
    (Kind::WaveformDescriptor, "its waveform descriptors differ"),
];

/// What the records of an input say, on both sides of its points.
pub struct Description {
    name: PathBuf,
    metadata: Metadata,
    point: Point,
    statements: BTreeSet<Statement>,
}

impl Description {
    pub fn new(name: &Path, metadata: Metadata, head: &Head, extended: &Records) -> Self {
        let statements = head.vlrs.statements().chain(extended.statements()).cloned().collect();
        Self { name: name.into(), metadata, point: point::describe(head, extended), statements }
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Statement> {
        self.statements.iter().filter(move |statement| statement.kind == kind)
    }
}

impl Summary for Description {
    fn compare(&self, input: &Path, first: &Self) -> Result<Option<String>> {
        let first_name = first.name.display();
        if !self.point.is_like(&first.point) {
            let cause =
                format!("its extra bytes differ from those of {first_name}; inputs must agree");
            return Err(Error::invalid_input(input, cause));
        } else if self.metadata == Metadata::First {
            return Ok(None);
        }
        for (kind, difference) in BEARING {
            if self.of_kind(kind).ne(first.of_kind(kind)) {
                self.metadata.allow(input, &format!("{difference} from the first input's"))?;
            }
        }
        let own = self.of_kind(Kind::Other).find(|own| !first.statements.contains(own));
        Ok(own.map(|Statement { owner, number, .. }| {
            format!("its variable-length record {number} of \"{}\"", owner.escape_ascii())
        }))
    }
}
