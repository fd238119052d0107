//! A cluster of real processes in a temporary folder, driven through the command line as a user would.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

use minidfs_client::home::ProcessLock;
use serde_json::Value;
use tempfile::TempDir;

use crate::{Ran, binary};

/// It is stopped when dropped. If the test failed, the ends of the logs are printed, and with
/// `KEEP_FAILED_CLUSTER` set its folder stays.
pub struct Cluster {
    folder: TempDir,
}

impl Cluster {
    /// Four workers in two racks.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// `options` are those of `minidfs start`, such as `["--workers", "1", "-D", "minidfs.worker.dead-after=2s"]`.
    pub fn start_with(options: &[&str]) -> Self {
        let cluster = Self::not_started();
        cluster.ok(&[&["start", "--http-port", "0", "--rpc-port", "0"], options].concat());
        cluster
    }

    /// Only the folders.
    pub fn not_started() -> Self {
        let folder = tempfile::Builder::new().prefix("minidfs-test-").tempdir().unwrap();
        fs::create_dir(folder.path().join("work")).unwrap();
        Self { folder }
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// A path in the local folder where commands run.
    pub fn local(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join("work").join(name)
    }

    /// Writes a file in that folder.
    pub fn write_local(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.local(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Any program, set up to find this cluster and no other.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.local("")).stdin(Stdio::null());
        command.env("MINIDFS_HOME", self.home()).env("MINIDFS", binary());
        command.env_remove("HADOOP_CONF_DIR").env_remove("HADOOP_HOME").env_remove("HADOOP_USER_NAME");
        command
    }

    /// `minidfs ARGS`, not yet started.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(binary());
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert_eq!(ran.code, Some(0), "minidfs {}\n{}{}", args.join(" "), ran.stdout, ran.stderr);
        ran.stdout
    }

    /// The standard error of a command that must fail.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert!(ran.code.is_some_and(|code| code != 0), "minidfs {} gave {ran:?}", args.join(" "));
        ran.stderr
    }

    /// Makes a file in the cluster, with any missing parents.
    #[track_caller]
    pub fn put(&self, path: &str, contents: impl AsRef<[u8]>) {
        self.put_with(&[], path, contents);
    }

    /// `options` are generic ones, such as `["-D", "dfs.blocksize=16"]`.
    #[track_caller]
    pub fn put_with(&self, options: &[&str], path: &str, contents: impl AsRef<[u8]>) {
        let source = tempfile::NamedTempFile::new_in(self.folder.path()).unwrap();
        fs::write(&source, contents).unwrap();
        self.ok(&["-mkdir", "-p", &format!("{path}/..")]);
        self.ok(&[options, &["-put", "-f", source.path().to_str().unwrap(), path]].concat());
    }

    #[track_caller]
    pub fn cat(&self, pattern: &str) -> Vec<u8> {
        let output = self.command(&["-cat", pattern]).output().unwrap();
        assert!(output.status.success(), "-cat {pattern}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    /// What `status --json` says.
    #[track_caller]
    pub fn status(&self) -> Value {
        serde_json::from_str(&self.ok(&["status", "--json"])).unwrap()
    }

    /// Such as `http://127.0.0.1:41234`.
    pub fn http(&self) -> String {
        self.status()["http"].as_str().unwrap().to_owned()
    }

    pub fn secret(&self) -> String {
        fs::read_to_string(self.home().join("secret")).unwrap().trim().to_owned()
    }

    pub fn datanode_dir(&self, worker: &str) -> PathBuf {
        self.process_dir(worker).join("datanode")
    }

    /// The folder of a worker, or of `master`.
    pub fn process_dir(&self, name: &str) -> PathBuf {
        if name == "master" { self.home().join(name) } else { self.home().join("workers").join(name) }
    }

    pub fn pid_if_running(&self, name: &str) -> Option<u32> {
        ProcessLock::holder(&self.process_dir(name)).unwrap()
    }

    #[track_caller]
    pub fn pid(&self, name: &str) -> u32 {
        self.pid_if_running(name).unwrap_or_else(|| panic!("{name} has died"))
    }

    pub fn log(&self, name: &str) -> String {
        fs::read_to_string(self.home().join(format!("logs/{name}.log"))).unwrap()
    }

    /// Kills a worker, or `master`, with no warning.
    #[track_caller]
    pub fn kill(&self, name: &str) {
        self.ok(&["node", "kill", name]);
    }

    /// Starts whatever has stopped, on the ports that it had.
    #[track_caller]
    pub fn revive(&self) {
        self.ok(&["node", "start"]);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.command(&["stop"]).output();
        if thread::panicking() {
            if std::env::var_os("KEEP_FAILED_CLUSTER").is_some() {
                self.folder.disable_cleanup(true);
                eprintln!("the cluster is kept in {}", self.home().display());
            }
            for log in fs::read_dir(self.home().join("logs")).into_iter().flatten().flatten() {
                let text = fs::read_to_string(log.path()).unwrap_or_default();
                let lines: Vec<&str> = text.lines().collect();
                eprintln!("--- {}\n{}", log.file_name().display(), lines[lines.len().saturating_sub(15)..].join("\n"));
            }
        }
    }
}
