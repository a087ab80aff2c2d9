//! LAS point clouds, versions 1.0 to 1.5.
//!
//! A file is a header, variable-length records (VLRs), the points, and then perhaps waveforms and
//! extended VLRs. The output has the first input's, less what a sort outdates, under a header that
//! is made to fit its points.

mod cloud;
mod companions;
mod compare;
mod envelope;
mod extra;
mod head;
mod header;
mod point;
mod records;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use extsort_core::{AtEnd, Error, Result, Source};

use self::cloud::Cloud;
use self::compare::Description;
use self::envelope::{LasEnvelope, Tail};
use self::head::Head;
use self::records::Records;
use super::join::{Join, is_same_file};
use super::options::Options;
use super::{Found, Metadata};

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    let Some((first_source, later)) = sources.split_first_mut() else {
        refuse!("LAS takes its layout from an input; give pushed records a record size instead")
    };
    let name = PathBuf::from(first_source.name());
    let inputs = Inputs {
        metadata: options.metadata,
        compares: later.iter().any(|source| !is_same_file(source, first_source)),
        join: Join::default(),
        tail: AtEnd::default(),
        reads_unnamed_bytes: Arc::default(),
    };
    let mut first = Head::read(first_source, inputs.compares)?;
    inputs.narrow(first_source, &first, Role::First)?;

    let mut all_points = Cloud::stated_by(&first);
    for source in &mut *later {
        let role = if is_same_file(source, first_source) { Role::Repeat } else { Role::Later };
        let head = Head::read(source, inputs.compares)?;
        if role == Role::Later {
            if let Some(conflict) = head.conflict_with(&first) {
                let cause = format!("{conflict} {}; inputs must agree", name.display());
                return Err(Error::invalid_input(source.name(), cause));
            } else if let Some(difference) = head.difference_from(&first) {
                options.metadata.allow(source.name(), difference)?;
            }
            first.vlrs.join(&head.vlrs);
        }
        inputs.narrow(source, &head, role)?;
        all_points.join(&Cloud::stated_by(&head));
    }

    // A stream shows its extended records only at its end.
    let extended = inputs.tail.get_for(&name).map(|tail| tail.records.clone()).unwrap_or_default();
    let point = point::describe(&first, &extended);
    let mut options = options.clone();
    options.fields.extend(point.aliases);
    let resolved = options.resolve(&point.shape)?;
    let key_ends = resolved.key().iter().map(|field| field.range().end);
    let mut ends = key_ends.chain(resolved.last.as_ref().map(|(_, end)| *end));
    inputs.reads_unnamed_bytes.store(ends.any(|end| end > point.named_size), Relaxed);

    let layout = resolved.layout(first.record_size())?;
    let mut found = resolved.found(layout);
    found.rows = Some(first.points);
    found.scales = point.scales;
    found.details =
        format!("version {}, point format {}", first.header.version(), first.point_format());
    let envelope = LasEnvelope {
        name,
        head: Arc::new(first),
        tail: inputs.tail,
        is_only_input: later.is_empty(),
        all_points,
        join: inputs.join,
    };
    Ok(found.map(|schema| schema.envelope(envelope)))
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    First,
    Later,
    /// The first input's file once more.
    Repeat,
}

/// The checks of what follows the points, which for a stream come only at its end.
#[derive(Clone)]
struct Inputs {
    metadata: Metadata,
    /// Whether there is a later input to compare with the first.
    compares: bool,
    join: Join<Description>,
    /// The first input's.
    tail: AtEnd<Tail>,
    /// Whether a key or a sum reads bytes of a point that had no name when it was made.
    reads_unnamed_bytes: Arc<AtomicBool>,
}

impl Inputs {
    /// Narrows a source to its points.
    fn narrow(&self, source: &mut Source<'_>, head: &Head, role: Role) -> Result<()> {
        // Without extended records, even a stream can be compared before it is read.
        let has_extended = head.extended().is_some();
        if !has_extended {
            self.compare(source, head, &Records::default(), role)?;
        }
        source.skip(head.end_of(0))?;
        let size = head.end_of(head.points) - head.end_of(0);
        let inputs = self.clone();
        let head = head.clone();
        source.truncate_then(size, move |rest| {
            let keep = || rest.lazy_bytes(u64::MAX, "its waveforms and extended records take");
            let stored = (role == Role::First).then(keep).transpose()?;
            let compares = inputs.compares && inputs.metadata == Metadata::Same;
            let records = head.read_extended(rest, compares && role != Role::Repeat)?;
            if has_extended {
                inputs.compare(rest, &head, &records, role)?;
            }
            if let Some(stored) = stored {
                inputs.refuse_late_names(rest, &head, &records)?;
                inputs.tail.set(Tail { stored, records });
            }
            Ok(())
        })
    }

    fn compare(
        &self,
        source: &Source<'_>,
        head: &Head,
        extended: &Records,
        role: Role,
    ) -> Result<()> {
        let description = || Description::new(source.name(), self.metadata, head, extended);
        match role {
            Role::First if self.compares => self.join.add_first(description()),
            Role::Later => self.join.add_later(source, description()),
            Role::First | Role::Repeat => Ok(()),
        }
    }

    /// Refuses a stream whose key was made without the extra fields that its end describes.
    fn refuse_late_names(&self, rest: &Source<'_>, head: &Head, extended: &Records) -> Result<()> {
        let described = |extended| point::describe(head, extended);
        if self.reads_unnamed_bytes.load(Relaxed)
            && !described(extended).is_like(&described(&Records::default()))
        {
            let cause = "its extra fields are described after its points, which is too late in a \
                         pipe; save it as a file, and name that";
            return Err(Error::invalid_input(rest.name(), cause));
        }
        Ok(())
    }
}
