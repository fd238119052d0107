//! Settings, under Hadoop's names.
//!
//! Each setting that has an effect is declared once, in the catalogue of its area, with its type, its default and its
//! older spellings. Code reads it through that declaration, and `docs/settings.md` is checked against it. Any other
//! name is kept as it is, for the job to read.

pub mod cluster;
pub mod engine;
pub mod formats;
pub mod java;
pub mod namenode;
pub mod scheduling;
pub mod storage;
pub mod streaming;
mod value;

use std::{collections::BTreeMap, marker::PhantomData};

use serde::{Deserialize, Serialize};
pub use value::{ByteSize, SettingValue};

use crate::{Result, bail, error};

/// The catalogues, each under its heading in the manual.
pub const CATALOGUES: &[(&str, &[Entry])] = &[
    ("Cluster and shell", cluster::ALL),
    ("Files and DataNodes", storage::ALL),
    ("NameNode", namenode::ALL),
    ("Job input and output", formats::ALL),
    ("Sort and shuffle", engine::ALL),
    ("Scheduling", scheduling::ALL),
    ("Streaming", streaming::ALL),
    ("Java jobs", java::ALL),
];

/// What the catalogue says of one setting.
#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    /// Empty when there is none.
    pub default: &'static str,
    pub old_names: &'static [&'static str],
    pub doc: &'static str,
    /// Says what was expected, if the text is not a value of the setting's type.
    pub check: fn(&str) -> Result<(), String>,
}

/// A setting whose value is a `T`.
pub struct Setting<T> {
    pub entry: Entry,
    value: PhantomData<T>,
}

/// Declares a catalogue: `/// What it does. NAME: Type = "name", default "1", was ["old.name"];`.
macro_rules! settings {
    ($($(#[doc = $doc:literal])+ $id:ident: $type:ty = $name:literal, default $default:literal $(, was [$($old:literal),+])?;)*) => {
        $(
            $(#[doc = $doc])+
            pub const $id: super::Setting<$type> = super::Setting {
                entry: super::Entry {
                    name: $name,
                    default: $default,
                    old_names: &[$($($old),+)?],
                    doc: concat!($($doc),+),
                    check: |text| <$type as super::SettingValue>::parse(text).map(drop),
                },
                value: std::marker::PhantomData,
            };
        )*
        pub const ALL: &[super::Entry] = &[$($id.entry),*];
    };
}
use settings;

/// The catalogue's entry for a name, in its current spelling or an old one.
pub fn lookup(name: &str) -> Option<&'static Entry> {
    let mut entries = CATALOGUES.iter().flat_map(|(_, entries)| entries.iter());
    entries.find(|entry| entry.name == name || entry.old_names.contains(&name))
}

fn current_name(name: &str) -> &str {
    lookup(name).map_or(name, |entry| entry.name)
}

/// The values that somebody has set, under their current names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    /// The setting's value, or its default. A value of the wrong type is an error that names the setting.
    pub fn get<T: SettingValue>(&self, setting: Setting<T>) -> Result<T> {
        let Entry { name, default, .. } = setting.entry;
        let text = self.0.get(name).map_or(default, String::as_str);
        T::parse(text).map_err(|expected| bad_value(name, text, &expected))
    }

    /// The text that was set under any name, known or not.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(current_name(name)).map(String::as_str)
    }

    pub fn is_set<T>(&self, setting: Setting<T>) -> bool {
        self.0.contains_key(setting.entry.name)
    }

    pub fn set<T>(&mut self, setting: Setting<T>, value: impl ToString) {
        self.0.insert(setting.entry.name.to_owned(), value.to_string());
    }

    pub fn set_text(&mut self, name: &str, value: impl ToString) {
        self.0.insert(current_name(name).to_owned(), value.to_string());
    }

    /// Applies the `key=value` of a `-D` option, refusing a value that the setting cannot take.
    pub fn assign(&mut self, assignment: &str) -> Result<()> {
        let Some((name, text)) = assignment.split_once('=') else {
            bail!(InvalidArgument, "-D takes key=value, not {assignment}");
        };
        if let Some(entry) = lookup(name) {
            (entry.check)(text).map_err(|expected| bad_value(name, text, &expected))?;
        }
        self.set_text(name, text);
        Ok(())
    }

    /// Sets everything that `other` sets.
    pub fn extend(&mut self, other: &Settings) {
        self.0.extend(other.0.clone());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    /// Names that look like Hadoop's or ours but have no effect here. The user gets one notice of them.
    pub fn without_effect(&self) -> impl Iterator<Item = &str> {
        const PREFIXES: &[&str] = &["dfs.", "fs.", "hadoop.", "io.", "mapred.", "mapreduce.", "minidfs.", "yarn."];
        let names = self.0.keys().map(String::as_str);
        names.filter(|name| PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && lookup(name).is_none())
    }
}

fn bad_value(name: &str, text: &str, expected: &str) -> crate::Error {
    error!(InvalidArgument, "the setting {name} takes {expected}, not \"{text}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_valid_and_every_name_is_declared_once() {
        let mut names = std::collections::BTreeSet::new();
        for entry in CATALOGUES.iter().flat_map(|(_, entries)| entries.iter()) {
            assert_eq!((entry.check)(entry.default), Ok(()), "{}", entry.name);
            for name in entry.old_names.iter().chain([&entry.name]) {
                assert!(names.insert(name), "{name} is declared twice");
            }
        }
    }

    #[test]
    fn an_old_name_sets_the_current_one() {
        let mut settings = Settings::default();
        settings.assign("dfs.block.size=64m").unwrap();
        assert_eq!(settings.get(storage::BLOCK_SIZE), Ok(ByteSize(64 << 20)));
    }

    #[test]
    fn a_bad_value_names_its_setting() {
        let error = Settings::default().assign("dfs.blocksize=big").unwrap_err();
        assert!(error.message.contains("dfs.blocksize") && error.message.contains("big"), "{error}");
    }
}
