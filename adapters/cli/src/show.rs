//! The command `show`.

use std::path::Path;

use extsort::Result;

use crate::args::ShowOptions;
use crate::input;
use crate::output::Output;

pub fn run(arguments: &ShowOptions) -> Result<()> {
    let format = arguments.settings.options()?.format;
    let text = extsort::show(&format, input::open_one(&arguments.input)?, arguments.records)?;
    Output::create(Path::new("-"))?.write_with(|out| out.write_all(text.as_bytes()))
}
