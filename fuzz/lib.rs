//! The fuzz targets check what the seeded tests of extsort-formats check.

#[path = "../adapters/formats/tests/formats/model.rs"]
mod model;
#[path = "../adapters/formats/tests/formats/probes.rs"]
pub mod probes;
