//! Lets a plain `java` command, such as an IDE's Run button, use minidfs.
//!
//! All that it takes is the bridge ahead of Hadoop on the class path, and a file that says where minidfs is.
//! `hadoop classpath` prints such a path. `minidfs ide` puts both among a Maven project's resources, which are first.

use std::{
    env, fs,
    io::{self, Cursor, Read},
    path::{Component, Path, PathBuf},
};

use minidfs_client::home::{Home, read_if_present};
use minidfs_protocol::{Context, Result, Settings, bail, error, settings::cluster};

use crate::{
    runtime::{BRIDGE_JAR, Runtime, cache_dir, short_digest},
    site,
};

/// The bridge takes this to mean the local cluster, whichever port that has.
pub const USUAL_ADDRESS: &str = "hdfs://localhost:9000";
/// Maven copies the first to the second when it builds. We fill both, so that a build is not needed.
const PROJECT_FOLDERS: [&str; 2] = ["src/main/resources", "target/classes"];
/// In the first of those: each file that we wrote, after the digest of what we wrote.
const INVENTORY: &str = "minidfs/installed.txt";
const LOG_SETTINGS: &str = "log4j.properties";

type Contents = Vec<(PathBuf, Vec<u8>)>;

pub fn class_path(settings: &Settings) -> Result<String> {
    let runtime = Runtime::find(&with_clusters_settings(settings)?)?;
    let files = support_files(true)?;
    let dir = cache_dir(&format!("conf/{}", short_digest(format!("{files:?}"))))?;
    for (name, bytes) in files.iter().filter(|(name, _)| !dir.join(name).exists()) {
        write(&dir.join(name), bytes)?;
    }
    Ok(format!("{}:{}", dir.display(), runtime.joined_class_path()))
}

fn with_clusters_settings(settings: &Settings) -> Result<Settings> {
    let mut all = Home::find()?.endpoint()?.map(|endpoint| endpoint.settings).unwrap_or_default();
    all.extend(&minidfs_client::site::with_site_settings(settings)?);
    Ok(all)
}

/// With `hdfs`, a path that names no file system is in the cluster. Otherwise it is local, as it was before.
pub fn install(project: &Path, hdfs: bool, settings: &Settings) -> Result<()> {
    if !project.join("pom.xml").is_file() {
        bail!(NotFound, "{} has no pom.xml; run this in a Maven project", std::path::absolute(project)?.display());
    }
    Runtime::find(&with_clusters_settings(settings)?)?;
    uninstall(project)?;
    let resources = project.join(PROJECT_FOLDERS[0]);
    let mut files = [bridge_files()?, support_files(hdfs)?].concat();
    files.retain(|(name, _)| name != Path::new(LOG_SETTINGS) || !resources.join(name).exists());
    if let Some((name, _)) = files.iter().find(|(name, _)| resources.join(name).exists()) {
        bail!(AlreadyExists, "{} is the project's own, and minidfs needs that name", resources.join(name).display());
    }
    let inventory = files.iter().map(|(name, bytes)| format!("{} {}\n", short_digest(bytes), name.display()));
    write(&resources.join(INVENTORY), inventory.collect::<String>().as_bytes())?;
    for folder in PROJECT_FOLDERS {
        files.iter().try_for_each(|(name, bytes)| write(&project.join(folder).join(name), bytes))?;
    }
    Ok(())
}

/// Removes what [`install`] wrote, except any file that has been changed since. Says whether there was anything.
pub fn uninstall(project: &Path) -> Result<bool> {
    let Some(inventory) = read_if_present(&project.join(PROJECT_FOLDERS[0]).join(INVENTORY))? else { return Ok(false) };
    let own_digest = short_digest(&inventory);
    let listed = inventory.lines().filter_map(|line| line.split_once(' ')).chain([(own_digest.as_str(), INVENTORY)]);
    for (digest, name) in listed {
        let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        for folder in PROJECT_FOLDERS.map(|folder| project.join(folder)) {
            let file = folder.join(name);
            if is_inside && fs::read(&file).is_ok_and(|bytes| short_digest(bytes) == digest) {
                fs::remove_file(&file)?;
                // This stops at the first folder that is not empty.
                let _ = file.ancestors().skip(1).take_while(|above| *above != folder).try_for_each(fs::remove_dir);
            }
        }
    }
    Ok(true)
}

fn bridge_files() -> io::Result<Contents> {
    let (mut jar, mut files) = (zip::ZipArchive::new(Cursor::new(BRIDGE_JAR))?, Vec::new());
    for index in 0..jar.len() {
        let (mut entry, mut bytes) = (jar.by_index(index)?, Vec::new());
        entry.read_to_end(&mut bytes)?;
        files.extend(entry.enclosed_name().map(|name| (name, bytes)));
    }
    Ok(files)
}

fn support_files(hdfs: bool) -> Result<Contents> {
    let escape = |path: &Path| path.to_string_lossy().replace('\\', "\\\\").replace('\n', "\\n");
    let (binary, home) = (escape(&env::current_exe()?.canonicalize()?), escape(Home::find()?.dir()));
    let properties = format!("binary={binary}\nhome={home}\nbridge={}\n", short_digest(BRIDGE_JAR));
    let log_settings = bridge_files()?.into_iter().find(|(name, _)| name.ends_with(LOG_SETTINGS));
    let (_, log_settings) = log_settings.ok_or_else(|| error!(NotFound, "the bridge has no {LOG_SETTINGS}"))?;
    let mut files = vec![("minidfs.properties".into(), properties.into_bytes()), (LOG_SETTINGS.into(), log_settings)];
    if hdfs {
        // Unlike our own site file, this one is read before any of our classes has run.
        let mut site = Settings::default();
        site.set(cluster::DEFAULT_FS, USUAL_ADDRESS);
        files.push(("core-site.xml".into(), site::to_xml(&site).into_bytes()));
    }
    Ok(files)
}

fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    let made = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, bytes));
    made.context(|| format!("cannot write {}", file.display()))
}
