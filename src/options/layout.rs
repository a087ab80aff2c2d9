//! The options that say which files are read, what their records are, and their key.

use super::{Definition, Group, Options, Setter};
use crate::formats::FormatKind;

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "key",
        short: Some('k'),
        group: Group::Layout,
        value_name: "KEY",
        help: "What to order by; repeat it to break ties [default: the whole record].\n\
               In a table: a column's NAME or #NUMBER from 0, or a path such as user.id, and then \
               in this order a type (:text, :num, :date, :date=FORMAT or :version), :desc, and \
               :nulls-first or :nulls-last.\n\
               In lines: GNU sort's F[.C][OPTS][,F[.C][OPTS]], such as 2,2n.\n\
               In records of one size: NAME or OFFSET:TYPE from 0, and then any of :desc, \
               :nulls-first. TYPE is bytesN, numN (a number as text), decN (an integer as text), \
               packedN or zonedN (COBOL's decimals), u8 to u128, i8 to i128, f16 to f64, time64 or \
               morton64 (little-endian, or big-endian as in u32be), or bits such as bits0-2",
        setter: Setter::Texts(|o, spec| Options { format: o.format.key(spec), ..o }),
    },
    Definition {
        name: "files_from",
        short: None,
        group: Group::Inputs,
        value_name: "FILE",
        help: "A file with the names of more inputs, one on each line; - is standard input",
        setter: Setter::File(|mut o, path| {
            o.list_of_inputs = Some(path.into());
            o.files_read.push(path.into());
            Ok(o)
        }),
    },
    Definition {
        name: "format",
        short: None,
        group: Group::Layout,
        value_name: "FORMAT",
        help: "The format of the inputs [default: as their first bytes or their names say; other \
               text is lines]",
        setter: Setter::Choice(
            || FormatKind::ALL.iter().map(|kind| kind.name()).collect(),
            |o, name| Ok(Options { format: o.format.kind(name.parse()?), ..o }),
        ),
    },
    Definition {
        name: "record_size",
        short: None,
        group: Group::Layout,
        value_name: "N",
        help: "The bytes in one record; the records are then raw",
        setter: Setter::Count(|o, bytes| Options { format: o.format.record_size(bytes), ..o }),
    },
    Definition {
        name: "header",
        short: None,
        group: Group::Layout,
        value_name: "N",
        help: "The size of each input's header, in lines for text and otherwise in bytes. The first \
               header is copied to the output. In CSV its last line names the columns; give 0 if none does",
        setter: Setter::Count(|o, size| Options { format: o.format.header(size as u64), ..o }),
    },
    Definition {
        name: "trailer",
        short: None,
        group: Group::Layout,
        value_name: "N",
        help: "The size of each input's trailer, in lines for text and otherwise in bytes. The first \
               trailer ends the output",
        setter: Setter::Count(|o, size| Options { format: o.format.trailer(size as u64), ..o }),
    },
    Definition {
        name: "metadata",
        short: None,
        group: Group::Layout,
        value_name: "WHICH",
        help: "With same, inputs whose headers, trailers, coordinate systems or other metadata differ \
               are refused; first keeps those of the first input and drops the others [default: same]",
        setter: Setter::Choice(
            || vec!["same", "first"],
            |o, which| Ok(Options { format: o.format.metadata(which.parse()?), ..o }),
        ),
    },
    Definition {
        name: "chars",
        short: None,
        group: Group::Layout,
        value_name: "",
        help: "With --format lines, the offsets and sizes of fields count UTF-8 characters",
        setter: Setter::Flag(|o| Options { format: o.format.chars(), ..o }),
    },
    Definition {
        name: "layout",
        short: None,
        group: Group::Layout,
        value_name: "FILE",
        help: "A TOML or JSON file that names the fields",
        setter: Setter::File(|mut o, path| {
            o.format = o.format.layout_file(path)?;
            o.files_read.push(path.into());
            Ok(o)
        }),
    },
    Definition {
        name: "dtype",
        short: None,
        group: Group::PythonLayout,
        value_name: "DESCR",
        help: "The NumPy dtype of raw records",
        setter: Setter::Text(|o, descr| Options { format: o.format.dtype(descr), ..o }),
    },
];
