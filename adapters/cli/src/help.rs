//! The longer texts of the help.

pub const OVERVIEW: &str = "\
Examples:
  # Lines, and then a table by two of its columns
  extsort sort sales.txt
  extsort sort orders.csv -o sorted.csv -k city -k price:desc

  # Make a million records, sort them in 32 MiB of memory, and check the result
  extsort gen 1000000 input.dat
  extsort sort --format gensort -S 32M input.dat -o sorted.dat
  extsort check --format gensort sorted.dat

  # More examples, and every option
  extsort sort --help

Exit status:
  0 on success, 1 when check finds disorder, 2 for any error";

/// It stands above the options, which fill several screens.
pub const SORT_FIRST: &str = "\
Common cases:
  extsort sort words.txt -u                                     Lines, without duplicates
  extsort sort sales.txt -k1,1 -k2,2n -o sorted.txt.gz          Lines, by GNU sort's keys
  extsort sort orders.csv -k city -k price:desc -o sorted.csv   CSV, JSON Lines or Parquet
  extsort sort trades.bin --record-size 24 -k 8:i64 -o sorted   Binary records
  extsort sort sales.txt -S 2G -T . -o sales.txt                In place, in 2 GiB of memory";

/// clap's own order would put the common cases above the line that says what the command does.
pub const SORT_TEMPLATE: &str = "\
{about-with-newline}
{usage-heading} {usage}

{before-help}{all-args}{after-help}";

pub const SORT: &str = "\
Examples:
  # Lines of any length, without duplicates
  extsort sort sales.txt --unique

  # By GNU sort's keys, into a compressed file
  extsort sort sales.txt -k1,1 -k2,2n -o sorted.txt.gz

  # CSV by two of its columns; JSON Lines, Parquet and Arrow take the same keys
  extsort sort orders.csv -o sorted.csv -k city -k price:desc

  # 24-byte records: by 8 bytes of symbol, then by a 64-bit time, latest first
  extsort sort trades.bin -o sorted.bin --record-size 24 -k 0:bytes8 -k 8:i64:desc

  # A NumPy array, by two of its fields, in place
  extsort sort sales.npy -o sales.npy -k shop -k amount:desc

  # The latest record of each shop
  extsort sort sales.npy -o latest.npy -k shop --unique --keep last

  # Fixed-width text under one heading line: the ten largest amounts in columns 6 to 11
  extsort sort sales.txt --format text --header 1 -k 5:dec6:desc --limit 10

  # The total of each region, with the fields named in a layout file
  extsort sort sales.txt --layout sales.toml -k region --sum amount

  # From a pipe into four files, in 1 GiB of memory
  extsort gen 100000 - | extsort sort --format gensort -S 1G --parts 4 -o parts";

pub const MERGE: &str = "\
Examples:
  # Join sorted files; among equal keys, the earlier file goes first
  extsort merge --format gensort parts/part-* -o merged.dat";

pub const CHECK: &str = "\
Examples:
  # Several parts count as one sequence
  extsort check --format gensort parts/part-*

  # Only the exit status: 0 if in order, 1 if not
  extsort check -q sales.npy -k shop";

pub const SHOW: &str = "\
Examples:
  # The fields of a file that describes itself
  extsort show sales.npy

  # Check the offsets of a key before a long sort
  extsort show trades.bin --record-size 24 -k 0:bytes8 -k 8:i64 -n 3";

pub const GEN: &str = "\
Examples:
  # The two halves of 20 MB of printable records
  extsort gen --ascii 100000 first.txt
  extsort gen --ascii --begin 100000 100000 second.txt";

pub const COMPLETIONS: &str = "\
Examples:
  # For this session of bash
  source <(extsort completions bash)";

pub const MAN: &str = "\
Examples:
  # Save it, to read with `man ./extsort.1`
  extsort man > extsort.1";
