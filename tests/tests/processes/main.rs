//! Tests of real processes. They are modules of one binary, which links once and runs them side by side.

mod cases;
mod launch;
mod locality;
mod scheduling;
mod word_count;
mod storage;
