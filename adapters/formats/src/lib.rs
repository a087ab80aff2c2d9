//! The record formats of typed-extsort.
