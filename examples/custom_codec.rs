//! Sorts values in an encoding of their own, without serde, and reads the result on several threads.

use extsort::codec::{Codec, Encoding};
use extsort::{Error, Result, Sorter};

struct Interval {
    chromosome: String,
    start: u32,
}

/// The start, and then the name.
struct Packed;

impl Codec<Interval> for Packed {
    fn encode(&self, interval: &Interval, out: &mut Encoding<'_>) -> Result<()> {
        out.extend_from_slice(&interval.start.to_le_bytes());
        out.extend_from_slice(interval.chromosome.as_bytes());
        Ok(())
    }

    fn decode(&self, bytes: &[u8]) -> Result<Interval> {
        let (start, name) =
            bytes.split_first_chunk().ok_or_else(|| Error::other("it is cut off"))?;
        let chromosome = String::from_utf8(name.into()).map_err(Error::other)?;
        Ok(Interval { chromosome, start: u32::from_le_bytes(*start) })
    }
}

fn main() -> Result<()> {
    let sort = Sorter::new()
        .memory(8 << 20)
        .values(|i: &Interval, key| key.add(&i.chromosome).add(&i.start));
    let mut intervals = sort.codec(Packed).start()?;
    for n in 0..300_000_u32 {
        intervals.push(Interval {
            chromosome: format!("chr{}", 1 + n % 3),
            start: n.wrapping_mul(7919),
        })?;
    }

    let starts = ["chr2", "chr3"].map(|name| Interval { chromosome: name.into(), start: 0 });
    let parts = intervals.finish()?.split_at(&starts)?;
    let threads: Vec<_> = parts
        .into_iter()
        .map(|part| std::thread::spawn(move || (part.known_len(), part.last())))
        .collect();
    for thread in threads {
        if let (Some(count), Some(last)) = thread.join().expect("it does not panic") {
            let Interval { chromosome, start } = last?;
            println!("{chromosome} has {count} intervals, up to {start}");
        }
    }
    Ok(())
}
