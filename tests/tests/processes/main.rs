//! Tests of real processes. They are modules of one binary, which links once and runs them side by side.

mod administration;
mod cases;
mod cluster;
mod examples;
mod faults;
mod guards;
mod inside;
mod launch;
mod limits;
mod locality;
mod messages;
mod scheduling;
mod shell;
mod site_files;
#[cfg(target_os = "linux")]
mod soak;
mod storage;
mod stored;
mod streaming;
mod word_count;
