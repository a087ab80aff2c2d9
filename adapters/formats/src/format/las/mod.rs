//! LAS point clouds, versions 1.0 to 1.4.
//!
//! A file is a header, variable-length records (VLRs), the points, and then perhaps waveforms and
//! extended VLRs. The output has the first input's, under a header that is made to fit its points.

mod frame;
mod head;
mod point;

use std::path::PathBuf;
use std::sync::Arc;

use extsort_core::{AtEnd, Error, Result, Source};

use self::frame::{Cloud, LasFrame};
use self::head::Head;
use super::options::Options;
use super::{Found, Placement};

/// Where the points are, for a check of raw options.
pub fn placement(source: &mut Source<'_>) -> Result<Placement> {
    let head = Head::read(source)?;
    let start = head.header.offset_to_point_data.into();
    Ok(Placement { start, record_size: head.record_size(), records: head.points })
}

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    let Some((source, later)) = sources.split_first_mut() else {
        refuse!("LAS takes its layout from an input; give pushed records a record size instead")
    };
    let name = PathBuf::from(source.name());
    let first = Head::read(source)?;
    let trailer = AtEnd::default();
    first.narrow(source, Some(trailer.clone()))?;

    let mut all_points = Cloud::stated_by(&first);
    let mut warnings = Vec::new();
    for source in later {
        let head = Head::read(source)?;
        // Pieces of one file agree, and have the same waveforms.
        if source.name() != name {
            if let Some(difference) = head.conflict_with(&first) {
                let cause = format!("{difference} {}; inputs must agree", name.display());
                return Err(Error::invalid_input(source.name(), cause));
            }
            if head.extended_records() > 0 || !head.has_same_vlrs_as(&first)? {
                warnings.push(format!(
                    "{}: its variable-length records were left out; check that those of {}, such \
                     as the coordinate system, hold for its points too",
                    source.name().display(),
                    name.display()
                ));
            }
        }
        head.narrow(source, None)?;
        all_points.join(&Cloud::stated_by(&head));
    }

    let point = point::describe(&first);
    let mut options = options.clone();
    options.fields.extend(point.aliases);
    let resolved = options.resolve(&point.shape)?;
    let layout = resolved.layout(first.record_size())?;
    let mut found = resolved.found(layout);
    found.rows = Some(first.points);
    found.scales = point.scales;
    found.details = format!(
        "version {}, point format {}",
        first.header.version, first.header.point_data_record_format
    );
    let frame = LasFrame { name, head: Arc::new(first), all_points, trailer };
    Ok(found.map(|schema| schema.frame(frame)).warn(warnings))
}
