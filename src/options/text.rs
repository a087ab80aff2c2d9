//! The options of lines and tables. Those that GNU sort has too have its names.

use super::{Definition, Group, Options, Setter};

/// An option without a value, which calls the method of its name on the format.
macro_rules! flag {
    ($group:ident, $short:literal, $name:ident, $help:literal) => {
        Definition {
            name: stringify!($name),
            short: Some($short),
            group: Group::$group,
            value_name: "",
            help: $help,
            setter: Setter::Flag(|o| Options { format: o.format.$name(), ..o }),
        }
    };
}

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "field_separator",
        short: Some('t'),
        group: Group::Text,
        value_name: "SEP",
        help: "The byte between fields or cells [default: blanks, or what the first rows of CSV show]",
        setter: Setter::Text(|o, byte| Options { format: o.format.field_separator(byte), ..o }),
    },
    Definition {
        name: "comment",
        short: None,
        group: Group::Text,
        value_name: "PREFIX",
        help: "Lines that start with this come first, in their order",
        setter: Setter::Text(|o, prefix| Options { format: o.format.comment(prefix), ..o }),
    },
    Definition {
        name: "null",
        short: None,
        group: Group::Text,
        value_name: "TEXT",
        help: "One more spelling of a missing cell; repeat it for more",
        setter: Setter::Texts(|o, text| Options { format: o.format.null(text), ..o }),
    },
    Definition {
        name: "decimal_mark",
        short: None,
        group: Group::Text,
        value_name: "MARK",
        help: "The decimal mark of a table, where numbers such as 1,234 could have either",
        setter: Setter::Choice(
            || vec![".", ","],
            |o, mark| match mark.parse() {
                Ok(mark) => Ok(Options { format: o.format.decimal_mark(mark), ..o }),
                Err(_) => Err(crate::Error::invalid_option(format!("{mark:?} is not . or ,"))),
            },
        ),
    },
    flag!(Text, 'z', zero_terminated, "Lines end in NUL"),
    flag!(Orderings, 'n', numeric_sort, "Compare as numbers"),
    flag!(Orderings, 'g', general_numeric_sort, "Compare as numbers that may have exponents"),
    flag!(Orderings, 'h', human_numeric_sort, "Compare as sizes, such as 2K and 1G"),
    flag!(Orderings, 'V', version_sort, "Compare as versions, so that 1.9 is before 1.10"),
    flag!(Orderings, 'M', month_sort, "Compare as the names of months"),
    flag!(Orderings, 'f', ignore_case, "Ignore case"),
    flag!(Orderings, 'd', dictionary_order, "Compare only blanks, letters and digits"),
    flag!(Orderings, 'i', ignore_nonprinting, "Compare only printable ASCII"),
    flag!(Orderings, 'b', ignore_leading_blanks, "Ignore the blanks in front of a key"),
    flag!(
        Orderings,
        's',
        stable,
        "Keep the order of lines that tie, rather than compare them whole"
    ),
];
