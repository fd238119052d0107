//! The built-in example jobs, written with the public job API alone. `minidfs jar examples NAME` runs one.
//!
//! Each file would be a whole job crate with one more line: `fn main() -> ExitCode { minidfs_job::main(..) }`.

mod tera;
mod word_count;

use minidfs_job::Program;

pub struct Example {
    pub name: &'static str,
    pub summary: &'static str,
    pub program: Program<'static>,
}

const fn example(name: &'static str, program: Program<'static>, summary: &'static str) -> Example {
    Example { name, summary, program }
}

/// In the order of their names.
pub const EXAMPLES: &[Example] = &[
    example("teragen", tera::generate::PROGRAM, "Writes rows of 100 bytes for terasort."),
    example("terasort", tera::sort::PROGRAM, "Sorts those rows, across all its part files."),
    example("teravalidate", tera::validate::PROGRAM, "Checks that rows are in order, and gives their checksum."),
    example("wordcount", word_count::PROGRAM, "Counts how often each word occurs."),
];
