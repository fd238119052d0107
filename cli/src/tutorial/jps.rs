//! `jps`, which every tutorial runs to see whether the daemons are up.

use std::{
    env,
    ffi::OsString,
    process::{Command, ExitCode},
};

use minidfs_client::home::Home;
use minidfs_protocol::Result;

use crate::{cluster::local, output::say};

/// Lists our processes under the names of the Hadoop daemons whose work they do, and then the real Java processes.
pub fn jps(home: &Home, args: &[OsString]) -> Result<ExitCode> {
    for (name, pid) in local::running(home)? {
        let roles = if name == local::MASTER { ["NameNode", "ResourceManager"] } else { ["DataNode", "NodeManager"] };
        if args.iter().any(|arg| arg == "-q") {
            say!("{pid}");
        } else {
            roles.iter().for_each(|role| say!("{pid} {role}"));
        }
    }
    // A link to any minidfs binary, under a name that is not its own, is ours or another cluster's.
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).filter_map(|dir| dir.join("jps").canonicalize().ok());
    match candidates.find(|program| program.ends_with("jps")) {
        Some(real) => Ok(u8::from(!Command::new(real).args(args).status()?.success()).into()),
        None => Ok(ExitCode::SUCCESS),
    }
}
