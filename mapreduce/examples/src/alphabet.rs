//! Word count with a partitioner of its own: each reduce gets a stretch of the alphabet, like a dictionary's volumes.
//!
//! A hash would spread the words more evenly. Compare the sizes of the part files to see the skew that this buys.

use minidfs_job::{Program, prelude::*};

pub const PROGRAM: Program = Program { jobs: &[alphabet], driver: drive };

const LETTERS: u32 = 26;

fn split(_offset: &u64, line: &Text, out: &mut Out<Text, u64>) -> Result {
    line.words().for_each(|word| out.emit(word, &1));
    Ok(())
}

/// A word that starts with no letter goes to the first volume or the last.
fn volume(word: &Text, reduces: u32) -> u32 {
    let letter = word[0].to_ascii_lowercase().clamp(b'a', b'z') - b'a';
    u32::from(letter) * reduces / LETTERS
}

fn alphabet() -> Job {
    Job::named("alphabet").map(split).fold(|a, b| a + b).partition_by(volume).reduce(sum)
}

fn drive(driver: &Driver) -> Result {
    let [input, output] = driver.expect_args("alphabet <in> <out>")?;
    driver.job(alphabet).set_default("mapreduce.job.reduces", 2).input(input).output(output).run().map(drop)
}

#[test]
fn the_first_volume_ends_at_m() -> Result {
    let output = alphabet().in_memory().input("n Zoo m 1 Ant 中 m").reduces(2).run()?;
    assert_eq!(output.files["part-r-00000"], b"1\t1\nAnt\t1\nm\t2\n");
    assert_eq!(output.files["part-r-00001"], "Zoo\t1\nn\t1\n中\t1\n".as_bytes());
    Ok(())
}
