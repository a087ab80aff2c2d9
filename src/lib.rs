//! Sorts files of fixed-width records that are far larger than memory.
