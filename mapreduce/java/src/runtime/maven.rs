//! Where the user's Maven would find a library: in its local repository, or else at its mirror of Maven Central.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use minidfs_protocol::{Context, Result, error};
use roxmltree::{Document, Node};

const CENTRAL: &str = "https://repo.maven.apache.org/maven2";

#[derive(Debug, Default, PartialEq)]
pub struct Maven {
    mirror: Option<String>,
    local_repository: Option<PathBuf>,
}

impl Maven {
    /// The user's settings win over those of the installation.
    pub fn read_settings() -> Result<Self> {
        let own = dirs::home_dir().map(|home| home.join(".m2"));
        let named = ["MAVEN_HOME", "M2_HOME"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .find_map(|folder| Some(folder.join("mvn").canonicalize().ok()?.parent()?.parent()?.to_owned()));
        let mut maven = Self::default();
        for folder in own.clone().into_iter().chain(named.chain(on_path).map(|home| home.join("conf"))) {
            let file = folder.join("settings.xml");
            if let Ok(bytes) = fs::read(&file) {
                let found = Self::parse(&String::from_utf8_lossy(&bytes)).context(|| file.display())?;
                maven.mirror = maven.mirror.or(found.mirror);
                maven.local_repository = maven.local_repository.or(found.local_repository);
            }
        }
        maven.local_repository = maven.local_repository.or(own.map(|folder| folder.join("repository")));
        Ok(maven)
    }

    fn parse(xml: &str) -> Result<Self> {
        let document = Document::parse(xml).map_err(|cause| error!(InvalidArgument, "bad XML: {cause}"))?;
        let mirrors = || document.descendants().filter(|node| node.has_tag_name("mirror"));
        let mirror_of = |mirror: &Node| field(mirror, "mirrorOf").unwrap_or_default();
        let by_name = mirrors().find(|mirror| mirror_of(mirror) == "central");
        let mirror = by_name.or_else(|| mirrors().find(|mirror| covers_central(&mirror_of(mirror))));
        Ok(Self {
            mirror: mirror.and_then(|mirror| field(&mirror, "url")),
            local_repository: field(&document.root_element(), "localRepository").map(PathBuf::from),
        })
    }

    pub fn remote(&self) -> &str {
        self.mirror.as_deref().unwrap_or(CENTRAL)
    }

    pub fn local_copy(&self, path: &Path) -> Option<PathBuf> {
        Some(self.local_repository.as_ref()?.join(path)).filter(|file| file.is_file())
    }
}

fn field(parent: &Node, name: &str) -> Option<String> {
    let text = parent.children().find(|node| node.has_tag_name(name))?.text()?.trim();
    let text = text.replace("${user.home}", &dirs::home_dir().unwrap_or_default().to_string_lossy());
    Some(env::vars_os().fold(text, |text, (name, value)| {
        text.replace(&format!("${{env.{}}}", name.display()), &value.to_string_lossy())
    }))
}

fn covers_central(patterns: &str) -> bool {
    let has = |wanted: &str| patterns.split(',').any(|pattern| pattern.trim() == wanted);
    ["central", "*", "external:*"].into_iter().any(has) && !has("!central")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remote(mirrors: &[&str]) -> String {
        let rows: String = mirrors
            .iter()
            .map(|of| format!("<mirror><mirrorOf>{of}</mirrorOf><url> for {of} </url></mirror>"))
            .collect();
        let xml = format!("\u{feff}<settings xmlns=\"urn:x\"><mirrors>{rows}</mirrors></settings>");
        Maven::parse(&xml).unwrap().remote().to_owned()
    }

    #[test]
    fn the_mirror_is_the_one_that_maven_would_choose() {
        assert_eq!(remote(&["external:http:*", "*,!central", "other"]), CENTRAL);
        assert_eq!(remote(&["other", "*, !other", "external:*"]), "for *, !other");
        assert_eq!(remote(&["*", "central"]), "for central");
    }
}
