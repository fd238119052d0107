//! The commands that start jobs: `jar`, `streaming`, `run` and `export`; `new`; and `task`, which workers run.

mod new;
mod run;

use std::{
    ffi::OsString,
    os::unix::process::CommandExt,
    path::{self, Path},
    process::{Command, ExitCode},
};

use minidfs_examples::{EXAMPLES, Example};
use minidfs_protocol::{Result, Settings, bail, error};

use crate::{
    options::{as_options, as_text},
    output::print,
    shell::help::suggestion,
};

const JAR_HELP: &str = "\
Usage: minidfs jar PROGRAM [-D key=value]... [-files A,B] [-archives A,B] [ARGS]...

Runs a job on the cluster. PROGRAM is one of:
  examples NAME   a built-in job; `minidfs jar examples` lists them
  ./my-job        a Rust job; `minidfs new my-job` starts one
  my.jar [CLASS]  a Java job
";
const EXPORT_HELP: &str = "\
Usage: minidfs export ./my-job|examples NAME [-D key=value]... [ARGS]...

Runs a Rust job on a real Hadoop cluster, through Hadoop Streaming. HADOOP_HOME names the installation.
";

pub fn main(command: &str, args: Vec<OsString>, settings: Settings) -> Result<ExitCode> {
    let args = as_text(args)?;
    let wants_help = args.first().is_none_or(|word| matches!(word.as_str(), "-h" | "--help" | "-help"));
    let help = |text: &str| {
        print(text);
        Ok(ExitCode::from(if args.is_empty() { 2 } else { 0 }))
    };
    match command {
        "streaming" => minidfs_streaming::main(args, settings),
        "task" => task(&args),
        "new" if wants_help || args.len() > 1 => help(new::HELP),
        "new" => new::create(Path::new(&args[0])),
        "run" if wants_help => help(run::HELP),
        "run" => run::on_throwaway_cluster(args, &settings),
        "export" if wants_help => help(EXPORT_HELP),
        "export" => jar(&args[0], &args[1..], settings, true),
        _ if wants_help => help(JAR_HELP),
        _ => jar(&args[0], &args[1..], settings, false),
    }
}

fn jar(program: &str, args: &[String], settings: Settings, export: bool) -> Result<ExitCode> {
    let path = Path::new(program);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_hadoops = |start: &str| name.starts_with(start) && name.ends_with(".jar");
    // `minidfs env` lays out empty files under the names of Hadoop's jars.
    let is_absent = !path.metadata().is_ok_and(|file| file.len() > 0);
    if program == "examples" || is_hadoops("hadoop-mapreduce-examples") && is_absent {
        return example(args, settings, export);
    }
    if is_hadoops("hadoop-streaming") && !export {
        return minidfs_streaming::main(args.to_vec(), settings);
    }
    if path.join("Cargo.toml").exists() {
        bail!(
            InvalidArgument,
            "{program} is a crate; run `cargo build --release` there, and name the program that it builds"
        );
    }
    if !path.is_file() {
        let advice =
            if find_example(program).is_some() { format!("; try `examples {program}`") } else { String::new() };
        bail!(NotFound, "JAR does not exist or is not a normal file: {program}{advice}");
    }
    if crate::java::is_jar(path) {
        if export {
            bail!(InvalidArgument, "a jar needs no exporting; give it to the real cluster's own `hadoop jar`");
        }
        return minidfs_java::run_jar(path, args, settings);
    }
    let mut driver = Command::new(path::absolute(path)?);
    driver.args(as_options(&settings)).args(args).envs(export.then_some((minidfs_job::EXPORT_VARIABLE, "1")));
    Err(error!(Io, "cannot run {program}: {}", driver.exec()))
}

fn find_example(name: &str) -> Option<&'static Example> {
    EXAMPLES.iter().find(|example| example.name == name)
}

fn example(args: &[String], settings: Settings, export: bool) -> Result<ExitCode> {
    if let Some(example) = args.first().and_then(|name| find_example(name)) {
        let task_args = ["task", "examples", example.name].map(str::to_owned).into();
        return Ok(example.program.run_built_in(task_args, settings, &args[1..], export));
    }
    match args.first() {
        Some(name) => {
            let advice = suggestion(name, EXAMPLES.iter().map(|example| example.name.to_owned()));
            eprintln!("Unknown program '{name}' chosen. {}", advice.unwrap_or_default());
        }
        None => eprintln!("An example program must be given as the first argument."),
    }
    eprintln!("Valid program names are:");
    EXAMPLES.iter().for_each(|example| eprintln!("  {}: {}", example.name, example.summary));
    Ok(ExitCode::from(255))
}

/// One attempt of a job whose program is this binary.
fn task(args: &[String]) -> Result<ExitCode> {
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    match args[..] {
        ["java", ..] => minidfs_java::internal(&args[1..]),
        ["streaming"] => Ok(minidfs_streaming::run_task()),
        ["examples", name] if let Some(example) = find_example(name) => Ok(example.program.run_task()),
        _ => {
            bail!(InvalidArgument, "this minidfs has no task {args:?}; do the driver and the workers run one version?")
        }
    }
}
