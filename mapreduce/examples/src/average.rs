//! Each key's average, with a combiner that is sound.
//!
//! The reducer cannot be the combiner here: the average of 1, 2 and 6 is 3, but the average of (1, 2) and (6) is 3.75.
//! So a sum and a count travel together, and only the reducer divides. `-D average.naive=true` makes the mistake on
//! purpose, for `minidfs job check-combiner` to find.

use minidfs_job::{Program, prelude::*};

pub const PROGRAM: Program = Program { jobs: &[average, naive_average], driver: drive };

record! {
    #[derive(Clone, Copy)]
    struct Total { sum: f64, count: u64 }
}

impl Total {
    fn add(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, count: self.count + other.count }
    }

    fn mean(self) -> f64 {
        self.sum / self.count as f64
    }
}

/// A line is a key, then spaces or a tab, then a number.
fn read(_offset: &u64, line: &Text, out: &mut Out<Text, Total>) -> Result {
    let line = line.trim();
    if let Some(gap) = line.iter().rposition(u8::is_ascii_whitespace) {
        out.emit(Text::new(&line[..gap]).trim(), &Total { sum: Text::new(&line[gap..]).parse()?, count: 1 });
    } else if !line.is_empty() {
        return Err(format!("\"{line:.100}\" is not a key and a number with a space or a tab between").into());
    }
    Ok(())
}

fn divide(key: &Text, totals: Values<Total>, out: &mut Out<Text, f64>) -> Result {
    totals.reduce(Total::add).inspect(|total| out.emit(key, &total.mean()));
    Ok(())
}

fn average() -> Job {
    Job::named("average").map(read).fold(Total::add).reduce(divide)
}

fn divide_too_soon(key: &Text, totals: Values<Total>, out: &mut Out<Text, Total>) -> Result {
    totals.reduce(Total::add).inspect(|total| out.emit(key, &Total { sum: total.mean(), count: 1 }));
    Ok(())
}

fn naive_average() -> Job {
    Job::named("naive average").map(read).combine(divide_too_soon).reduce(divide)
}

fn drive(driver: &Driver) -> Result {
    let [input, output] = driver.expect_args("average [-D average.naive=true] <in> <out>")?;
    let job = if driver.setting("average.naive")? == Some(true) { naive_average } else { average };
    driver.job(job).input(input).output(output).run().map(drop)
}

#[test]
fn only_the_sound_combiner_leaves_the_average_alone() -> Result {
    let run = |job: Job| job.in_memory().input("Li Lei 1\n\nLi Lei\t2\n").input("Li Lei  6 ").run();
    assert_eq!(run(average())?.text(), "Li Lei\t3.0\n");
    assert_eq!(run(naive_average())?.text(), "Li Lei\t3.75\n");
    assert!(average().in_memory().input("a,1").run().is_err());
    Ok(())
}
