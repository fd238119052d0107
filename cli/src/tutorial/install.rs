//! `minidfs env`: the folder that stands in for a Hadoop installation, and the variables that point at it.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use minidfs_client::{
    home::{HOME_VARIABLE, Home},
    site::CONF_DIR_VARIABLE,
};
use minidfs_protocol::{Context, Result};

use super::{HADOOP_VERSION, PROGRAMS};
use crate::{cluster::create_private_dir, output::say};

#[derive(clap::Args)]
pub struct EnvArgs {
    /// Print it for the fish shell: minidfs env --fish | source
    #[arg(long)]
    fish: bool,
}

const EMPTY_SITE_FILE: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n</configuration>\n";

pub fn env(home: &Home, args: EnvArgs) -> Result<()> {
    let root = home.dir().join("hadoop");
    create_private_dir(home.dir())?;
    lay_out(&root, &crate::own_program()?).context(|| format!("cannot fill {}", root.display()))?;
    let quoted = |path: &Path| shell_words::quote(&path.to_string_lossy()).into_owned();
    let variables =
        [(HOME_VARIABLE, home.dir()), ("HADOOP_HOME", &root), (CONF_DIR_VARIABLE, &root.join("etc/hadoop"))];
    for (name, path) in variables {
        if args.fish { say!("set -gx {name} {};", quoted(path)) } else { say!("export {name}={};", quoted(path)) }
    }
    let [bin, sbin] = ["bin", "sbin"].map(|name| quoted(&root.join(name)));
    if args.fish {
        say!("set -gx PATH {bin} {sbin} $PATH;")
    } else {
        say!("export PATH={bin}:{sbin}:\"$PATH\";")
    }
    Ok(())
}

fn lay_out(root: &Path, binary: &Path) -> std::io::Result<()> {
    for program in PROGRAMS.iter().chain(&["minidfs"]) {
        let link = in_folder(root, if program.ends_with(".sh") { "sbin" } else { "bin" }, program)?;
        if link.exists() && !link.is_symlink() {
            return Err(std::io::Error::other("it holds a real Hadoop; set MINIDFS_HOME to a folder of its own"));
        }
        if fs::read_link(&link).ok().as_deref() != Some(binary) {
            // Made aside and renamed, since another terminal may be using it.
            let aside = link.with_extension(std::process::id().to_string());
            symlink(binary, &aside)?;
            fs::rename(aside, link)?;
        }
    }
    // The jars are empty. Tutorials find them with a wildcard and mrjob by a search, and `jar` knows them by name.
    let files = [
        ("etc/hadoop", "core-site.xml", EMPTY_SITE_FILE),
        ("etc/hadoop", "hdfs-site.xml", EMPTY_SITE_FILE),
        ("etc/hadoop", "mapred-site.xml", EMPTY_SITE_FILE),
        ("etc/hadoop", "yarn-site.xml", EMPTY_SITE_FILE),
        ("share/hadoop/mapreduce", &format!("hadoop-mapreduce-examples-{HADOOP_VERSION}.jar"), ""),
        ("share/hadoop/tools/lib", &format!("hadoop-streaming-{HADOOP_VERSION}.jar"), ""),
    ];
    for (folder, name, contents) in files {
        let file = in_folder(root, folder, name)?;
        if !file.exists() {
            fs::write(file, contents)?;
        }
    }
    Ok(())
}

fn in_folder(root: &Path, folder: &str, name: &str) -> std::io::Result<PathBuf> {
    fs::create_dir_all(root.join(folder)).map(|()| root.join(folder).join(name))
}
