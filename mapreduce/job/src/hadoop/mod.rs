//! Runs the same program on a real Hadoop cluster, through Hadoop Streaming: `minidfs export ./my-job ARGS`.
//!
//! The driver runs here and calls the `hadoop` and `mapred` commands. Each job is [`submit`]ted with this program as its
//! mapper and its reducer. There a [`task`] runs the usual engine between standard input and standard output.

mod lines;
mod submit;
mod task;

use std::{
    any::{TypeId, type_name},
    env,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use minidfs_formats::{KeyValueTextInput, NLineInput, TextInput};
pub use submit::submit;
pub use task::{is_task, run_task};

use crate::{Error, Result, TextBuf};

/// Set in the environment of a driver that is to use Hadoop.
pub const EXPORT_VARIABLE: &str = "MINIDFS_EXPORT";

pub fn is_export() -> bool {
    env::var_os(EXPORT_VARIABLE).is_some()
}

pub fn cannot_carry(feature: impl std::fmt::Display) -> Error {
    format!("Hadoop Streaming cannot carry {feature}").into()
}

/// An input format, as far as Streaming can use it.
#[derive(Clone, Copy, PartialEq)]
pub enum InputKind {
    Text,
    NLine,
    KeyValue,
    Other(&'static str),
}

impl InputKind {
    pub fn of<F: 'static>() -> Self {
        match TypeId::of::<F>() {
            id if id == TypeId::of::<TextInput>() => Self::Text,
            id if id == TypeId::of::<NLineInput>() => Self::NLine,
            id if id == TypeId::of::<KeyValueTextInput>() => Self::KeyValue,
            _ => Self::Other(type_name::<F>()),
        }
    }
}

/// One of Hadoop's commands, from `HADOOP_HOME` or else from the path.
fn command(name: &str) -> Command {
    let mut command =
        Command::new(env::var_os("HADOOP_HOME").map_or(name.into(), |home| PathBuf::from(home).join("bin").join(name)));
    command.env_remove(EXPORT_VARIABLE);
    command
}

fn not_started(command: &Command, cause: std::io::Error) -> Error {
    format!("cannot run {}: {cause}; set HADOOP_HOME to a Hadoop installation", command.get_program().display()).into()
}

/// Runs `hadoop fs`, and gives its standard output.
pub fn shell(args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let mut command = command("hadoop");
    command.arg("fs").args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().map_err(|cause| not_started(&command, cause))?;
    let written = child.stdin.take().expect("piped above").write_all(input);
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(format!("hadoop fs {} failed with {}", args.join(" "), output.status).into());
    }
    Ok(written.map(|()| output.stdout)?)
}

pub fn exists(path: &str) -> Result<bool> {
    let mut command = command("hadoop");
    Ok(command.args(["fs", "-test", "-e", path]).status().map_err(|cause| not_started(&command, cause))?.success())
}

pub fn read(path: &str) -> Result<TextBuf> {
    let listing = String::from_utf8(shell(&["-ls", "-C", path], &[])?)?;
    let is_visible = |file: &&str| !file.rsplit('/').next().unwrap_or(file).starts_with(['_', '.']);
    let files: Vec<&str> = listing.lines().filter(is_visible).collect();
    Ok(TextBuf(if files.is_empty() { Vec::new() } else { shell(&[&["-text"], &files[..]].concat(), &[])? }))
}
