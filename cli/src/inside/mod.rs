//! Seeing inside: what courses teach with drawings, shown on the user's own data from what really ran.

pub mod calls;
pub mod combiner;
pub mod lessons;
mod metrics;
pub mod splits;
mod switches;
pub mod trace;
pub mod words;
