//! A random sort of lines, with the result that it must give.

use std::cmp::Ordering;
use std::panic::catch_unwind;

use extsort::backend::Memory;
use extsort::formats::{FileFormat, FormatKind, Keep, Metadata};
use extsort::records::Bytes;
use extsort::strategy::{Direct, KeyIndex, LoserTree, PriorityQueue};
use extsort::{Compress, Report, Sort};

use crate::support::{Rng, sorter, tuning};

const BUDGET: usize = 4 << 20;
/// The longest line that the budget must take.
const LONGEST: usize = BUDGET / 32;

/// What the lines are like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Text {
    AnyBytes,
    /// Of few different bytes, zero among them, so that many are empty, equal, or the start of others.
    Prefixes,
    SharedStart,
    /// Short, but for a few that are as long as they may be.
    Giants,
    /// A number of four characters, perhaps blank or cut off, and then UTF-8.
    Columns,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Line,
    /// `2:bytes3:desc`, and then a field that is wider than most lines.
    Bytes,
    /// `5:bytes2` in characters, and then `0:num4:nulls-last`.
    CharsAndNumber,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Path {
    /// The lines are few.
    InMemory,
    /// Several chunks, which all stay in memory.
    Held,
    Spilled,
    SeveralPasses,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub seed: u64,
    pub path: Path,
    pub text: Text,
    pub key: Key,
    /// One line in so many ends in CR LF.
    pub crlf_share: usize,
    pub header: usize,
    pub trailer: usize,
    pub reverse: bool,
    pub keep: Option<Keep>,
    pub limit: Option<usize>,
}

/// Checks `property` on this many cases, which take the paths in turn.
pub fn for_all(cases: u64, property: fn(Case)) {
    let thread = std::thread::current();
    let name = thread.name().unwrap_or_default();
    let mut seeds = Rng(name.bytes().fold(0, |seed, byte| Rng(seed ^ u64::from(byte)).next()));
    // QUICKCHECK_TESTS asks for a longer search.
    let cases = std::env::var("QUICKCHECK_TESTS").map_or(cases, |n| n.parse().unwrap());
    let paths = [Path::InMemory, Path::Held, Path::InMemory, Path::Spilled, Path::SeveralPasses];
    for path in paths.into_iter().cycle().take(cases as usize) {
        let case = Case::new(seeds.next(), path);
        assert!(catch_unwind(|| property(case)).is_ok(), "{case:?}");
    }
}

impl Case {
    fn new(seed: u64, path: Path) -> Self {
        let mut rng = Rng(!seed);
        let text = rng.pick([
            Text::AnyBytes,
            Text::Prefixes,
            Text::SharedStart,
            Text::Giants,
            Text::Columns,
        ]);
        let fields = if text == Text::Columns { Key::CharsAndNumber } else { Key::Bytes };
        Self {
            seed,
            path,
            text,
            key: rng.pick([Key::Line, fields]),
            crlf_share: rng.pick([usize::MAX, usize::MAX, 1, 3]),
            header: rng.pick([0, 0, 1, 3]),
            trailer: rng.pick([0, 0, 0, 2]),
            reverse: rng.below(3) == 0,
            keep: rng.pick([None, None, Some(Keep::First), Some(Keep::Last)]),
            limit: rng.pick([None, None, None, None, None, Some(0), Some(7), Some(3000)]),
        }
    }

    /// A generator for the property's own choices.
    pub fn rng(&self) -> Rng {
        Rng(self.seed.rotate_left(32))
    }

    /// The records, each with its end.
    pub fn lines(&self) -> Vec<Vec<u8>> {
        /// About what the engine adds to a line in memory.
        const OVERHEAD: usize = 40;
        let mut rng = Rng(self.seed);
        let size = match self.path {
            Path::InMemory => rng.pick([0, 100, 1000, 20_000]),
            _ => 1 << 20,
        };
        let mut lines = Vec::new();
        let mut taken = 0;
        while taken < size {
            let mut line = self.line(&mut rng);
            if rng.below(self.crlf_share) == 0 {
                line.push(b'\r');
            }
            line.push(b'\n');
            taken += line.len() + OVERHEAD;
            lines.push(line);
        }
        lines
    }

