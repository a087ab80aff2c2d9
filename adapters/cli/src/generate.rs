//! The command `gen`.

use extsort::gensort::{Generator, Record};
use extsort::{Error, Result};

use crate::args::GenOptions;
use crate::output::{self, Output};
use crate::progress::Bar;
use crate::stdout;

pub fn run(options: &GenOptions) -> Result<()> {
    let &GenOptions { records, ref output, ascii, skewed, begin, no_space_check, quiet } = options;
    let generator = Generator::new().ascii(ascii).skewed(skewed).begin(begin);
    let size = records.checked_mul(size_of::<Record>() as u64).ok_or_else(|| {
        Error::invalid_option(format!("{records} records are more than a file can hold"))
    })?;
    if !no_space_check {
        output::check_space(output, size)?;
    }
    let bar = Bar::new(quiet || stdout::is_terminal(output));
    Output::create(output)?.write_with(|writer| {
        generator.write_to(records, bar.wrap_writer("gen", size, writer)).map(drop)
    })
}
