//! What a Java job runs on: the user's Java, Hadoop's client libraries, and our bridge.

mod fetch;
mod installation;
mod java;
mod maven;

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
};

pub use java::Java;
use minidfs_protocol::{Context, Result, Settings, error, settings::java as options};

/// Built from `bridge/` by `scripts/build-bridge`, so that building minidfs needs no Java.
pub const BRIDGE_JAR: &[u8] = include_bytes!("../../bridge.jar");
const FETCHED: &str = "fetched";

#[derive(Clone)]
pub struct Runtime {
    pub java: Java,
    /// The bridge comes first, because it stands in for two of Hadoop's classes.
    pub class_path: Vec<PathBuf>,
    /// Where the libraries are from, unless they were fetched.
    installation: Option<PathBuf>,
}

impl Runtime {
    /// Fetches the libraries if this is the first time.
    pub fn find(settings: &Settings) -> Result<Self> {
        let java = Java::find(settings)?;
        let bridge = install_bridge()?;
        let installed = match settings.get(options::LIBRARIES)? {
            Some(word) if word == FETCHED => None,
            Some(folder) => {
                let folder = std::path::absolute(folder)?;
                Some((installation::libraries(&folder, java.version)?, folder))
            }
            None => env::var_os("HADOOP_HOME")
                .and_then(|folder| std::path::absolute(folder).ok())
                .and_then(|folder| Some((installation::libraries(&folder, java.version).ok()?, folder))),
        };
        let (libraries, installation) = match installed {
            Some((libraries, folder)) => (libraries, Some(folder)),
            None => (fetch::libraries(&java, &bridge, settings)?, None),
        };
        Ok(Self { java, class_path: [vec![bridge], libraries].concat(), installation })
    }

    /// A task uses what its driver used. On a host that lacks that, it uses the host's own.
    pub fn for_task(job: &Settings) -> Result<Self> {
        let mut settings = job.clone();
        for setting in [options::JAVA_HOME, options::LIBRARIES] {
            let name = setting.entry.name;
            if job.get(setting)?.is_some_and(|folder| folder != FETCHED && !Path::new(&folder).exists()) {
                settings.set_text(name, "");
            }
        }
        Self::find(&settings)
    }

    pub fn note_in(&self, job: &mut Settings) {
        job.set(options::JAVA_HOME, self.java.home().display());
        job.set(options::LIBRARIES, self.installation.as_deref().unwrap_or(Path::new(FETCHED)).display());
    }

    pub fn joined_class_path(&self) -> String {
        self.class_path.iter().map(|jar| jar.to_string_lossy()).collect::<Vec<_>>().join(":")
    }
}

/// What all of a user's clusters share, and can make again.
pub fn cache_dir(name: &str) -> Result<PathBuf> {
    let cache =
        dirs::cache_dir().ok_or_else(|| error!(NotFound, "this user has no home folder; set XDG_CACHE_HOME"))?;
    let dir = cache.join("minidfs/java").join(name);
    fs::create_dir_all(&dir).context(|| format!("cannot create {} (XDG_CACHE_HOME moves it)", dir.display()))?;
    Ok(dir)
}

pub fn short_digest(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_hex()[..16].to_owned()
}

fn install_bridge() -> Result<PathBuf> {
    let dir = cache_dir("bridge")?;
    let jar = dir.join(format!("minidfs-bridge-{}.jar", short_digest(BRIDGE_JAR)));
    if !jar.metadata().is_ok_and(|found| found.len() == BRIDGE_JAR.len() as u64) {
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(BRIDGE_JAR)?;
        file.persist(&jar).map_err(|failure| failure.error)?;
    }
    Ok(jar)
}

/// `guava` for `guava-32.0.1-jre.jar`, and then the rest of the name.
pub fn artifact_of(jar: &Path) -> Option<(&str, &str)> {
    let name = jar.file_name()?.to_str()?.strip_suffix(".jar")?;
    let mut dashes = name.match_indices('-').map(|(at, _)| at);
    let dash = dashes.find(|at| name[at + 1..].starts_with(|c: char| c.is_ascii_digit()))?;
    Some((&name[..dash], &name[dash + 1..]))
}
