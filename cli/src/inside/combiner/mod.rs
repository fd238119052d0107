//! `minidfs job check-combiner`: does the job give the same result however often its combiner runs?
//!
//! MapReduce may run a combiner on any part of a key's values, any number of times. A sum does not mind. A mean does:
//! the mean of 1, 2, 3 and 10 is 4, but the mean of their partial means 2 and 10 is 6. Such a job passes a small test,
//! with one map and one spill, and is wrong on real data. So we run it three ways and compare.

mod compare;
mod footprint;
mod results;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    process::{Command, ExitCode, Stdio},
};

use compare::{Comparison, Difference};
use footprint::Footprint;
use minidfs_engine::driver::Finished;
use minidfs_formats::Files;
use minidfs_protocol::{
    Result, Settings, bail,
    messages::jobs::{Counter, Counters},
    settings::engine,
};
use results::Results;
use tokio_util::sync::CancellationToken;

use super::words::{counted, padded, shortened, visible};
use crate::{options::as_options, output::say};

/// The run with a repeated combiner aims at so many spills in each map.
const SPILLS_PER_MAP: u64 = 8;
/// About what the sort buffer spends on a record besides its bytes.
const INDEX_BYTES: u64 = 16;
const SMALLEST_BUFFER: u64 = 64;
const LARGEST_BUFFER: u64 = 64 << 20;
const VALUE_COLUMNS: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// The job, as you would run it: `jar PROGRAM ARGS` or `streaming ARGS`
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "jar|streaming ARGS")]
    command: Vec<String>,
}

/// What one run of the command gave.
struct Run {
    results: Results,
    counters: Counters,
}

struct Checker {
    command: Vec<String>,
    settings: Settings,
    files: Files,
    footprint: Footprint,
    interrupt: CancellationToken,
}

