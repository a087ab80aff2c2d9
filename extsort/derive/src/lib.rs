//! The derive macro of typed-extsort.
