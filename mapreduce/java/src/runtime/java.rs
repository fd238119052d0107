//! Finding the user's Java, and which version it is.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use minidfs_protocol::{Context, Result, Settings, bail, error, settings::java as options};

const OLDEST: u32 = 8;
const WAY_OUT: &str = "install Java 8, 11, 17 or 25, and put it on the path or name its folder in JAVA_HOME";

#[derive(Clone)]
pub struct Java {
    pub program: PathBuf,
    /// 8 for 1.8.
    pub version: u32,
}

impl Java {
    pub fn find(settings: &Settings) -> Result<Self> {
        let named = settings.get(options::JAVA_HOME)?.map(|home| (options::JAVA_HOME.entry.name, home));
        let named = named.or_else(|| Some(("JAVA_HOME", env::var("JAVA_HOME").ok().filter(|home| !home.is_empty())?)));
        let program = match named {
            Some((source, home)) => Path::new(&home)
                .join("bin/java")
                .canonicalize()
                .map_err(|_| error!(NotFound, "{source} is {home}, which has no bin/java; {WAY_OUT}"))?,
            None => env::split_paths(&env::var_os("PATH").unwrap_or_default())
                .find_map(|folder| folder.join("java").canonicalize().ok().filter(|program| program.is_file()))
                .ok_or_else(|| error!(NotFound, "a jar needs Java, and there is none here; {WAY_OUT}"))?,
        };
        let mut java = Self { program, version: 0 };
        java.version = java.read_version()?;
        if java.version < OLDEST {
            bail!(Unsupported, "{} is Java {}, which is too old; {WAY_OUT}", java.program.display(), java.version);
        }
        Ok(java)
    }

    pub fn home(&self) -> &Path {
        self.program.ancestors().nth(2).unwrap_or(&self.program)
    }

    /// The home, or for Java 8 the JDK that holds it.
    pub fn root(&self) -> &Path {
        self.home().parent().filter(|_| self.home().ends_with("jre")).unwrap_or(self.home())
    }

    /// Reading the `release` file saves starting a JVM. A wrapper script has none.
    fn read_version(&self) -> Result<u32> {
        let release = fs::read_to_string(self.root().join("release")).unwrap_or_default();
        if let Some(version) = version_after("JAVA_VERSION=\"", &release) {
            return Ok(version);
        }
        let said = Command::new(&self.program).arg("-version").stdin(Stdio::null()).output();
        let said = said.context(|| format!("cannot run {}", self.program.display()))?;
        version_after("version \"", &String::from_utf8_lossy(&said.stderr))
            .ok_or_else(|| error!(NotFound, "{} is not a working Java; {WAY_OUT}", self.program.display()))
    }
}

fn version_after(marker: &str, text: &str) -> Option<u32> {
    let (_, rest) = text.split_once(marker)?;
    rest.strip_prefix("1.").unwrap_or(rest).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(release: &str) -> Result<u32> {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join("bin")).unwrap();
        fs::write(home.path().join("bin/java"), "").unwrap();
        fs::write(home.path().join("release"), format!("JAVA_VERSION=\"{release}\"\n")).unwrap();
        let mut settings = Settings::default();
        settings.set(options::JAVA_HOME, home.path().display());
        Java::find(&settings).map(|java| java.version)
    }

    #[test]
    fn both_ways_of_numbering_are_read_and_an_old_java_is_named() {
        assert_eq!(["1.8.0_412", "11.0.23", "25", "26-ea"].map(|release| find(release).unwrap()), [8, 11, 25, 26]);
        assert!(find("1.7.0_80").unwrap_err().message.contains("is Java 7, which is too old; install"));
    }
}
