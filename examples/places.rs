//! Sorts a struct of strings and lists in the order of its `Ord`: as it is, and faster by a derived key.
//! Run it with `--features serde`.

use extsort::{KeyPart, Sorter};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, KeyPart, Serialize, Deserialize)]
struct Place {
    country: String,
    kind: Kind,
    path: Vec<u32>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, KeyPart, Serialize, Deserialize)]
enum Kind {
    Town { name: String },
    Peak(u16),
}

fn places() -> impl Iterator<Item = Place> {
    (0..50_000_u32).rev().map(|n| Place {
        country: ["Peru", "Chile", "Nepal"][n as usize % 3].into(),
        kind: if n % 2 == 0 {
            Kind::Town { name: format!("town {}", n % 100) }
        } else {
            Kind::Peak(n as u16)
        },
        path: vec![n; n as usize % 4],
    })
}

fn main() -> extsort::Result<()> {
    let sorter = Sorter::new().memory(4 << 20);
    let by_ord = sorter.ord::<Place>().sort_iter(places());
    let by_key = sorter.values(|place: &Place, key| key.add(place)).sort_iter(places());
    for (number, (a, b)) in by_ord.into_iter().zip(by_key).enumerate() {
        let (a, b) = (a?, b?);
        assert_eq!(a, b);
        if number == 0 {
            println!("the first is {a:?}");
        }
    }
    println!("both orders agree");
    Ok(())
}
