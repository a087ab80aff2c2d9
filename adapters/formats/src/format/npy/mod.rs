//! NumPy's .npy files, versions 1 to 3.

pub mod dtype;
mod fortran;
mod literal;

use std::path::PathBuf;

use extsort_core::{Error, Result, Source};

use self::literal::Literal;
use super::Found;
use super::magic::{self, NPY as MAGIC};
use super::options::Options;
use crate::field::Shape;
use crate::limits::MAX_HEADER_SIZE;

/// The data starts at a multiple of this.
const ALIGNMENT: usize = 64;

/// The room that NumPy leaves for the length of the first axis. With the same, the output equals
/// what `np.save` would write.
const COUNT_DIGITS: usize = 21;

/// Where a file's own header says that its records are.
pub struct Placement {
    pub start: u64,
    pub record_size: usize,
    pub records: u64,
}

/// Where the rows are, for a check of raw options.
pub fn placement(source: &mut Source<'_>) -> Result<Placement> {
    let header = Header::read(source)?;
    if header.is_transposed() {
        return Err(Error::invalid_input(source.name(), "it is in Fortran order"));
    }
    Ok(Placement { start: header.size, record_size: header.record.size(), records: header.rows })
}

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    let inputs = sources.len();
    let mut first: Option<(PathBuf, Header)> = None;
    for source in sources {
        let header = Header::read(source)?;
        header.narrow(source, inputs)?;
        match &first {
            Some((name, first))
                if (&first.record, &first.axes) != (&header.record, &header.axes) =>
            {
                let cause = format!(
                    "its dtype or the shape of its rows differs from that of {}; inputs must agree",
                    name.display()
                );
                return Err(Error::invalid_input(source.name(), cause));
            }
            Some(_) => {}
            None => first = Some((source.name().into(), header)),
        }
    }
    let Some((_, header)) = first else {
        refuse!("pushed records need a layout: give a record size, a dtype or the gensort format")
    };
    let resolved = options.resolve(&header.record)?;
    let layout = resolved.layout(header.record.size())?;
    let mut found = resolved.found(layout);
    found.rows = Some(header.rows);
    if header.is_transposed() {
        found.details = "in Fortran order".into();
    }
    Ok(found.map(|schema| schema.counted_header(move |rows| header.write(rows))))
}

struct Header {
    version: u8,
    /// The dtype as the input spells it.
    descr: String,
    rows: u64,
    /// The lengths of the axes after the first.
    axes: Vec<usize>,
    is_fortran: bool,
    /// Where the data starts.
    size: u64,
    record: Shape,
}

impl Header {
    /// Leaves the source where it is.
    fn read(source: &mut Source<'_>) -> Result<Self> {
        let name = source.name().to_owned();
        let invalid = |cause: &str| Error::invalid_input(&name, cause);
        let cut_off = || invalid("it is cut off within its npy header");
        let start = source.peek(0..12)?;
        let (version, size, prefix) = match start.strip_prefix(MAGIC) {
            Some(&[1, 0, a, b, ..]) => (1, u16::from_le_bytes([a, b]).into(), 10),
            Some(&[version @ (2 | 3), 0, a, b, c, d]) => {
                (version, u64::from(u32::from_le_bytes([a, b, c, d])), 12)
            }
            Some([] | [_] | [1..=3, 0, ..]) => return Err(cut_off()),
            Some([major, minor, ..]) => {
                return Err(invalid(&format!("it is npy version {major}.{minor}, not 1, 2 or 3")));
            }
            None => {
                magic::refuse_any(source, "inputs must have one format")?;
                return Err(invalid("it does not start as an .npy file does; check the format"));
            }
        };
        if size > MAX_HEADER_SIZE {
            let cause = format!("its header has {size} bytes, and the limit is {MAX_HEADER_SIZE}");
            return Err(invalid(&cause));
        }
        let bytes = source.peek(prefix..prefix + size)?;
        if (bytes.len() as u64) < size {
            return Err(cut_off());
        }
        let text = match version {
            3 => String::from_utf8(bytes).map_err(|_| invalid("its npy header is not UTF-8"))?,
            _ => bytes.into_iter().map(char::from).collect(),
        };
        Self::parse(version, prefix + size, &text).map_err(|cause| invalid(&cause))
    }

