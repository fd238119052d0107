//! Write MapReduce jobs for minidfs in Rust.
