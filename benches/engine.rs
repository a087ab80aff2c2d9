//! Whole sorts, interleaved, as Markdown tables: the ways into the engine, and its threads.

mod common;

use std::sync::Arc;

use bytemuck::{Pod, Zeroable, cast_slice};
use common::{Cost, measure, median};
use extsort::backend::Memory;
use extsort::formats::{Field, FieldLayout};
use extsort::gensort::Record;
use extsort::{FixedKey, Report, Result, Sorter};

const ROUNDS: usize = 5;

#[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
#[repr(C)]
struct Event {
    #[key]
    source: u32,
    #[key]
    kind: u16,
    flags: u16,
    #[key(desc)]
    time: i64,
    payload: [u64; 2],
}

type Contender<'a> = Box<dyn Fn() -> Result<Report> + 'a>;

/// Runs the contenders in turn, and returns each one's rounds but the first.
fn interleave(contenders: &[Contender<'_>]) -> Result<Vec<Vec<(Cost, Report)>>> {
    let mut results = vec![Vec::new(); contenders.len()];
    for round in 0..=ROUNDS {
        for turn in (0..contenders.len()).map(|i| (i + round) % contenders.len()) {
            let (cost, report) = measure(&contenders[turn]);
            results[turn].extend((round > 0).then_some((cost, report?)));
        }
    }
    Ok(results)
}

/// File to file with the type, with the same key as run-time `fields`, and pushed and iterated.
fn ways<T: FixedKey>(name: &str, records: &[T], fields: &[(usize, &str, bool)]) -> Result<()> {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).map_err(extsort::Error::other)?;
    let (input, output) = (dir.path().join("input"), dir.path().join("output"));
    std::fs::write(&input, cast_slice(records)).map_err(extsort::Error::other)?;
    let sorter = Sorter::new().memory(size_of_val(records) as u64 / 10).temp_dir(&dir);
    let field = |&(offset, name, descending): &(usize, &str, bool)| {
        let field = Field::new(offset, name.parse()?);
        Ok(if descending { field.descending() } else { field })
    };
    let key: Vec<_> = fields.iter().map(field).collect::<Result<_>>()?;
    let run_time = sorter.layout(FieldLayout::new(size_of::<T>(), key)?);
    let push_and_iterate = || {
        let mut pusher = sorter.records::<T>().start()?;
        records.iter().try_for_each(|record| pusher.push(record))?;
        let mut sorted = pusher.finish()?.into_iter();
        sorted.try_for_each(|record| record.map(|record| _ = std::hint::black_box(record)))?;
        sorted.finish()
    };
    let results = interleave(&[
        Box::new(|| sorter.sort_file::<T>(&input, &output)),
        Box::new(|| run_time.sort_file(&input, &output)),
        Box::new(push_and_iterate),
    ])?;
    let ratio = |way: usize, of: fn(Cost) -> f64| {
        median(results[way].iter().zip(&results[0]).map(|(this, typed)| of(this.0) / of(typed.0)))
    };
    let cell =
        |way| format!("{:.2}x wall, {:.2}x CPU", ratio(way, |c| c.wall), ratio(way, |c| c.cpu));
    let typed = median(results[0].iter().map(|(cost, _)| cost.wall));
    println!("| {name} | {typed:.2} s | {} | {} |", cell(1), cell(2));
    Ok(())
}

/// The phases on the in-memory backend, and the share of the work that the engine counts as serial.
fn threads<T: FixedKey>(name: &str, records: &[T], memory: u64) -> Result<()> {
    const THREADS: [usize; 3] = [2, 8, 64];
    let backend = Memory::new();
    backend.insert("input", cast_slice::<T, u8>(records));
    let contenders = THREADS.map(|threads| {
        let sorter =
            Sorter::new().memory(memory).threads(threads).backend(Arc::new(backend.clone()));
        Box::new(move || sorter.sort_file::<T>("input", "output")) as Contender<'_>
    });
    for (threads, rounds) in THREADS.into_iter().zip(interleave(&contenders)?) {
        let of =
            |value: &dyn Fn(&Cost, &Report) -> f64| median(rounds.iter().map(|(c, r)| value(c, r)));
        let split = of(&|_, report| report.split_time.as_secs_f64());
        let output = of(&|_, report| report.output_time.as_secs_f64());
        let serial = of(&|cost, report| 100.0 * report.serial_time.as_secs_f64() / cost.cpu);
        println!(
            "| {name} | {threads} | {split:.2} | {output:.2} | {:.2} | {serial:.1}% |",
            of(&|c, _| c.cpu)
        );
    }
    Ok(())
}

/// Prints the median time of a `sort` that is very short.
fn small(name: &str, sort: impl Fn() -> Result<()>) -> Result<()> {
    const ROUNDS: usize = 2001;
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let start = std::time::Instant::now();
        sort()?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("| {name} | {} |", times[ROUNDS / 2].as_micros());
    Ok(())
}

fn main() -> Result<()> {
    let wants =
        |table: &str| std::env::args().skip(1).all(|arg| arg == table || arg.starts_with('-'));
    if wants("small") {
        println!("| Sort of 100 records, pushed and iterated | Microseconds |\n|---|--:|");
        let (numbers, sorter) = (common::numbers(100), Sorter::new());
        small("u64", || {
            sorter.records::<u64>().sort_iter(&numbers).into_iter().try_for_each(|n| n.map(drop))
        })?;
        small("Pairs", || {
            let pairs = numbers.iter().map(|n| (n.to_be_bytes(), [0; 20]));
            let mut sorted = sorter.pairs().sort_iter(pairs).cursor();
            while sorted.next()?.is_some() {}
            Ok(())
        })?;
    }
    if !wants("ways") && !wants("threads") {
        return Ok(());
    }
    let (records, numbers) =
        (common::gensort_records(10_000_000, false), common::numbers(50_000_000));
    if wants("ways") {
        let event = |&n: &u64| Event {
            source: (n % 1000) as u32,
            kind: ((n >> 10) % 50) as u16,
            flags: 0,
            time: (n >> 16) as i64,
            payload: [n; 2],
        };
        let events: Vec<_> = numbers[..15_000_000].iter().map(event).collect();
        println!(
            "| Records | Typed, file to file | Run-time layout | Push and iterate |\n|---|---|---|---|"
        );
        ways::<Record>("5M gensort", &records[..5_000_000], &[(0, "bytes10", false)])?;
        ways(
            "15M of 32 bytes, three fields",
            &events,
            &[(0, "u32", false), (4, "u16", false), (8, "i64", true)],
        )?;
        ways("50M u64", &numbers, &[(0, "u64", false)])?;
    }
    if wants("threads") {
        println!(
            "\n| Sort | Threads | Split, s | Output, s | CPU, s | Serial |\n|---|---|---|---|---|---|"
        );
        threads("10M gensort in 400 MB", &records, 400_000_000)?;
        threads("10M gensort in memory", &records, 4_000_000_000)?;
        threads("50M u64 in 160 MB", &numbers, 160_000_000)?;
    }
    Ok(())
}
