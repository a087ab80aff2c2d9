//! The options that say which records come out, and how.

use super::{Definition, Group, Options, Setter};
use crate::formats::OutputCodec;

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "reverse",
        short: Some('r'),
        group: Group::Direction,
        value_name: "",
        help: "Order from the largest key to the smallest",
        setter: Setter::Flag(|o| Options { reverse: true, ..o }),
    },
    Definition {
        name: "unique",
        short: Some('u'),
        group: Group::Result,
        value_name: "",
        help: "Keep only one record of each key",
        setter: Setter::Flag(|o| Options { unique: true, ..o }),
    },
    Definition {
        name: "count",
        short: None,
        group: Group::Result,
        value_name: "",
        help: "Keep one record of each key, with its count: in front of a line as `uniq -c` writes \
               it, or as a last column",
        setter: Setter::Flag(|o| Options { format: o.format.count(), sums: true, ..o }),
    },
    Definition {
        name: "sum",
        short: None,
        group: Group::Result,
        value_name: "FIELD",
        help: "Keep one record of each key, with the total of this column or field; repeat it \
               for more",
        setter: Setter::Texts(|o, field| Options { format: o.format.sum(field), sums: true, ..o }),
    },
    Definition {
        name: "keep",
        short: None,
        group: Group::Result,
        value_name: "WHICH",
        help: "Which record of each key --unique, --count and --sum keep, in the order of the input \
               [default: first]",
        setter: Setter::Choice(
            || vec!["first", "last"],
            |o, which| Ok(Options { format: o.format.keep(which.parse()?), keeps: true, ..o }),
        ),
    },
    Definition {
        name: "limit",
        short: None,
        group: Group::Result,
        value_name: "N",
        help: "Keep only the first N records of the result",
        setter: Setter::Count(|o, records| Options { limit: Some(records as u64), ..o }),
    },
    Definition {
        name: "parts",
        short: None,
        group: Group::Result,
        value_name: "N",
        help: "Write N files, part-00000 and so on, into the new or empty directory OUTPUT",
        setter: Setter::Count(|o, parts| Options { parts: Some(parts), ..o }),
    },
    Definition {
        name: "output_codec",
        short: None,
        group: Group::Result,
        value_name: "CODEC",
        help: "How the output is compressed [default: as its name says, or as the input that it \
               replaces]",
        setter: Setter::Choice(
            || OutputCodec::ALL.iter().map(|codec| codec.name()).collect(),
            |o, name| {
                let codec = name.parse()?;
                let compresses = codec != OutputCodec::None;
                Ok(Options { format: o.format.output_codec(codec), compresses, ..o })
            },
        ),
    },
];
