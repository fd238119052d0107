//! Taking the libraries from a Hadoop that is installed already, if it runs on the user's Java.

use std::{
    fs,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use minidfs_protocol::{Result, bail, error};

use super::artifact_of;

/// Where a release keeps its jars, and then where a folder that Maven filled does.
const FOLDERS: &[&str] = &[
    "share/hadoop/common",
    "share/hadoop/common/lib",
    "share/hadoop/hdfs",
    "share/hadoop/hdfs/lib",
    "share/hadoop/mapreduce",
    "share/hadoop/yarn",
    "lib",
];
const NEEDED: &[&str] = &["hadoop-common", "hadoop-hdfs-client", "hadoop-mapreduce-client-core"];

pub fn libraries(home: &Path, java: u32) -> Result<Vec<PathBuf>> {
    let mut jars = Vec::new();
    for entries in FOLDERS.iter().filter_map(|folder| fs::read_dir(home.join(folder)).ok()) {
        let mut found: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        // The examples are a user's jar, whose classes must start fresh in each task.
        found.retain(|jar| {
            artifact_of(jar).is_some_and(|(name, rest)| !name.ends_with("-examples") && !rest.ends_with("tests"))
        });
        found.sort();
        jars.extend(found);
    }
    let release_of = |artifact: &&str| {
        let found = jars.iter().filter_map(|jar| artifact_of(jar)).find(|(name, _)| name == artifact);
        found.map(|(_, release)| release).ok_or_else(|| error!(NotFound, "{} has no {artifact} jar", home.display()))
    };
    let release = NEEDED.iter().map(release_of).collect::<Result<Vec<_>>>()?[0];
    if !javas_for(release).is_some_and(|javas| javas.contains(&java)) {
        bail!(
            Unsupported,
            "minidfs cannot use the Hadoop {release} in {} with Java {java}; try -D minidfs.java.libraries=fetched",
            home.display()
        );
    }
    Ok(jars)
}

/// Before 3.4.3, Hadoop calls a method that Java 23 turned off.
fn javas_for(release: &str) -> Option<RangeInclusive<u32>> {
    let numbers: Vec<u32> = release.split(['.', '-']).map_while(|number| number.parse().ok()).collect();
    match numbers[..] {
        [3, 1 | 2, ..] => Some(8..=11),
        [3, 3, ..] | [3, 4, 0..=2, ..] => Some(8..=22),
        [3, 4, ..] => Some(8..=u32::MAX),
        [3, 5, ..] => Some(17..=u32::MAX),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installation_is_used_only_with_a_java_that_runs_it() {
        for (release, suited) in [
            ("2.7.3", &[][..]),
            ("3.1.3", &[8, 11]),
            ("3.3.6", &[8, 11, 17]),
            ("3.4.3", &[8, 11, 17, 25]),
            ("3.5.0", &[17, 25]),
        ] {
            let home = tempfile::tempdir().unwrap();
            let folder = home.path().join(FOLDERS[0]);
            fs::create_dir_all(&folder).unwrap();
            for artifact in NEEDED.iter().chain(&["hadoop-mapreduce-examples"]) {
                fs::write(folder.join(format!("{artifact}-{release}.jar")), "").unwrap();
            }
            let works = |java: &u32| libraries(home.path(), *java).is_ok_and(|jars| jars.len() == NEEDED.len());
            assert_eq!([8, 11, 17, 25].into_iter().filter(works).collect::<Vec<_>>(), suited, "{release}");
        }
    }
}
