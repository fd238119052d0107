//! Sorts each key's values too, without holding them in memory.
//!
//! The value goes into the key, so the shuffle sorts by both. The partitioner and the grouping then look only at the
//! first part, so one call of the reducer still gets all of its values, now in order.

use minidfs_job::{Program, prelude::*};

pub const PROGRAM: Program = Program { jobs: &[secondary_sort], driver: drive };

const RULE: &str = "------------------------------------------------";

/// A line is two whole numbers. A missing second one is 0.
fn read_pair(_offset: &u64, line: &Text, out: &mut Out<(i32, i32), i32>) -> Result {
    let mut numbers = line.words().map(Text::parse);
    if let Some(first) = numbers.next().transpose()? {
        let second = numbers.next().transpose()?.unwrap_or(0);
        out.emit(&(first, second), &second);
    }
    Ok(())
}

fn list(&(first, _): &(i32, i32), seconds: Values<i32>, out: &mut Out<str, ()>) -> Result {
    out.emit(RULE, &());
    seconds.for_each(|second| out.emit(&format!("{first}\t{second}"), &()));
    Ok(())
}

fn secondary_sort() -> Job {
    Job::named("secondary sort")
        .map(read_pair)
        .partition_by(|(first, _), reduces| first.wrapping_mul(127).unsigned_abs() % reduces)
        .group_by(|a, b| a.0 == b.0)
        .reduce(list)
}

fn drive(driver: &Driver) -> Result {
    let [input, output] = driver.expect_args("secondarysort <in> <out>")?;
    driver.job(secondary_sort).input(input).output(output).run().map(drop)
}

#[test]
fn each_group_is_in_order_and_in_one_file() -> Result {
    let output = secondary_sort().in_memory().input("2 5\n1 10\n\n2 -1\n1 9\n1").reduces(2).run()?;
    assert_eq!(output.text(), format!("{RULE}\n2\t-1\n2\t5\n{RULE}\n1\t0\n1\t9\n1\t10\n"));
    Ok(())
}
