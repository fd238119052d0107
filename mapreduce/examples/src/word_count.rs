//! Counts how often each word occurs.

use minidfs_job::{Program, prelude::*};

pub const PROGRAM: Program = Program { jobs: &[word_count], driver };

fn split(_offset: &u64, line: &Text, out: &mut Out<Text, u64>) -> Result {
    for word in line.words() {
        out.emit(word, &1);
    }
    Ok(())
}

fn word_count() -> Job {
    Job::named("word count").map(split).fold(|a, b| a + b).reduce(sum)
}

fn driver(driver: &Driver) -> Result {
    let args = driver.args();
    let Some((output, inputs @ [_, ..])) = args.split_last() else {
        return Err(driver.usage("wordcount <in> [<in>...] <out>"));
    };
    let run = inputs.iter().fold(driver.job(word_count), |run, input| run.input(input));
    run.output(output).run().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn six_words_are_combined_into_three() -> Result {
        let output = word_count().in_memory().input("a\na b\na b c\n").run()?;
        assert_eq!(output.text(), "a\t3\nb\t2\nc\t1\n");
        let counters = [Counter::MapOutputRecords, Counter::CombineOutputRecords, Counter::ReduceInputRecords];
        assert_eq!(counters.map(|counter| output.counters.value(counter)), [6, 3, 3]);
        Ok(())
    }
}
