//! The fuzz targets check what the seeded tests of extsort-formats check.

#[path = "../adapters/formats/tests/formats/engine.rs"]
mod engine;
#[path = "../adapters/formats/tests/formats/probes.rs"]
pub mod probes;
