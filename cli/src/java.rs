//! The commands for Java programs besides `jar`: `classpath` and `ide`.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use minidfs_protocol::{Result, Settings, bail};

use crate::output::say;

#[derive(clap::Args)]
pub struct ClasspathArgs {
    /// Hadoop's way to ask for each jar by name, which this always does
    #[arg(long)]
    glob: bool,
}

#[derive(clap::Args)]
pub struct IdeArgs {
    /// The folder that holds pom.xml
    #[arg(default_value = ".")]
    project: PathBuf,
    /// Make a plain path such as /input mean the cluster, and not the local disk
    #[arg(long)]
    hdfs: bool,
    /// Remove what this command added
    #[arg(long, conflicts_with = "hdfs")]
    undo: bool,
}

/// By its name or by its first bytes. One that is damaged is then reported as a jar.
pub fn is_jar(path: &Path) -> bool {
    let mut start = [0; 4];
    path.extension().is_some_and(|ending| ending == "jar")
        || File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"PK\x03\x04"
}

/// `hadoop com.example.Main` or `hadoop Main`, as opposed to one of Hadoop's commands.
pub fn is_class_name(word: &str) -> bool {
    let name = word.rsplit('.').next().unwrap_or(word);
    !word.starts_with('-') && (name != word || name.starts_with(char::is_uppercase))
}

pub fn classpath(settings: &Settings) -> Result<()> {
    say!("{}", minidfs_java::ide::class_path(settings)?);
    Ok(())
}

pub fn ide(IdeArgs { project, hdfs, undo }: IdeArgs, settings: &Settings) -> Result<()> {
    if undo {
        if !minidfs_java::ide::uninstall(&project)? {
            bail!(NotFound, "`minidfs ide` has added nothing to {}", project.display());
        }
        say!("This project no longer runs its jobs on minidfs.");
        return Ok(());
    }
    minidfs_java::ide::install(&project, hdfs, settings)?;
    say!("This project's jobs now run on minidfs when you press Run. Keep the cluster started: `minidfs start`.");
    if hdfs {
        say!("A plain path is in the cluster, and file:///data/a.txt is local.");
    } else {
        say!("A plain path is local, and hdfs://localhost:9000/input is in the cluster. --hdfs turns that round.");
    }
    say!("The files for this are in src/main/resources. `minidfs ide --undo` removes them.");
    Ok(())
}
