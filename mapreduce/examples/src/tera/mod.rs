//! The sort benchmark: generate rows, sort them, and check the result. A row is a key of 10 bytes and a value of 90.

pub mod generate;
pub mod sort;
pub mod validate;

const ROW_BYTES: usize = 100;
const KEY_BYTES: usize = 10;
const RECORD_LENGTH: &str = "fixedlengthinputformat.record.length";
