//! The `minidfs` binary. It reads the command line and wires the other crates together.

mod admin;
mod bench;
mod cluster;
mod commands;
mod inside;
mod java;
mod job;
mod launch;
mod options;
mod output;
mod shell;
mod signals;
mod times;
mod tutorial;
mod webhdfs;

use std::{env, ffi::OsString, path::PathBuf, process::ExitCode};

use minidfs_protocol::{Context, Result, Settings};

fn main() -> ExitCode {
    let mut args = env::args_os();
    let program = PathBuf::from(args.next().unwrap_or_default());
    let outcome = match program.file_name().and_then(|name| name.to_str()) {
        Some(name) if tutorial::PROGRAMS.contains(&name) => tutorial::main(name, args.collect()),
        _ => run(args.collect(), Settings::default()),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("minidfs: {error}");
        ExitCode::FAILURE
    })
}

/// Runs `minidfs ARGS`. Each command makes its own tokio runtime, if it needs one.
fn run(args: Vec<OsString>, mut settings: Settings) -> Result<ExitCode> {
    let args = options::take_generic(args, &mut settings)?;
    let command = args.first().and_then(|word| word.to_str()).unwrap_or_default();
    let rest = || args[1..].to_vec();
    match command {
        "dfs" | "fs" => shell::main(rest(), settings),
        "bench" => bench::main(rest(), settings),
        "export" | "jar" | "new" | "run" | "streaming" | "task" => launch::main(command, rest(), settings),
        "job" => job::main(rest(), settings),
        "splits" => inside::splits::main(rest(), settings),
        "dfsadmin" => admin::dfsadmin::main(rest(), settings),
        "fsck" | "balancer" | "snapshotDiff" | "lsSnapshottableDir" | "lsSnapshot" => {
            admin::tools::main(command, rest(), settings)
        }
        "getconf" => admin::getconf::main(rest(), settings),
        "oiv" => admin::oiv::main(rest(), settings),
        "namenode" => admin::metadata::main(rest()),
        _ if commands::is_for_the_shell(command) => shell::main(args, settings),
        _ => commands::main(args, settings),
    }
}

/// Runs a future to its end on this thread, which is the quickest way to make a few calls.
fn block_on<F: Future>(future: F) -> F::Output {
    block_on_threads(0, future)
}

/// The same, with threads for the tasks that the future spawns.
fn block_on_threads<F: Future>(threads: usize, future: F) -> F::Output {
    let runtime = match threads {
        0 => tokio::runtime::Builder::new_current_thread().enable_all().build(),
        _ => tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build(),
    };
    let runtime = runtime.expect("the system has room for a runtime");
    let output = runtime.block_on(future);
    // A blocked read of standard input would otherwise keep us waiting.
    runtime.shutdown_background();
    output
}

/// This binary, by its own name even when it was started as `hadoop`.
fn own_program() -> Result<PathBuf> {
    env::current_exe().and_then(|path| path.canonicalize()).context(|| "cannot find the minidfs binary")
}
