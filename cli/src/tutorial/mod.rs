//! Hadoop's programs, so that a tutorial's commands work as printed.
//!
//! `minidfs env` lays out a folder like a Hadoop installation, in which every program is a link to this binary. When
//! we are started under one of those names, its arguments are translated to one of our own commands.

mod install;
mod jps;

use std::{ffi::OsString, process::ExitCode};

pub use install::{EnvArgs, env};
use minidfs_client::{home::Home, site::CONF_DIR_VARIABLE};
use minidfs_protocol::{Result, Settings, bail};

use crate::{options, output::say};

/// The release of Hadoop whose behaviour we follow.
pub const HADOOP_VERSION: &str = "3.5.0";

pub const PROGRAMS: &[&str] = &[
    "hadoop",
    "hdfs",
    "mapred",
    "yarn",
    "jps",
    "start-all.sh",
    "start-dfs.sh",
    "start-yarn.sh",
    "start-balancer.sh",
    "stop-all.sh",
    "stop-dfs.sh",
    "stop-yarn.sh",
    "hadoop-daemon.sh",
    "yarn-daemon.sh",
    "mr-jobhistory-daemon.sh",
];

pub fn main(program: &str, args: Vec<OsString>) -> Result<ExitCode> {
    let ours = |command: &str, args: &[OsString]| crate::run([&[command.into()], args].concat(), Settings::default());
    match program {
        "jps" => jps::jps(&Home::find()?, &args),
        "start-all.sh" | "start-dfs.sh" | "start-yarn.sh" => ours("start", &[]),
        "stop-all.sh" | "stop-dfs.sh" => ours("stop", &[]),
        "stop-yarn.sh" => daemon(&["stop".into(), "resourcemanager".into()]),
        "start-balancer.sh" => ours("balancer", &args),
        _ if program.ends_with("-daemon.sh") => daemon(&args),
        _ => subcommand(args, Settings::default()),
    }
}

/// `hadoop`, `hdfs`, `mapred` and `yarn`. Old tutorials mix their subcommands up, so each takes them all.
fn subcommand(args: Vec<OsString>, mut settings: Settings) -> Result<ExitCode> {
    let mut args = options::take_generic(args, &mut settings)?;
    let words: Vec<&str> = args.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    let instead = |words: &[&str], settings| crate::run(words.iter().map(OsString::from).collect(), settings);
    match words[..] {
        ["version"] | ["--version" | "-version"] => {
            say!("Hadoop {HADOOP_VERSION}");
            say!("This is minidfs {}, which takes that release's commands.", env!("CARGO_PKG_VERSION"));
            Ok(ExitCode::SUCCESS)
        }
        ["--config", dir, ..] => {
            // SAFETY: no other thread has been started yet.
            unsafe { std::env::set_var(CONF_DIR_VARIABLE, dir) };
            subcommand(args.split_off(2), settings)
        }
        ["--loglevel", _, ..] => subcommand(args.split_off(2), settings),
        ["--daemon", ..] => daemon(&args[1..]),
        ["application" | "app", "-list", ..] => instead(&["job", "list"], settings),
        ["application" | "app", action @ ("-kill" | "-status"), id] => {
            instead(&["job", &action[1..], &id.replace("application_", "job_")], settings)
        }
        ["logs", "-applicationId", id, ..] => instead(&["job", "logs", &id.replace("application_", "job_")], settings),
        ["node", "-list", ..] => instead(&["status"], settings),
        [class, ..] if crate::java::is_class_name(class) => minidfs_java::run_class(&options::as_text(args)?, settings),
        _ => crate::run(args, settings),
    }
}

/// Hadoop starts each daemon by itself. Ours come and go together, with the NameNode.
fn daemon(args: &[OsString]) -> Result<ExitCode> {
    let ours = |command: &str| crate::run(vec![command.into()], Settings::default());
    match args.iter().map(|word| word.to_str().unwrap_or_default()).collect::<Vec<_>>()[..] {
        ["start", _] => ours("start"),
        ["status", _] => ours("status"),
        ["stop", "namenode"] => ours("stop"),
        ["stop", name] => {
            say!(
                "The {name} is no process of its own here. \
                 stop-dfs.sh stops the cluster, and `minidfs node kill` one worker."
            );
            Ok(ExitCode::SUCCESS)
        }
        _ => bail!(InvalidArgument, "expected start, stop or status, and then a daemon such as namenode"),
    }
}