pub fn main(Args { command }: Args, settings: Settings) -> Result<ExitCode> {
    if !matches!(command[0].as_str(), "jar" | "streaming") {
        bail!(InvalidArgument, "check-combiner takes a job that starts with jar or streaming, not {}", command[0]);
    }
    for ours in [engine::COMBINER.entry.name, engine::REPORT_FILE.entry.name] {
        if command.iter().any(|word| word.trim_start_matches("-D").starts_with(ours)) {
            bail!(InvalidArgument, "check-combiner sets {ours} itself; leave it out");
        }
    }
    if command.iter().any(|word| word == "-background") {
        bail!(InvalidArgument, "check-combiner must wait for the job; leave out -background");
    }
    let files = Files::discover(settings.clone())?;
    let interrupt = files.block_on(async { crate::signals::on_interrupt() })?;
    let footprint = files.block_on(Footprint::before(files.session(), &command));
    let checker = Checker { command, settings, files, footprint, interrupt };
    let outcome = checker.check();
    if checker.interrupt.is_cancelled() {
        return Ok(ExitCode::from(crate::signals::INTERRUPTED_EXIT as u8));
    }
    Ok(if outcome? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Checker {
    /// Whether the runs agree.
    fn check(&self) -> Result<bool> {
        let never = self.run("without its combiner", |settings| settings.set(engine::COMBINER, false))?;
        let once =
            self.run("with the combiner applied once", |settings| settings.set(engine::COMBINE_MIN_SPILLS, i32::MAX))?;
        if once.counters.value(Counter::CombineInputRecords) == 0 {
            say!("No record went through a combiner, so there is nothing to check. Does the job have one?");
            return Ok(true);
        }
        let value = |counter| never.counters.value(counter);
        let buffered = value(Counter::MapOutputBytes) + INDEX_BYTES * value(Counter::MapOutputRecords);
        let buffer = buffered / value(Counter::LaunchedMaps).max(1) / SPILLS_PER_MAP;
        let repeatedly = self.run("with the combiner applied repeatedly", |settings| {
            settings.set(engine::REPEAT_COMBINER, true);
            settings.set(engine::COMBINE_MIN_SPILLS, 2);
            settings.set(engine::SORT_BYTES, buffer.clamp(SMALLEST_BUFFER, LARGEST_BUFFER));
        })?;

        // Both are reported, even if the first differs.
        if report("once", &never, &once)? & report("repeatedly", &never, &repeatedly)? {
            say!("The combiner is sound on this input.");
            return Ok(true);
        }
        // This run also leaves the right result in any output that the job's driver replaces.
        let again = self.run("without its combiner again", |settings| settings.set(engine::COMBINER, false))?;
        if Comparison::of(&never.results, &again.results)?.different > 0 {
            say!("The job's results vary even without its combiner, so the combiner may not be the cause.");
        } else {
            say!(
                "The combiner changes what the job gives. It may run any number of times, on any part of a key's values.\n\
                 For a mean, combine (sum, count) pairs and divide in the reducer. Add to counters only outside the combiner."
            );
        }
        Ok(false)
    }

    /// Runs the command, keeps what it gave, and removes its output whatever happened.
    fn run(&self, how: &str, adjust: impl FnOnce(&mut Settings)) -> Result<Run> {
        if self.interrupt.is_cancelled() {
            bail!(Io, "interrupted");
        }
        eprintln!("Running the job {how}...");
        let report_file = tempfile::NamedTempFile::new()?;
        let mut settings = self.settings.clone();
        settings.set(engine::COMBINER, true);
        settings.set(engine::REPEAT_COMBINER, false);
        settings.set(engine::REPORT_FILE, report_file.path().display());
        adjust(&mut settings);
        let mut command = Command::new(crate::own_program()?);
        command.args(as_options(&settings)).args(&self.command);
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).output()?;

        let jobs = finished_jobs(report_file.path())?;
        let outputs = self.files.block_on(self.footprint.outputs(&jobs))?;
        let results = child.status.success().then(|| Results::read(&self.files, &outputs, &jobs, &self.interrupt));
        self.files.block_on(self.footprint.remove(&outputs))?;
        let Some(results) = results.transpose()? else {
            eprint!("{}", String::from_utf8_lossy(&child.stderr));
            bail!(Io, "the job failed {how}");
        };
        if jobs.is_empty() {
            bail!(InvalidArgument, "the command ran no job, so there is nothing to compare");
        }
        if outputs.is_empty() {
            eprintln!("The job's driver deleted its output, so only its counters can be compared.");
        }
        let mut counters = Counters::default();
        jobs.iter().for_each(|job| counters.merge(&job.counters));
        Ok(Run { results, counters })
    }
}

fn finished_jobs(report_file: &Path) -> Result<Vec<Finished>> {
    fs::read_to_string(report_file)?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

/// Says how a run compares with the one that had no combiner, and returns whether they agree.
fn report(how_often: &str, without: &Run, with: &Run) -> Result<bool> {
    let Comparison { keys, rounded, reordered, different, examples, rounded_example } =
        Comparison::of(&without.results, &with.results)?;
    if different == 0 {
        let allowed =
            [(rounded, "rounding"), (reordered, "the order of values")].into_iter().filter(|(count, _)| *count > 0);
        let allowed: String = allowed.map(|(count, cause)| format!(", apart from {cause} in {count}")).collect();
        say!("Applied {how_often}: the same results for {}{allowed}.", counted(keys, "key"));
    } else {
        say!("Applied {how_often}: different results for {different} of {}.", counted(keys, "key"));
    }
    let show_both = |without: String, with: String| {
        for (label, text) in [("without the combiner:", without), ("with it:", with)] {
            say!("    {} {}", padded(label, 21), shortened(&visible(&text), VALUE_COLUMNS));
        }
    };
    for Difference { key, values } in if different == 0 { Vec::from_iter(rounded_example) } else { examples } {
        say!("  key {}", shortened(&visible(&key), VALUE_COLUMNS));
        let [without, with] =
            values.map(|values| if values.is_empty() { "(no record)".to_owned() } else { values.join(" | ") });
        show_both(without, with);
    }

    let [before, after] =
        [without, with].map(|run| run.counters.of_user().map(|(group, name, value)| ((group, name), value)));
    let (before, after): (BTreeMap<_, _>, BTreeMap<_, _>) = (before.collect(), after.collect());
    let mut counters_agree = true;
    for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let [without, with] = [&before, &after].map(|counters| counters.get(name).copied().unwrap_or(0));
        if without != with {
            counters_agree = false;
            say!("  counter {} / {} differs", visible(name.0), visible(name.1));
            show_both(without.to_string(), with.to_string());
        }
    }
    if counters_agree && !before.is_empty() {
        say!("  The job's own counters agree.");
    }
    Ok(different == 0 && counters_agree)
}
