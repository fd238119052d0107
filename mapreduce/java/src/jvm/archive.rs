//! A class-data archive, which halves the time that a new JVM takes to load Hadoop.
//!
//! Until there is one, each JVM lists the classes that it loads. Once both a driver and a task have done so, the next
//! spare driver's keeper has Java build the archive from their lists. If anything fails, JVMs start without it.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use minidfs_protocol::Result;

use super::{Recipe, Role};
use crate::runtime::{cache_dir, short_digest};

/// The first Java that archives an application's classes in every build.
const OLDEST_JAVA: u32 = 11;
/// Each new Java and each new minidfs makes another archive, of some tens of megabytes.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const ARCHIVE: &str = "classes.jsa";
const TRIED: &str = "tried";

pub struct Archive<'a> {
    recipe: &'a Recipe,
    dir: PathBuf,
    own_list: PathBuf,
}

impl<'a> Archive<'a> {
    pub fn of(recipe: &'a Recipe, slot: &Path) -> Option<Self> {
        // Java refuses an archive whose jars have been touched since.
        let files = recipe.class_path.split(':').map(Path::new).chain([recipe.java.as_path()]);
        let stamps: Vec<_> =
            files.map(|file| (file, file.metadata().and_then(|found| found.modified()).ok())).collect();
        let name = format!("archives/{}", short_digest(format!("{stamps:?}")));
        let dir = (recipe.java_version >= OLDEST_JAVA).then(|| cache_dir(&name).ok())??;
        let _ = File::open(&dir).and_then(|dir| dir.set_modified(std::time::SystemTime::now()));
        Some(Self { recipe, dir, own_list: slot.join("classes") })
    }

    /// A JVM that is not HotSpot ignores these, and none may talk about them on standard output.
    pub fn options(&self) -> Vec<String> {
        let archive = self.dir.join(ARCHIVE);
        let option = match (archive.exists(), self.dir.join(TRIED).exists()) {
            (true, _) => format!("-XX:SharedArchiveFile={}", archive.display()),
            (false, false) => format!("-XX:DumpLoadedClassList={}", self.own_list.display()),
            (false, true) => return Vec::new(),
        };
        vec![option, "-Xlog:disable".to_owned()]
    }

    /// The longest list of each role is kept.
    pub fn keep_class_list(&self) {
        let length = |file: &Path| file.metadata().map_or(0, |found| found.len());
        let kept = self.dir.join(self.recipe.role.name());
        if length(&self.own_list) > length(&kept) {
            let _ = fs::copy(&self.own_list, kept);
        }
    }

    pub fn build(&self) -> Result<()> {
        let lists = [Role::Driver, Role::Task].map(|role| fs::read_to_string(self.dir.join(role.name())));
        let lists = lists.into_iter().collect::<Result<Vec<_>, _>>()?;
        File::create_new(self.dir.join(TRIED))?;
        self.remove_unused()?;
        let (list, partial) = (self.dir.join("list"), self.dir.join("partial"));
        fs::write(&list, merge(&lists))?;
        let mut dump = Command::new(&self.recipe.java);
        dump.arg("-Xshare:dump").arg(format!("-XX:SharedClassListFile={}", list.display()));
        dump.arg(format!("-XX:SharedArchiveFile={}", partial.display())).args(["-cp", &self.recipe.class_path]);
        if dump.envs(super::utf8_locale()).stdin(Stdio::null()).status()?.success() {
            File::open(&partial)?.sync_all()?;
            fs::rename(partial, self.dir.join(ARCHIVE))?;
        }
        Ok(())
    }

    fn remove_unused(&self) -> Result<()> {
        for other in fs::read_dir(cache_dir("archives")?)?.flatten() {
            if other.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
                fs::remove_dir_all(other.path())?;
            }
        }
        Ok(())
    }
}

/// Numbers in one list mean nothing in another, a class with a source is the user's, and a last line may be cut short.
fn merge(lists: &[String]) -> String {
    let whole = lists.iter().flat_map(|list| list.split_inclusive('\n')).filter_map(|line| line.strip_suffix('\n'));
    let lines = whole.filter(|line| !line.contains(" source: ")).map(|line| line.split(" id: ").next().unwrap_or(line));
    let mut seen = BTreeSet::new();
    lines.filter(|line| seen.insert(*line)).map(|line| format!("{line}\n")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_merge_without_the_users_classes() {
        let lists =
            ["a/A id: 0\nMine id: 1 super: 0 source: x.jar\na/Cu".to_owned(), "a/B id: 0\na/A id: 1\n".to_owned()];
        assert_eq!(super::merge(&lists), "a/A\na/B\n");
    }
}
