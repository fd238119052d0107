//! For each word, the files that hold it and how often: the heart of a search engine.
//!
//! The mapper learns which file a line came from by asking for its split.

use std::collections::BTreeMap;

use minidfs_job::{Program, prelude::*};

pub const PROGRAM: Program = Program { jobs: &[inverted_index], driver: drive };

/// A file, and how often the word is in it.
type Posting = (String, u64);

fn post(_offset: &u64, line: &Text, out: &mut Out<Text, Posting>) -> Result {
    let posting = (out.split().ok_or("a map has a split")?.short_path().to_owned(), 1);
    line.words().for_each(|word| out.emit(word, &posting));
    Ok(())
}

fn by_file(postings: Values<Posting>) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    postings.for_each(|(file, count)| *counts.entry(file).or_default() += count);
    counts
}

fn merge(word: &Text, postings: Values<Posting>, out: &mut Out<Text, Posting>) -> Result {
    by_file(postings).into_iter().for_each(|posting| out.emit(word, &posting));
    Ok(())
}

fn list(word: &Text, postings: Values<Posting>, out: &mut Out<Text, Vec<String>>) -> Result {
    out.emit(word, &by_file(postings).iter().map(|(file, count)| format!("{file}:{count}")).collect());
    Ok(())
}

fn inverted_index() -> Job {
    Job::named("inverted index").map(post).combine(merge).reduce(list)
}

fn drive(driver: &Driver) -> Result {
    let [input, output] = driver.expect_args("invertedindex <in> <out>")?;
    driver.job(inverted_index).input(input).output(output).run().map(drop)
}

#[test]
fn each_word_lists_its_files() -> Result {
    let index = inverted_index().in_memory().input("a b\na").input("b c").run()?.text();
    assert_eq!(regex::Regex::new("/[^:]*/")?.replace_all(&index, ""), "a\t0:2\nb\t0:1,1:1\nc\t1:1\n");
    Ok(())
}
