//! Packs the source of the job API into the binary, so that `minidfs new` works wherever the binary is copied.

use std::{env, fs::File, io, path::Path};

/// The job API, the crates that it uses, and the workspace's files that they inherit from.
const CRATES: &[&str] = &["protocol", "client", "mapreduce/formats", "mapreduce/engine", "mapreduce/job"];
const WORKSPACE_FILES: &[&str] = &["Cargo.toml", "Cargo.lock", "LICENSE"];

fn main() -> io::Result<()> {
    let packed = File::create(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("sdk.tar.gz"))?;
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(packed, flate2::Compression::default()));
    archive.mode(tar::HeaderMode::Deterministic);
    let in_crates = CRATES.iter().flat_map(|name| [format!("{name}/Cargo.toml"), format!("{name}/src")]);
    for name in in_crates.chain(WORKSPACE_FILES.iter().map(|name| (*name).to_owned())) {
        let path = Path::new("..").join(&name);
        println!("cargo::rerun-if-changed={}", path.display());
        if path.is_dir() { archive.append_dir_all(name, path)? } else { archive.append_path_with_name(path, name)? }
    }
    archive.into_inner()?.finish().map(drop)
}
