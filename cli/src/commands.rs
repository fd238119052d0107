//! The commands whose options clap reads, and the help that lists every command.

use std::{ffi::OsString, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use minidfs_client::{home::Home, options::LONG_DASHES};
use minidfs_protocol::{Result, Settings};

use crate::{
    cluster::{local, master, node, start, status, worker},
    output::print,
    shell::{self, help, table},
    tutorial,
};

/// The commands that read their own options, as Hadoop's do. `main.rs` dispatches them.
const TOOLS: &[(&str, &str)] = &[
    ("dfs", "The file-system shell. `minidfs -ls /` is short for `minidfs dfs -ls /`"),
    ("jar", "Run a job on the cluster: a built-in example, a Rust program or a Java jar"),
    ("streaming", "Run a job whose mapper and reducer are any commands"),
    ("run", "Run a job on local files, on a cluster that is started for it"),
    ("new", "Write a Rust job crate to start from"),
    ("export", "Run a Rust job on a real Hadoop cluster"),
    ("fsck", "Check the health of files, and show where their blocks are"),
    ("job", "List, inspect and kill jobs, and read their logs"),
    ("splits", "Draw a file's blocks against the splits that a job would read"),
    ("bench", "Measure what data locality is worth"),
    ("dfsadmin", "Reports, safe mode, quotas, snapshots, decommissioning and backup"),
    ("balancer", "Even out the workers' disks"),
    ("getconf", "Print the value of a setting"),
    ("oiv", "Print the namespace, from a backup or from the running cluster"),
    ("namenode", "Restore a backup of the metadata, or start again with no files"),
    ("snapshotDiff", "List what changed between two snapshots"),
    ("lsSnapshot", "List a folder's snapshots"),
    ("lsSnapshottableDir", "List the folders that may have snapshots"),
];

const EXAMPLE: &str = "\
A first session:
  minidfs start
  minidfs -mkdir -p /input
  minidfs -put a.txt /input
  minidfs jar examples wordcount /input /output
  minidfs -cat /output/part-r-00000

`minidfs -usage` lists the file commands, and `minidfs help COMMAND` explains any command.
MINIDFS_HOME names the folder of the local cluster.";

/// HDFS and MapReduce in one binary.
#[derive(Parser)]
#[command(name = "minidfs", version, arg_required_else_help = true, after_help = EXAMPLE)]
struct Line {
    /// A setting, under Hadoop's name for it
    #[arg(short = 'D', value_name = "KEY=VALUE", global = true)]
    settings: Vec<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a cluster on this machine, or those of its processes that have stopped
    Start(start::Args),
    /// Stop the cluster on this machine. Its files are kept
    Stop,
    /// Show the cluster's processes, slots and health
    Status(status::Args),
    /// Kill, start, add or remove one process of the cluster on this machine
    #[command(subcommand)]
    Node(node::Command),
    /// Provide hadoop, hdfs and mapred: eval "$(minidfs env)"
    Env(tutorial::EnvArgs),
    /// Take a short lesson on a throw-away cluster, in English or Chinese
    Lesson(crate::inside::lessons::Args),
    /// Print the class path for compiling and running Java jobs: javac -cp "$(minidfs classpath)"
    Classpath(crate::java::ClasspathArgs),
    /// Make a Maven project run its jobs on minidfs when you press Run
    Ide(crate::java::IdeArgs),
    /// Run the NameNode and the JobTracker in the foreground
    Master(master::Args),
    /// Run a DataNode and a TaskTracker in the foreground
    Worker(worker::Args),
    /// Print the tab completions for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn is_for_the_shell(word: &str) -> bool {
    word.starts_with(LONG_DASHES) || word.starts_with('-') && !word.starts_with("--") && !matches!(word, "-h" | "-V")
}

/// Every command, for help and completion.
fn all_commands() -> clap::Command {
    Line::command().subcommands(TOOLS.iter().map(|(name, about)| clap::Command::new(name).about(about)))
}

pub fn main(args: Vec<OsString>, mut settings: Settings) -> Result<ExitCode> {
    let words: Vec<&str> = args.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    let known = all_commands();
    match words[..] {
        ["help", tool] if TOOLS.iter().any(|(name, _)| *name == tool) => {
            return crate::run(vec![tool.into(), "--help".into()], settings);
        }
        ["help", name] if name != "help" && known.find_subcommand(name).is_none() => {
            return shell::main(vec!["-help".into(), name.into()], settings);
        }
        ["version"] => return main(vec!["--version".into()], settings),
        [word, ..] if word != "help" && !word.starts_with('-') && known.find_subcommand(word).is_none() => {
            let names = known.get_subcommands().map(|command| command.get_name().to_owned());
            let advice = help::suggestion(word, names.chain(table::names(table::COMMANDS)));
            eprintln!("minidfs: unknown command {word}. {}", advice.as_deref().unwrap_or("`minidfs help` lists them."));
            return Ok(shell::USAGE_EXIT.into());
        }
        _ => {}
    }
    let matches = known.get_matches_from(["minidfs".into()].into_iter().chain(args));
    let line = <Line as clap::FromArgMatches>::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    line.settings.iter().try_for_each(|assignment| settings.assign(assignment))?;
    let home = Home::find()?;
    match line.command {
        Command::Start(args) => start::start(&home, args, settings)?,
        Command::Stop => local::stop(&home)?,
        Command::Status(args) => crate::block_on(status::status(&home, args, settings))?,
        Command::Node(command) => node::run(&home, command)?,
        Command::Env(args) => tutorial::env(&home, args)?,
        Command::Lesson(args) => crate::inside::lessons::run(args, settings)?,
        Command::Classpath(_) => crate::java::classpath(&settings)?,
        Command::Ide(args) => crate::java::ide(args, &settings)?,
        Command::Master(args) => master::run(&home, args, &settings)?,
        Command::Worker(args) => worker::run(&home, args, &settings)?,
        Command::Completions { shell } => print(completions(shell)),
    }
    Ok(ExitCode::SUCCESS)
}

fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    // clap knows no flag with one dash and many letters, so Hadoop's commands are offered as the values of an operand.
    let offering = |commands| {
        let names = table::names(commands).map(|name| &*name.leak()).collect::<Vec<_>>();
        clap::Arg::new("file-command").value_parser(names)
    };
    let mut commands = all_commands()
        .arg(offering(table::COMMANDS))
        .mut_subcommand("dfs", |dfs| dfs.arg(offering(table::COMMANDS)))
        .mut_subcommand("dfsadmin", |dfsadmin| dfsadmin.arg(offering(crate::admin::dfsadmin::COMMANDS)));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut commands, "minidfs", &mut script);
    script
}
