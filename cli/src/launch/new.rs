//! `minidfs new`: a job crate that builds as it is.
//!
//! The crate gets its own copy of the job API's source, which this binary carries. So it always matches the cluster
//! that made it, and it can be moved or handed in as one folder.

use std::{fs, path::Path, process::ExitCode};

use minidfs_protocol::{Context, Result, bail};

use crate::output::say;

pub const HELP: &str = "\
Usage: minidfs new FOLDER

Writes a Rust job crate there: a word count to start from, with a unit test.
";

const SDK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sdk.tar.gz"));
const SDK_FOLDER: &str = "minidfs-sdk";
const MANIFEST: &str = include_str!("template/Cargo.toml.in");
const MAIN: &str = include_str!("template/main.rs");

pub fn create(folder: &Path) -> Result<ExitCode> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_allowed) {
        bail!(InvalidArgument, "\"{name}\" cannot name a crate: start with a letter, and use a-z, 0-9, - and _");
    }
    if matches!(&*name, "build" | "deps" | "examples" | "incremental" | "test") || name.starts_with("minidfs") {
        bail!(InvalidArgument, "\"{name}\" cannot name a job's crate, as cargo or minidfs uses it; try my-{name}");
    }
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        bail!(AlreadyExists, "{} already exists and is not empty; name another folder", folder.display());
    }
    write_files(folder, &name).context(|| format!("cannot write {}", folder.display()))?;
    say!("Wrote {}. The job is in src/main.rs. Next, in that folder:", folder.display());
    say!("  cargo test\n  cargo build --release\n  minidfs run target/release/{name} src/main.rs out");
    Ok(ExitCode::SUCCESS)
}

fn write_files(folder: &Path, name: &str) -> std::io::Result<()> {
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("Cargo.toml"), MANIFEST.replace("{name}", name))?;
    fs::write(folder.join("src/main.rs"), MAIN)?;
    fs::write(folder.join(".gitignore"), "/target\n/out\n")?;
    tar::Archive::new(flate2::read::GzDecoder::new(SDK)).unpack(folder.join(SDK_FOLDER))?;
    // With our lock file, cargo picks the versions that we tested.
    fs::rename(folder.join(SDK_FOLDER).join("Cargo.lock"), folder.join("Cargo.lock"))
}
