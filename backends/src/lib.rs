//! The I/O backends of typed-extsort.
