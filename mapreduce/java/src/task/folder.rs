//! A JVM cannot change its current folder, so each attempt's files are linked into the one that it has.

use std::{env, fs, io, os::unix::fs::symlink, path::Path};

use minidfs_protocol::{Context, Result, Settings, messages::jobs::TaskLaunch};

use super::CLASS_PATH_PREFIX;

const DRIVERS_FOLDER: &str = "mapreduce.job.working.dir";
const MAX_DRIVERS_ENTRIES: usize = 1000;

pub fn fill(folder: &Path, launch: &TaskLaunch) -> Result<()> {
    let own = env::current_dir()?;
    for file in launch.spec.files.iter().filter(|file| !file.name.starts_with(CLASS_PATH_PREFIX)) {
        symlink(own.join(&file.name), folder.join(&file.name)).context(|| format!("cannot link {}", file.name))?;
    }
    // A job on local paths would run in its driver's folder on Hadoop, and may open `data/words.txt` there.
    if let Some(drivers) = drivers_folder(&launch.spec.settings) {
        for entry in fs::read_dir(drivers).into_iter().flatten().flatten().take(MAX_DRIVERS_ENTRIES) {
            // A cached file of the same name wins.
            let _ = symlink(entry.path(), folder.join(entry.file_name()));
        }
    }
    Ok(())
}

fn drivers_folder(settings: &Settings) -> Option<&Path> {
    settings.text(DRIVERS_FOLDER)?.strip_prefix("file:").map(Path::new)
}

/// For the same reason, what such a job's task made in its folder belongs in the driver's.
pub fn hand_over(folder: &Path, settings: &Settings) -> Result<()> {
    let Some(drivers) = drivers_folder(settings) else { return Ok(()) };
    copy_contents(folder, drivers).context(|| format!("cannot put the task's files in {}", drivers.display()))
}

fn copy_contents(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, target) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() {
            fs::create_dir_all(&target)?;
            copy_contents(&entry.path(), &target)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

/// Links are removed, never followed.
pub fn clear(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() { fs::remove_dir_all(entry.path())? } else { fs::remove_file(entry.path())? }
    }
    Ok(())
}
