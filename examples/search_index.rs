//! Builds a search index from byte pairs: for each word, the documents that have it.

use extsort::Sorter;

const WORDS: [&str; 7] = ["sort", "merge", "run", "external", "key", "disk", "so"];

fn main() -> extsort::Result<()> {
    let sorter = Sorter::new().memory(8 << 20);
    let mut index = sorter.pairs().combine(|_word, list, more| list.extend(more)).start()?;
    for document in 0..200_000_u32 {
        // The nth word is in every nth document.
        for (_, word) in (1..).zip(WORDS).filter(|(n, _)| document % n == 0) {
            index.push(word, document.to_le_bytes())?;
        }
    }

    // The sort is stable, so each list is in the order of the documents.
    let mut sorted = index.finish()?.cursor();
    while let Some((word, list)) = sorted.next()? {
        println!("{} is in {} documents", word.escape_ascii(), list.len() / size_of::<u32>());
    }
    println!("{}", sorted.finish()?);
    Ok(())
}
