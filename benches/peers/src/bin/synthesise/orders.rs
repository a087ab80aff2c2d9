//! The orders of a shop. Each function stops once it has written `size` bytes.

use std::io::{self, Write};

use extsort_peers::random::Random;

use crate::Output;
use crate::varying::Vocabulary;

/// Each with whether it is a string in JSON.
const COLUMNS: [(&str, bool); 10] = [
    ("id", false),
    ("customer", true),
    ("city", true),
    ("date", true),
    ("status", true),
    ("quantity", false),
    ("price", false),
    ("discount", false),
    ("shipping", true),
    ("comment", true),
];

/// The cells of order after order. The last has six words, and once in 1,000 a line break.
fn orders(random: &mut Random) -> impl Iterator<Item = [String; COLUMNS.len()]> {
    let (cities, words) = (Vocabulary::new(random, 5_000), Vocabulary::new(random, 20_000));
    let text = |word: &[u8]| String::from_utf8_lossy(word).into_owned();
    (1_u64..).map(move |id| {
        let comment: Vec<_> = (0..6).map(|_| text(words.draw(random))).collect();
        let city = text(cities.draw(random)) + "ton";
        let mut below = |bound| random.below(bound);
        [
            id.to_string(),
            format!("Customer#{:09}", below(500_000)),
            city,
            format!("{}-{:02}-{:02}", 2015 + below(10), 1 + below(12), 1 + below(28)),
            ["open", "paid", "shipped", "returned"][below(4) as usize].into(),
            (1 + below(50)).to_string(),
            format!("{}.{:02}", below(100_000), below(100)),
            format!("0.{:02}", below(11)),
            ["air", "rail", "ship", "truck", "mail"][below(5) as usize].into(),
            comment.join(if below(1000) == 0 { ",\n" } else { ", " }),
        ]
    })
}

fn write(mut lines: impl Iterator<Item = String>, size: u64, out: &mut Output) -> io::Result<()> {
    let mut written = 0;
    while let Some(line) = lines.next().filter(|_| written < size) {
        writeln!(out, "{line}")?;
        written += line.len() as u64 + 1;
    }
    Ok(())
}

pub fn csv(random: &mut Random, size: u64, out: &mut Output) -> io::Result<()> {
    let header = COLUMNS.map(|(name, _)| name).join(",");
    let rows =
        orders(random).map(|[cells @ .., comment]| format!("{},\"{comment}\"", cells.join(",")));
    write([header].into_iter().chain(rows), size, out)
}

pub fn jsonl(random: &mut Random, size: u64, out: &mut Output) -> io::Result<()> {
    let member = |((name, is_string), cell): ((&str, bool), String)| match is_string {
        true => format!("{name:?}:{cell:?}"),
        false => format!("{name:?}:{cell}"),
    };
    let object = |cells| {
        let members: Vec<_> = COLUMNS.into_iter().zip(cells).map(member).collect();
        format!("{{{}}}", members.join(","))
    };
    write(orders(random).map(object), size, out)
}
