//! The rule on imports within the pipeline, which docs/architecture.md explains.

use std::fs;
use std::path::{Path, PathBuf};

const STAGES: [&str; 3] = ["split", "merge", "sink"];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

/// Whether `code` has a path through `module`, or imports it by name.
fn names(code: &str, module: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let code: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n").replace("std::ops", "std");
    code.match_indices(module).any(|(at, _)| {
        let (before, after) = (&code[..at], &code[at + module.len()..]);
        let statement = before.rsplit(';').next().unwrap_or_default();
        let is_imported = statement.split_whitespace().any(|word| word == "use");
        let is_whole = !before.ends_with(is_name) && !after.starts_with(is_name);
        is_whole && (is_imported || after.starts_with("::"))
    })
}

#[test]
fn only_the_operations_join_the_stages() {
    let pipeline = Path::new(env!("CARGO_MANIFEST_DIR")).join("extsort/src/pipeline");
    let mut joined = Vec::new();
    for path in sources(&pipeline).into_iter().filter(|path| *path != pipeline.join("mod.rs")) {
        let code = fs::read_to_string(&path).unwrap();
        let is_in = |room: &str| path.starts_with(pipeline.join(room));
        for room in STAGES.into_iter().chain(["ops"]).filter(|room| !is_in(room)) {
            if names(&code, room) {
                assert!(is_in("ops"), "{} imports `{room}`", path.display());
                joined.push(room);
            }
        }
    }
    assert!(STAGES.iter().all(|stage| joined.contains(stage)), "the search finds no import");
}

#[test]
fn the_pipeline_is_imported_by_nothing_below_it() {
    let engine = Path::new(env!("CARGO_MANIFEST_DIR")).join("extsort/src");
    let is_below =
        |path: &PathBuf| !path.starts_with(engine.join("pipeline")) && !path.ends_with("lib.rs");
    let below: Vec<_> = sources(&engine).into_iter().filter(is_below).collect();
    assert!(below.iter().any(|path| path.starts_with(engine.join("plan"))));
    for path in below {
        assert!(!names(&fs::read_to_string(&path).unwrap(), "pipeline"), "{}", path.display());
    }
}