    fn parse(version: u8, size: u64, text: &str) -> Result<Self, String> {
        let parsed = literal::parse(text).map_err(|cause| format!("bad npy header: {cause}"))?;
        let entry = |name: &str| match &parsed {
            Literal::Dict(entries) if entries.len() == 3 => {
                entries.iter().find(|(key, ..)| matches!(key, Literal::Text(key) if key == name))
            }
            _ => None,
        };
        let (
            Some((_, descr, spelling)),
            Some((_, Literal::Bool(fortran), _)),
            Some((_, Literal::Tuple(shape), _)),
        ) = (entry("descr"), entry("fortran_order"), entry("shape"))
        else {
            return Err("bad npy header: it must hold descr, fortran_order and shape".into());
        };
        let (rows, axes) = match &shape[..] {
            [] => return Err("it holds a 0-dimensional array, which has no axis to sort".into()),
            [Literal::Integer(rows), axes @ ..] => (*rows, axes),
            _ => return Err("bad npy header: its shape is not a tuple of lengths".into()),
        };
        let record = dtype::record(descr, axes)?;
        let axes = axes.iter().filter_map(|axis| match axis {
            Literal::Integer(length) => Some(*length as usize),
            _ => None,
        });
        let descr = (*spelling).into();
        Ok(Self { version, descr, rows, axes: axes.collect(), is_fortran: *fortran, size, record })
    }

    /// Whether the values of a row lie apart in the file.
    fn is_transposed(&self) -> bool {
        self.is_fortran && self.rows > 0 && self.axes.iter().any(|&length| length > 1)
    }

    /// Narrows the source, which is one of `inputs`, to its rows.
    fn narrow(&self, source: &mut Source<'_>, inputs: usize) -> Result<()> {
        let row_size = self.record.size();
        source.skip(self.size)?;
        expect_rows(source, self.rows, row_size)?;
        if self.is_transposed() {
            let data =
                source.lazy_bytes(u64::MAX, "it is in Fortran order, and its columns take")?;
            source.replace_with(fortran::Rows::new(data, self.axes.clone(), row_size, inputs));
        }
        Ok(())
    }

    /// The header for this many rows, in C order. Its length is the same for any.
    fn write(&self, rows: u64) -> Vec<u8> {
        let descr = &self.descr;
        let axes: Vec<_> = self.axes.iter().map(|length| format!(" {length}")).collect();
        let axes = axes.join(",");
        let room = " ".repeat(COUNT_DIGITS - rows.to_string().len());
        let text = format!(
            "{{'descr': {descr}, 'fortran_order': False, 'shape': ({rows},{axes}), }}{room}"
        );
        let text = match self.version {
            3 => text.into_bytes(),
            _ => text.chars().map(|latin1| latin1 as u8).collect(),
        };
        // At least one blank and the newline follow the text.
        let size = |prefix: usize| (prefix + text.len() + 2).next_multiple_of(ALIGNMENT) - prefix;
        let mut header = MAGIC.to_vec();
        match u16::try_from(size(10)) {
            Ok(size) if self.version == 1 => {
                header.extend([1, 0].iter().chain(&size.to_le_bytes()))
            }
            _ => {
                header.extend([self.version.max(2), 0]);
                header.extend((size(12) as u32).to_le_bytes());
            }
        }
        let end = header.len() + size(header.len());
        header.extend(&text);
        header.resize(end - 1, b' ');
        header.push(b'\n');
        header
    }
}

/// Makes it an error if the rest of the source is not exactly this many rows.
fn expect_rows(source: &mut Source<'_>, rows: u64, record_size: usize) -> Result<()> {
    source.truncate_then(rows.saturating_mul(record_size as u64), move |rest| {
        if rest.peek(0..1)?.is_empty() {
            return Ok(());
        }
        let cause = format!(
            "more data follows the {rows} rows that its header states; save each array in a file \
             of its own"
        );
        Err(Error::invalid_input(rest.name(), cause))
    })
}
