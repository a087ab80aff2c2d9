//! The jobs on sorted files, by typed-extsort and by grenad. Neither compresses, and both sync.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::Result;
use extsort::sorted_file::SortedFile;
use extsort_peers::mix;

use crate::digest::Digest;
use crate::with_grenad::{BLOCK_SIZE, Join};
use crate::{Job, Options, With, ours};

const FILES: u64 = 16;
/// The bytes in an average pair.
const PAIR_SIZE: u64 = 16 + 24;

type Take<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Result<()>;

/// Gives `take` the pairs of one file, in order. The keys of all files are distinct, and interleave at
/// random.
fn make_up(file: u64, count: u64, take: Take<'_>) -> Result<()> {
    (0..count).try_for_each(|number| {
        let random = mix(number * FILES + file);
        let key = u128::from(number * 64 + random % 64) << 64 | u128::from(random >> 8 << 8 | file);
        take(&key.to_be_bytes(), &[random as u8; 40][..8 + (random >> 32) as usize % 33])
    })
}

fn write(options: &Options, path: &Path, file: u64, count: u64) -> Result<()> {
    if let With::Grenad = options.with {
        let out = BufWriter::with_capacity(1 << 20, File::create(path)?);
        let mut writer = grenad::Writer::builder().block_size(BLOCK_SIZE).build(out);
        make_up(file, count, &mut |key, value| Ok(writer.insert(key, value)?))?;
        return Ok(writer.into_inner()?.into_inner()?.sync_all()?);
    }
    let mut writer = ours::sorter(options).create_sorted_file(path)?;
    make_up(file, count, &mut |key, value| Ok(writer.push(key, value)?))?;
    Ok(writer.commit().map(drop)?)
}

pub fn run(options: &Options, digest: &mut Digest) -> Result<()> {
    let is_grenad = matches!(options.with, With::Grenad);
    let dir = match options.job {
        Job::WriteFiles => options.temp_dir.clone(),
        _ => options.input.with_extension(if is_grenad { "grenad" } else { "sorted" }),
    };
    fs::create_dir_all(&dir)?;
    let paths: Vec<PathBuf> = (0..FILES).map(|file| dir.join(file.to_string())).collect();
    let count = fs::metadata(&options.input)?.len() / FILES / PAIR_SIZE;
    for (file, path) in (0..).zip(&paths) {
        if matches!(options.job, Job::WriteFiles) || !path.exists() {
            write(options, path, file, count)?;
        }
    }
    // Each takes the pairs of a cursor, whose types differ.
    macro_rules! read {
        ($cursor:expr, $next:ident) => {{
            let mut cursor = $cursor;
            while let Some((key, value)) = cursor.$next()? {
                digest.pair(key, value);
            }
        }};
    }
    let of_grenad = |path| anyhow::Ok(grenad::Reader::new(File::open(path)?)?.into_cursor()?);
    match (options.job, is_grenad) {
        (Job::MergeFiles, true) => {
            let mut merger = grenad::Merger::builder(Join);
            merger.extend(paths.iter().map(of_grenad).collect::<Result<Vec<_>>>()?);
            read!(merger.build().into_stream_merger_iter()?, next);
        }
        (Job::MergeFiles, false) => {
            let files = paths.iter().map(SortedFile::open).collect::<Result<Vec<_>, _>>()?;
            read!(ours::sorter(options).pairs().merge_sorted(files).cursor(), next);
        }
        (Job::ScanFiles, _) => {
            for path in &paths {
                match is_grenad {
                    true => read!(of_grenad(path)?, move_on_next),
                    false => read!(SortedFile::open(path)?.cursor(), next),
                }
            }
        }
        _ => {}
    }
    Ok(())
}
