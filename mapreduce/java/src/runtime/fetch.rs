//! Fetches Hadoop's client libraries, once for each user.
//!
//! `libraries.txt` pins each jar by its checksum, so a mirror cannot change what we run. The bridge does the
//! downloading: Java speaks HTTPS already, and minidfs has no other use for it.

use std::{
    env,
    fs::File,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use minidfs_protocol::{Context, Result, Settings, bail, settings::java as options};
use reqwest::Url;

use super::{Java, cache_dir, maven::Maven};

struct Library {
    checksum: &'static str,
    length: u64,
    /// Within a Maven repository.
    path: &'static str,
    file: PathBuf,
}

impl Library {
    fn is_missing(&self) -> bool {
        !self.file.metadata().is_ok_and(|found| found.len() == self.length)
    }
}

fn pinned(dir: &Path) -> Vec<Library> {
    let parse = |line: &'static str| {
        let [checksum, length, path] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        Some(Library { checksum, length: length.parse().ok()?, path, file: dir.join(path.rsplit('/').next()?) })
    };
    let lines = include_str!("../../libraries.txt").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| parse(line).expect("a checksum, a length and a path")).collect()
}

pub fn libraries(java: &Java, bridge: &Path, settings: &Settings) -> Result<Vec<PathBuf>> {
    if let Some(bundled) = bundled() {
        return Ok(bundled);
    }
    let dir = cache_dir("libraries")?;
    let libraries = pinned(&dir);
    if libraries.iter().any(Library::is_missing) {
        let lock = File::create(dir.join("lock"))?;
        lock.lock()?;
        let missing: Vec<&Library> = libraries.iter().filter(|library| library.is_missing()).collect();
        if !missing.is_empty() {
            download(java, bridge, &missing, settings)?;
        }
    }
    Ok(libraries.into_iter().map(|library| library.file).collect())
}

/// The larger release archive has them in `share/minidfs/java`, beside the `bin` that holds this program.
fn bundled() -> Option<Vec<PathBuf>> {
    let program = env::current_exe().ok()?.canonicalize().ok()?;
    let libraries = pinned(&program.ancestors().nth(2)?.join("share/minidfs/java"));
    libraries.into_iter().map(|library| (!library.is_missing()).then_some(library.file)).collect()
}

fn download(java: &Java, bridge: &Path, missing: &[&Library], settings: &Settings) -> Result<()> {
    let maven = Maven::read_settings()?;
    let remote = settings.get(options::REPOSITORY)?.unwrap_or_else(|| maven.remote().to_owned());
    let remote = remote.trim_end_matches('/');
    let total = missing.iter().map(|library| library.length).sum();
    eprintln!("minidfs: fetching Hadoop's client libraries, once: {} from {remote}", HumanBytes(total));

    let mut command = Command::new(&java.program);
    command.args(proxy_options()).envs(crate::jvm::utf8_locale()).arg("-cp").arg(bridge).arg("minidfs.bridge.Fetch");
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.context(|| format!("cannot run {}", java.program.display()))?;
    let mut orders = String::new();
    for Library { checksum, path, file, .. } in missing {
        let local = maven.local_copy(Path::new(path)).and_then(|copy| Url::from_file_path(copy).ok());
        let local = local.map(|url| format!("{url}\t")).unwrap_or_default();
        orders += &format!("{}\t{checksum}\t{local}{remote}/{path}\n", file.display());
    }
    // A JVM that cannot start says why below.
    let _ = child.stdin.take().expect("piped").write_all(orders.as_bytes());

    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {bytes_per_sec}, {eta} left");
    let bar = ProgressBar::new(total).with_style(style.expect("a valid template"));
    for line in BufReader::new(child.stdout.take().expect("piped")).lines() {
        bar.inc(line?.parse().unwrap_or(0));
    }
    bar.finish_and_clear();
    let ending = child.wait_with_output()?;
    if !ending.status.success() {
        bail!(
            Unavailable,
            "cannot fetch {}. Try again, or name a mirror in ~/.m2/settings.xml or with -D minidfs.java.repository=URL, \
             or a Hadoop installation with -D minidfs.java.libraries=FOLDER",
            String::from_utf8_lossy(&ending.stderr).trim()
        );
    }
    Ok(())
}

/// Java ignores the variables that name a proxy to other tools.
fn proxy_options() -> Vec<String> {
    let variable = |name: &str| env::var(name).or_else(|_| env::var(name.to_uppercase())).ok();
    let mut options = Vec::new();
    for scheme in ["http", "https"] {
        if let Some(url) = variable(&format!("{scheme}_proxy")).and_then(|text| Url::parse(&text).ok())
            && let (Some(host), Some(port)) = (url.host_str(), url.port_or_known_default())
        {
            options.extend([format!("-D{scheme}.proxyHost={host}"), format!("-D{scheme}.proxyPort={port}")]);
        }
    }
    let direct = variable("no_proxy").unwrap_or_default();
    let direct = direct.split(',').map(str::trim).filter(|host| !host.is_empty()).map(|host| format!("|*{host}"));
    options.push(format!("-Dhttp.nonProxyHosts=localhost|127.*{}", direct.collect::<String>()));
    options
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_library_has_a_checksum_and_a_name_of_its_own() {
        let libraries = pinned(Path::new(""));
        assert!(libraries.iter().all(|library| hex::decode(library.checksum).unwrap().len() == 32));
        assert_eq!(libraries.iter().map(|library| &library.file).collect::<BTreeSet<_>>().len(), libraries.len());
    }
}
