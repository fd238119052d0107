//! Counts words. `cargo doc --open -p minidfs-job` shows all that a job can do.

use minidfs_job::prelude::*;

fn split(_offset: &u64, line: &Text, out: &mut Out<Text, u64>) -> Result {
    for word in line.words() {
        out.emit(word, &1);
    }
    Ok(())
}

fn total(word: &Text, counts: Values<u64>, out: &mut Out<Text, u64>) -> Result {
    out.emit(word, &counts.sum());
    Ok(())
}

fn word_count() -> Job {
    // `.combine(total)` would use the reducer as the combiner. A fold gives the same result faster.
    Job::named("word count").map(split).fold(|a, b| a + b).reduce(total)
}

fn main() -> ExitCode {
    minidfs_job::main(&[word_count], |driver| {
        let [input, output] = driver.expect_args("<in> <out>")?;
        driver.job(word_count).input(input).output(output).run()?;
        Ok(())
    })
}

#[test]
fn each_word_is_counted() -> Result {
    let output = word_count().in_memory().input("a\na b\na b c\n").run()?;
    assert_eq!(output.text(), "a\t3\nb\t2\nc\t1\n");
    Ok(())
}
