//! Warm JVMs.
//!
//! Starting a JVM and loading Hadoop takes about a second, and a small task a hundredth of that. So a JVM outlives the
//! process that used it. Each has a [`keeper`], which lends its pipes to one borrower at a time, and kills it if the
//! borrower dies without giving it back. Killing an attempt therefore still kills the user's code.

mod archive;
pub mod keeper;
mod lease;
mod pool;

use std::{collections::BTreeMap, env, path::PathBuf, time::Duration};

pub use lease::{Channel, Lease};
use minidfs_protocol::{Result, error, os};
pub use pool::Pool;
use serde::{Deserialize, Serialize};

use crate::runtime::Runtime;

/// How to start a JVM, and how long to keep it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    pub role: Role,
    java: PathBuf,
    java_version: u32,
    class_path: String,
    options: Vec<String>,
    /// On top of those of the process that starts it.
    pub variables: BTreeMap<String, String>,
    /// The URI that it rehearses against while it waits. Empty if it should not.
    pub rehearsal: String,
    pub idle_time: Duration,
    /// The folder of a master or a worker. The JVM goes away when that process does.
    pub owner: Option<PathBuf>,
    /// Files that it must not see. One that a task starts has the worker's view already.
    pub hidden: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Used once, in the user's own folder.
    Driver,
    /// Used again and again, in a folder that each attempt fills.
    Task,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Self::Driver => "driver",
            Self::Task => "task",
        }
    }
}

impl Recipe {
    /// The user's options come last, and so win.
    pub fn new(role: Role, runtime: &Runtime, users_options: Vec<String>, idle_time: Duration) -> Self {
        let version = runtime.java.version;
        let chooses_collector =
            users_options.iter().any(|option| option.starts_with("-XX:+Use") && option.ends_with("GC"));
        let ours = [
            // One task uses one core, and this collector has no threads to compete with the others.
            (!chooses_collector, "-XX:+UseSerialGC"),
            // A driver computes little, and is ready sooner without the optimising compiler.
            (role == Role::Driver, "-XX:TieredStopAtLevel=1"),
            // Optimising a method takes as long as running it some 100,000 times. Java's own thresholds are far lower,
            // and suit a server. With them, a job of small tasks optimises all of Hadoop's code for setting one up.
            (role == Role::Task, "-XX:Tier4InvocationThreshold=150000"),
            (role == Role::Task, "-XX:Tier4MinInvocationThreshold=20000"),
            (role == Role::Task, "-XX:Tier4CompileThreshold=400000"),
            (role == Role::Task, "-XX:Tier4BackEdgeThreshold=400000"),
            (true, "-Xms64m"),
            (true, "-Dfile.encoding=UTF-8"),
            (true, "-Dlog4j.configuration=minidfs/log4j.properties"),
            (true, "-Djava.net.preferIPv4Stack=true"),
            (version >= 11, "--add-opens=java.base/java.lang=ALL-UNNAMED"),
            (version >= 22, "--enable-native-access=ALL-UNNAMED"),
            (version >= 23, "--sun-misc-unsafe-memory-access=allow"),
        ];
        let ours = ours.into_iter().filter(|(applies, _)| *applies).map(|(_, option)| option.to_owned());
        Self {
            role,
            java: runtime.java.program.clone(),
            java_version: version,
            class_path: runtime.joined_class_path(),
            options: ours.chain(users_options).collect(),
            variables: BTreeMap::new(),
            rehearsal: String::new(),
            idle_time,
            owner: None,
            hidden: Vec::new(),
        }
    }

    /// Whether the JVM is started ahead of time, with nobody waiting for it.
    fn is_spare(&self) -> bool {
        !self.rehearsal.is_empty()
    }
}

pub fn split_options(source: &str, text: &str) -> Result<Vec<String>> {
    shell_words::split(text).map_err(|cause| error!(InvalidArgument, "cannot read {source}: {cause}"))
}

/// In any other locale, Java cannot open a file with a Chinese name.
pub fn utf8_locale() -> Option<(&'static str, &'static str)> {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].iter().find_map(|name| env::var(name).ok().filter(|it| !it.is_empty()));
    let is_usable = locale.is_some_and(|name| name.to_lowercase().replace('-', "").contains("utf8")) && locale_exists();
    (!is_usable).then_some(("LC_ALL", os::UTF8_LOCALE))
}

/// A container often names a locale that it does not have.
fn locale_exists() -> bool {
    use nix::libc;
    // SAFETY: the name is a C string, and the locale that is made is freed at once.
    unsafe {
        let locale = libc::newlocale(libc::LC_ALL_MASK, c"".as_ptr(), std::ptr::null_mut());
        if !locale.is_null() {
            libc::freelocale(locale);
        }
        !locale.is_null()
    }
}
