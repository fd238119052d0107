//! The built-in example jobs, written with the public job API alone.
