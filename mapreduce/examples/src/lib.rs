//! The built-in example jobs, written with the public job API alone. `minidfs jar examples NAME` runs one.
//!
//! Each file would be a whole job crate with one more line: `fn main() -> ExitCode { minidfs_job::main(..) }`.

mod alphabet;
mod average;
mod grep;
mod inverted_index;
mod join;
mod page_rank;
mod pi;
mod scratch;
mod secondary_sort;
mod sort;
mod tera;
mod word_count;
mod word_mean;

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
    example("alphabet", alphabet::PROGRAM, "Counts words, with a partitioner that goes by first letter."),
    example("average", average::PROGRAM, "Averages each key's numbers, with a combiner that is sound."),
    example("grep", grep::PROGRAM, "Counts the matches of a regular expression."),
    example("invertedindex", inverted_index::PROGRAM, "Lists the files that hold each word."),
    example("mapjoin", join::MAP_SIDE, "Joins a small table to a large one, in the maps."),
    example("pagerank", page_rank::PROGRAM, "Ranks the pages of a graph, in a chain of jobs."),
    example("pi", pi::PROGRAM, "Estimates pi from points in a square."),
    example("reducejoin", join::REDUCE_SIDE, "Joins two tables of any size, in the reduces."),
    example("secondarysort", secondary_sort::PROGRAM, "Sorts pairs of numbers, grouped by the first."),
    example("sort", sort::PROGRAM, "Sorts SequenceFiles or text by key."),
    example("teragen", tera::generate::PROGRAM, "Writes rows of 100 bytes for terasort."),
    example("terasort", tera::sort::PROGRAM, "Sorts those rows, across all its part files."),
    example("teravalidate", tera::validate::PROGRAM, "Checks that rows are in order, and gives their checksum."),
    example("wordcount", word_count::PROGRAM, "Counts how often each word occurs."),
    example("wordmean", word_mean::PROGRAM, "Gives the mean length of a word."),
];
