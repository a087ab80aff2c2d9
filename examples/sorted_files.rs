//! Keeps an index in sorted files: one for each day, which are then merged and searched.

use extsort::Sorter;
use extsort::sorted_file::SortedFile;

const WORDS: [&str; 5] = ["sort", "merge", "run", "key", "disk"];

/// Adds up counts that are written as text.
fn total(_word: &[u8], counts: &[&[u8]]) -> Result<Vec<u8>, std::num::ParseIntError> {
    let counts = counts.iter().map(|count| String::from_utf8_lossy(count).parse::<u64>());
    Ok(counts.sum::<Result<u64, _>>()?.to_string().into())
}

fn main() -> std::io::Result<()> {
    let dir = tempfile::tempdir()?;
    let sort = Sorter::new().memory(16 << 20).pairs().combine_all(total);
    let mut days = Vec::new();
    for day in 1..=3 {
        let words = WORDS.iter().cycle().take(100_000 * day).map(|word| (word, "1"));
        days.push(sort.sort_iter(words).write_sorted_file(dir.path().join(format!("day-{day}")))?);
    }
    sort.merge_sorted(days).write_sorted_file(dir.path().join("all"))?;

    let mut found = SortedFile::open(dir.path().join("all"))?.range("k".."n");
    while let Some((word, count)) = found.next()? {
        println!("{} came {} times", word.escape_ascii(), count.escape_ascii());
    }
    Ok(())
}
