//! The `hdfs dfs` shell, with Hadoop's flags, columns, messages and exit codes.
//!
//! A command expands its patterns into [`items`] and then works through them. Trouble with one path is reported and
//! the rest go on, as in `ls`; the exit code is then 1. A command that is written wrongly does nothing and gives 255.
//! [`table`] lists the commands.

mod acl;
pub mod args;
mod contents;
mod copy;
mod create;
mod find;
pub mod help;
pub mod items;
pub mod list;
mod modes;
mod remove;
mod resize;
mod snapshots;
pub mod table;
mod text;
mod trash;
mod usage;
pub mod xattr;

use std::{cell::Cell, ffi::OsString, process::ExitCode, time::Duration};

use args::Args;
use minidfs_client::Session;
use minidfs_protocol::{DfsPath, Error, Result, Settings, call::Call, settings::cluster};
use table::Command;

use crate::options;

pub const USAGE_EXIT: u8 = 255;

/// What a command runs in.
pub struct Shell {
    pub session: Session,
    /// The command's name as it was typed, without its dash.
    name: String,
    failed: Cell<bool>,
}

/// Why a command stopped early.
pub enum Stop {
    /// It was written wrongly.
    Usage(String),
    Failed(Error),
}

pub type Outcome = Result<(), Stop>;

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Returns early with [`Stop::Usage`].
macro_rules! misused {
    ($($message:tt)*) => { return Err($crate::shell::Stop::Usage(format!($($message)*))) };
}
pub(crate) use misused;

impl Shell {
    pub async fn call<C: Call>(&self, message: &C) -> Result<C::Reply> {
        self.session.caller()?.call(message).await
    }

    /// For a tool that works only in the cluster.
    pub fn cluster_path(&self, text: &str) -> Result<DfsPath> {
        let path = self.session.path(text)?;
        path.dfs_path().cloned().ok_or_else(|| minidfs_protocol::error!(InvalidPath, "{path} is not in the cluster"))
    }

    /// Reports a failure that need not stop the command.
    pub fn check<T>(&self, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            eprintln!("{}: {}", self.name, error.message.lines().next().unwrap_or_default());
            self.fail_quietly();
        }
        result.ok()
    }

    pub fn fail_quietly(&self) {
        self.failed.set(true);
    }
}

/// `minidfs dfs ARGS`.
pub fn main(args: Vec<OsString>, settings: Settings) -> Result<ExitCode> {
    dispatch("dfs", table::COMMANDS, args, settings)
}

/// Runs one of a tool's commands. `dfsadmin` has a table of its own.
pub fn dispatch(tool: &str, commands: &[Command], args: Vec<OsString>, mut settings: Settings) -> Result<ExitCode> {
    let words = options::as_text(options::take_generic(args, &mut settings)?)?;
    let Some((name, words)) = words.split_first() else {
        eprint!("{}", help::summary(tool, commands));
        return Ok(USAGE_EXIT.into());
    };
    if matches!(name.as_str(), "-help" | "--help" | "-h" | "-usage") {
        return Ok(help::show(tool, commands, words, name != "-usage"));
    }
    let Some(command) = table::find(commands, name) else {
        help::complain_of_unknown(tool, commands, name);
        return Ok(USAGE_EXIT.into());
    };
    if words == ["--help"] {
        return Ok(help::show(tool, commands, std::slice::from_ref(name), true));
    }
    Ok(execute(command, name, &format!("{tool} [generic options] {name}"), words, settings))
}

/// Runs a tool that is a single command, such as `fsck`. Its flags may also follow its operands.
pub fn run_tool(command: &Command, args: Vec<OsString>, mut settings: Settings) -> Result<ExitCode> {
    let name = command.names[0];
    let mut words = options::as_text(options::take_generic(args, &mut settings)?)?;
    if words.iter().any(|word| matches!(word.as_str(), "-help" | "--help" | "-h")) {
        crate::output::print(format!("Usage: minidfs {name} {}\n{}", command.usage, command.help));
        return Ok(ExitCode::SUCCESS);
    }
    args::move_flags_first(command.flags, &mut words);
    Ok(execute(command, name, name, &words, settings))
}

fn execute(command: &Command, name: &str, invocation: &str, words: &[String], settings: Settings) -> ExitCode {
    options::notice_unused(&settings);
    let (bare_name, threads) = (name.trim_start_matches('-'), if command.moves_data { 2 } else { 0 });
    match command
        .parse(words)
        .and_then(|args| crate::block_on_threads(threads, run(command, bare_name, args, settings)))
    {
        Ok(code) => code,
        Err(Stop::Failed(error)) => {
            eprintln!("{bare_name}: {error}");
            ExitCode::FAILURE
        }
        Err(Stop::Usage(message)) => {
            eprintln!("{name}: {message}\nUsage: minidfs {invocation} {}", command.usage);
            USAGE_EXIT.into()
        }
    }
}

async fn run(command: &Command, name: &str, args: Args, mut settings: Settings) -> Result<ExitCode, Stop> {
    // A command on local files alone needs no cluster. A `-put` with one operand has an unwritten second one.
    let is_whole = args.operands.len() > usize::from(matches!(command.names[0], "put" | "moveFromLocal"));
    if is_whole && args.operands.iter().all(|operand| operand.starts_with("file:/")) {
        settings.set(cluster::DEFAULT_FS, "file:///");
    }
    let session = Session::discover(settings).await?;
    let shell = Shell { session, name: name.to_owned(), failed: Cell::new(false) };
    (command.run)(&shell, args).await?;
    Ok(u8::from(shell.failed.get()).into())
}

/// Asks often at first, and then less and less.
pub async fn wait_until(mut condition: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let mut pause = Duration::from_millis(2);
    while !condition().await? {
        tokio::time::sleep(pause).await;
        pause = Duration::from_millis(500).min(pause * 3 / 2);
    }
    Ok(())
}
