//! The `extsort` program.

fn main() {}
