//! Sorts by a comparator, in an order that no key expresses. Run it with `--features serde`.

use std::cmp::Ordering;

use extsort::Sorter;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Fraction {
    numerator: u32,
    denominator: u32,
}

impl Fraction {
    /// Exact, where a key of their quotients as floats would round.
    fn compare(&self, other: &Self) -> Ordering {
        let product = |a: u32, b: u32| u64::from(a) * u64::from(b);
        product(self.numerator, other.denominator).cmp(&product(other.numerator, self.denominator))
    }
}

fn main() -> extsort::Result<()> {
    let fractions = (1..=300).flat_map(|denominator| {
        (1..denominator).map(move |numerator| Fraction { numerator, denominator })
    });

    // Of equal fractions, the one in lowest terms comes first in the input, and so is kept.
    let largest = Sorter::new().values_by(Fraction::compare).reverse().unique().limit(3);
    for fraction in largest.sort_iter(fractions) {
        let Fraction { numerator, denominator } = fraction?;
        println!("{numerator}/{denominator}");
    }
    Ok(())
}
