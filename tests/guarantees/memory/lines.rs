//! The same for lines of any length.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::Arc;

use extsort::formats::{self, Encoder, FileFormat, Format, Pairs, Schema};
use extsort::{Input, Result};

use super::ALLOWANCE;
use super::case::{Baseline, Source};
use crate::support::{Data, MIB, Stage, backends, in_children, lines};

#[derive(Clone, Copy, Debug)]
struct Case {
    budget: u64,
    source: Source,
    /// The one file is given so many times.
    copies: u64,
    lines: u64,
    /// The bytes in most lines.
    width: usize,
    /// One line in so many is as long as the budget allows.
    giant_share: u64,
    keys: &'static [&'static str],
    /// Whether an encoder writes them, each twice.
    is_doubled: bool,
}

/// Lines with a key, which come out twice each.
#[derive(Clone)]
struct Doubled(FileFormat);

impl Format for Doubled {
    fn open(&self, sources: &mut [formats::Source<'_>]) -> Result<Schema> {
        Ok(self.0.open(sources)?.encoded_by(Arc::new(self.clone())))
    }
}

impl Encoder for Doubled {
    fn encode(&self, pairs: Pairs<'_>, out: &mut Vec<u8>) -> Result<()> {
        pairs.flat_map(|pair| [pair.value; 2]).for_each(|line| out.extend(line));
        Ok(())
    }

    fn growth(&self) -> usize {
        2
    }
}

impl Case {
    /// Lines that are in order only for a merge.
    fn write(&self, file: File) {
        let mut file = BufWriter::new(file);
        let padding = [b'.'; 1024];
        for number in 1..=self.lines {
            let key = if self.source == Source::Merge { number } else { Data::hash(number) };
            let is_giant = number % self.giant_share == 0;
            let width = if is_giant { self.budget as usize / 32 } else { self.width };
            let digits = &format!("{key:020}")[20 - width.min(8)..];
            file.write_all(digits.as_bytes()).unwrap();
            for start in (digits.len()..width).step_by(padding.len()) {
                file.write_all(&padding[..padding.len().min(width - start)]).unwrap();
            }
            file.write_all(b"\n").unwrap();
        }
    }

    /// Sorts, checks the result, and returns how far the RSS rose.
    fn measure(&self, backend: &'static str) -> u64 {
        let baseline = Baseline::now();
        let stage = Stage::new(backend);
        let path = stage.path("in");
        self.write(File::create(&path).unwrap());
        let format = lines::format().keys(self.keys.iter().copied());
        let sorter = stage.sorter().memory(self.budget).threads(8);
        let plain = sorter.format(format.clone());
        let sort = if self.is_doubled { sorter.format(Doubled(format)) } else { plain.clone() };
        let input = |_| match self.source {
            Source::Reader => Input::reader("in", File::open(&path).unwrap()),
            _ => Input::file(&path),
        };
        let inputs = (0..self.copies).map(input);
        let sorted =
            if self.source == Source::Merge { sort.merge(inputs) } else { sort.sort(inputs) };
        let report = sorted.write_file(stage.path("out")).unwrap();
        let rise = baseline.rise();

        stage.assert_served(&report);
        let output = plain.check([stage.path("out")]).unwrap();
        let copies = if self.is_doubled { 2 * self.copies } else { self.copies };
        assert!(output.is_sorted(), "{output:?}");
        assert_eq!(output.records, copies * self.lines);
        assert_eq!(output.checksum, u128::from(copies) * plain.check([path]).unwrap().checksum);
        rise
    }
}

#[test]
fn the_budget_holds() {
    let plain = Case {
        budget: 48 * MIB,
        source: Source::File,
        copies: 10,
        lines: 100_000,
        width: 100,
        giant_share: u64::MAX,
        keys: &[],
        is_doubled: false,
    };
    let merge = Case { source: Source::Merge, ..plain };
    let cases = [
        plain,
        Case { width: 0, lines: 300_000, source: Source::Reader, ..plain },
        Case { lines: 5000, giant_share: 1000, keys: &["0:bytes9999999:desc"], ..plain },
        Case { copies: 6, keys: &["1:bytes7"], is_doubled: true, ..plain },
        Case { copies: 40, lines: 2000, giant_share: 1000, ..merge },
        Case { budget: 4 * MIB, copies: 600, lines: 500, ..merge },
    ];
    let cases: Vec<_> = cases.into_iter().zip(backends().iter().cycle()).collect();
    let rises = in_children(&cases, |(case, backend)| case.measure(backend));
    for ((case, backend), rise) in cases.iter().zip(rises) {
        println!("memory: {} MiB on {backend}: {case:?}", rise / MIB);
        assert!(rise <= case.budget + ALLOWANCE);
    }
}
