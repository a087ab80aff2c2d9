//! Builds small FITS files, and reads their cards.

use super::{BLOCK, ROWS_START};

const CARD: usize = 80;

/// A file whose table has one column, `v`. It has rows from [`ROWS_START`] on.
#[derive(Clone, Default)]
pub struct Fits {
    primary_cards: Vec<String>,
    cards: Vec<String>,
    form: String,
    rows: Vec<Vec<u8>>,
    heap: Vec<u8>,
}

pub fn table(form: &str, rows: &[impl AsRef<[u8]>]) -> Fits {
    let rows = rows.iter().map(|row| row.as_ref().to_vec()).collect();
    Fits { form: form.into(), rows, ..Fits::default() }
}

pub fn integers(numbers: &[i32]) -> Fits {
    table("J", &numbers.iter().map(|number| number.to_be_bytes()).collect::<Vec<_>>())
}

pub fn card(keyword: &str, value: impl ToString) -> String {
    format!("{keyword:8}= {:>20}", value.to_string())
}

/// A header and its data, both padded.
fn unit(cards: &[String], data: &[u8]) -> Vec<u8> {
    let cards: String = cards.iter().map(|card| format!("{card:CARD$}")).collect();
    let mut bytes = format!("{:BLOCK$}", cards + "END").into_bytes();
    bytes.extend(data);
    bytes.resize(bytes.len().next_multiple_of(BLOCK), 0);
    bytes
}

/// An extension with an image of these bytes.
pub fn image(data: &[u8], more: String) -> Vec<u8> {
    let name = card("XTENSION", "'IMAGE'");
    unit(&[name, card("BITPIX", 8), card("NAXIS", 1), card("NAXIS1", data.len()), more], data)
}

impl Fits {
    pub fn with(self, keyword: &str, value: impl ToString) -> Self {
        self.with_line(&card(keyword, value))
    }

    pub fn with_line(mut self, line: &str) -> Self {
        self.cards.push(line.into());
        self
    }

    pub fn with_primary(mut self, keyword: &str, value: impl ToString) -> Self {
        self.primary_cards.push(card(keyword, value));
        self
    }

    pub fn with_heap(self, heap: &[u8]) -> Self {
        Self { heap: heap.into(), ..self }
    }

    pub fn with_datasum(self) -> Self {
        let datasum = sum(&self.bytes()[ROWS_START..]);
        self.with("DATASUM", format!("'{datasum}'"))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let primary = [card("SIMPLE", 'T'), card("BITPIX", 8), card("NAXIS", 0)];
        let table = [
            card("XTENSION", "'BINTABLE'"),
            card("BITPIX", 8),
            card("NAXIS", 2),
            card("NAXIS1", self.rows[0].len()),
            card("NAXIS2", self.rows.len()),
            card("PCOUNT", self.heap.len()),
            card("GCOUNT", 1),
            card("TFIELDS", 1),
            card("TTYPE1", "'v'"),
            card("TFORM1", format!("'{}'", self.form)),
        ];
        let data = [self.rows.concat(), self.heap.clone()].concat();
        let primary = unit(&[&primary[..], &self.primary_cards].concat(), &[]);
        [primary, unit(&[&table[..], &self.cards].concat(), &data)].concat()
    }
}

/// The ones' complement sum of whole words, which is 0 for a unit with a valid `CHECKSUM`.
pub fn sum(bytes: &[u8]) -> u64 {
    let words = bytes.as_chunks().0.iter().map(|&word| u64::from(u32::from_be_bytes(word)));
    words.sum::<u64>() % u64::from(u32::MAX)
}

/// The value of a card of the table, without quotes.
pub fn value<'a>(file: &'a [u8], keyword: &str) -> Option<&'a str> {
    let mut cards = file[BLOCK..ROWS_START].chunks(CARD).map(|card| str::from_utf8(card).unwrap());
    let card = cards.find(|card| card[..8].trim_end() == keyword)?;
    Some(card[10..].trim_matches([' ', '\'']))
}