    fn line(&self, rng: &mut Rng) -> Vec<u8> {
        let few = |rng: &mut Rng| -> Vec<u8> {
            (0..rng.below(19)).map(|_| rng.pick([0, 0, 0, 0, 0, 0, b'\t', 0xFF])).collect()
        };
        match self.text {
            Text::AnyBytes => {
                let size = rng.below(120);
                rng.bytes(size).into_iter().filter(|&byte| byte != b'\n').collect()
            }
            Text::Giants if rng.below(3000) == 0 => {
                let mut line = vec![rng.pick([0, b'g']); LONGEST - rng.pick([0, 1, 5000])];
                *line.last_mut().unwrap() = rng.pick([0, b'a']);
                line
            }
            Text::Prefixes | Text::Giants => few(rng),
            Text::SharedStart => {
                [vec![b'/'; rng.pick([200, 200, 200, 203, 203, 5000])], few(rng)].concat()
            }
            Text::Columns => {
                let number = format!("{:<4}", rng.below(300) as i32 - 150);
                let word: String = (0..rng.below(5)).map(|_| rng.pick(['a', 'ë', '語'])).collect();
                let line = format!("{} {word}", rng.pick([&*number, &*number, "    "]));
                line.trim_end().into()
            }
        }
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        fn part(line: &[u8], start: usize, end: usize) -> &[u8] {
            &line[start.min(line.len())..end.min(line.len())]
        }
        let directed = |order: Ordering| if self.reverse { order.reverse() } else { order };
        let [a, b] =
            [a, b].map(|line| line.strip_suffix(b"\r\n").unwrap_or(&line[..line.len() - 1]));
        match self.key {
            Key::Line => directed(a.cmp(b)),
            Key::Bytes => directed(
                part(b, 2, 5).cmp(part(a, 2, 5)).then(part(a, 0, 6000).cmp(part(b, 0, 6000))),
            ),
            Key::CharsAndNumber => {
                let text = |line| str::from_utf8(line).unwrap();
                let word = |line| text(line).chars().skip(5).take(2);
                let [x, y] = [a, b].map(|line| text(part(line, 0, 4)).trim().parse::<i32>().ok());
                let nulls_last = x.is_none().cmp(&y.is_none());
                directed(word(a).cmp(word(b))).then(nulls_last).then(directed(x.cmp(&y)))
            }
        }
    }

    /// The stable sort of `lines`, with none left out.
    pub fn sorted(&self, lines: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let mut lines = lines.to_vec();
        lines.sort_by(|a, b| self.compare(a, b));
        lines
    }

    /// What the model makes of `lines`.
    pub fn model(&self, lines: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let sorted = self.sorted(lines);
        let groups = sorted.chunk_by(|a, b| self.keep.is_some() && self.compare(a, b).is_eq());
        let kept = |group: &[Vec<u8>]| match self.keep {
            Some(Keep::Last) => group[group.len() - 1].clone(),
            _ => group[0].clone(),
        };
        groups.map(kept).take(self.limit.unwrap_or(usize::MAX)).collect()
    }

    /// Input `number`: `lines`, between a header and a trailer that no other input has.
    pub fn file(&self, number: usize, lines: &[Vec<u8>]) -> Vec<u8> {
        let header = format!("head {number}\n").repeat(self.header);
        let trailer = format!("tail {number}\n").repeat(self.trailer);
        [header.as_bytes(), &lines.concat(), trailer.as_bytes()].concat()
    }

    pub fn disk(&self) -> Memory {
        Memory::new().alignment(self.rng().pick([1, 512, 4096]))
    }

    pub fn sort(&self, disk: &Memory) -> Sort<Bytes> {
        let mut rng = Rng(self.seed.rotate_left(16));
        let tuning = tuning(|tuning| {
            let spills = matches!(self.path, Path::Spilled | Path::SeveralPasses);
            // The plan raises this to the longest line.
            tuning.chunk_size = spills.then_some(1);
            tuning.fan_in = (self.path == Path::SeveralPasses).then_some(2);
            tuning.read_size = rng.pick([None, Some(4097), Some(20_000)]);
        });
        // Only a larger budget holds all the chunks.
        let memory = if self.path == Path::Held { 2 * BUDGET } else { BUDGET };
        let sorter = sorter(disk).memory(memory as u64).threads(rng.pick([1, 2, 3])).tuning(tuning);
        let sorter = sorter.compress(rng.pick([Compress::Auto, Compress::None]));
        let sorter = match rng.below(4) {
            0 => sorter.run_strategy(Direct).merger(PriorityQueue),
            1 => sorter.run_strategy(KeyIndex).merger(LoserTree),
            _ => sorter,
        };
        let format = FileFormat::new().kind(FormatKind::Lines).metadata(Metadata::First);
        let format = format.header(self.header as u64).trailer(self.trailer as u64);
        let format = match self.key {
            Key::Line => format,
            Key::Bytes => format.keys(["2:bytes3:desc", "0:bytes6000"]),
            Key::CharsAndNumber => format.chars().keys(["5:bytes2", "0:num4:nulls-last"]),
        };
        let sort = match self.keep {
            None => sorter.format(format),
            Some(Keep::First) if rng.below(2) == 0 => sorter.format(format).unique(),
            Some(keep) => sorter.format(format.keep(keep)),
        };
        let sort = if self.reverse { sort.reverse() } else { sort };
        self.limit.into_iter().fold(sort, |sort, limit| sort.limit(limit as u64))
    }

    /// The report must show that the intended path ran.
    #[track_caller]
    pub fn assert_path(&self, report: &Report) {
        let is_right = match self.path {
            Path::InMemory | Path::Held => report.scratch_bytes == 0,
            _ if self.limit.is_some() => true,
            Path::Spilled => report.runs > 2 && report.scratch_bytes > 0,
            Path::SeveralPasses => report.passes > 1,
        };
        assert!(is_right, "{report}");
    }
}
