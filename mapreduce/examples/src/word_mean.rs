//! The mean length of a word. A mean cannot be combined, but the two sums that it is made of can.

use minidfs_job::{Program, formats::Writable, prelude::*};

pub const PROGRAM: Program = Program { jobs: &[word_mean], driver: drive };

fn measure(_offset: &u64, line: &Text, out: &mut Out<str, u64>) -> Result {
    for word in line.words() {
        out.emit("length", &length(word));
        out.emit("count", &1);
    }
    Ok(())
}

/// In UTF-16 units, as Java counts.
fn length(word: &Text) -> u64 {
    (if word.is_ascii() { word.len() } else { String::from_utf8_lossy(word).encode_utf16().count() }) as u64
}

fn word_mean() -> Job {
    Job::named("word mean").map(measure).fold(|a, b| a + b).reduce(sum)
}

fn drive(driver: &Driver) -> Result {
    let [input, output] = driver.expect_args("wordmean <in> <out>")?;
    driver.job(word_mean).input(input).output(output).run()?;

    let (mut count, mut length) = (0.0, 0.0);
    for line in driver.read(output)?.lines() {
        let digits = line.rsplit(|byte| !byte.is_ascii_digit()).next().unwrap_or_default();
        *(if line.starts_with(b"count") { &mut count } else { &mut length }) += Text::new(digits).parse::<f64>()?;
    }
    let mut mean = Vec::new();
    Writable::Double(length / count).write_text(&mut mean);
    println!("The mean is: {}", Text::new(&mean));
    Ok(())
}

#[test]
fn lengths_are_in_characters() -> Result {
    assert_eq!(word_mean().in_memory().input("one three\n中文").run()?.text(), "count\t3\nlength\t10\n");
    Ok(())
}
