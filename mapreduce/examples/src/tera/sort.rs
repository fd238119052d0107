//! Sorts rows. The mapper and the reducer do nothing: the shuffle sorts, and the total order spans the part files.

use minidfs_job::{Program, prelude::*};

use super::{KEY_BYTES, RECORD_LENGTH, ROW_BYTES};

pub const PROGRAM: Program = Program { jobs: &[sort], driver };

fn split_row(_offset: &u64, row: &[u8], out: &mut Out<[u8], [u8]>) -> Result {
    out.emit(&row[..KEY_BYTES], &row[KEY_BYTES..]);
    Ok(())
}

fn sort() -> Job {
    Job::named("TeraSort").map(split_row).reading(FixedLengthInput).total_order().reduce(keep).writing(RawOutput)
}

fn driver(driver: &Driver) -> Result {
    let [input, output] = driver.expect_args("terasort <in> <out>")?;
    // The benchmark's rules ask for one replica of the output, and so does Hadoop's TeraSort.
    let replication: u16 = driver.setting("mapreduce.terasort.output.replication")?.unwrap_or(1);
    let run = driver.job(sort).set(RECORD_LENGTH, ROW_BYTES).set("dfs.replication", replication);
    run.input(input).output(output).run().map(drop)
}
