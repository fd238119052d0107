//! A folder for what passes between the jobs of a chain.

use std::time::{SystemTime, UNIX_EPOCH};

use minidfs_job::prelude::*;

/// Gives `chain` an unused path that starts with `prefix`, and deletes what is there afterwards, even on failure.
pub fn with_scratch<T>(driver: &Driver, prefix: &str, chain: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    if driver.setting("minidfs.job.background")? == Some(true) {
        return Err("this example reads what its jobs write, so it cannot run with minidfs.job.background".into());
    }
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros();
    let folder = format!("{}-temp-{now}-{}", prefix.trim_end_matches('/'), std::process::id());
    let (outcome, deleted) = (chain(&folder), driver.delete(&folder));
    outcome.and_then(|value| deleted.map(|()| value))
}

/// The last job would refuse its output folder too, but only after the others had run.
pub fn refuse_existing(driver: &Driver, output: &str) -> Result {
    if driver.exists(output)? {
        return Err(format!("Output directory {output} already exists; remove it, or choose another").into());
    }
    Ok(())
}
