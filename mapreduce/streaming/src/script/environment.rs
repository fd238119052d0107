//! What a script finds in its environment: every setting, with `_` for each `.`, and which task it is part of.

use std::collections::BTreeMap;

use minidfs_engine::Task;
use minidfs_formats::FileRange;
use minidfs_protocol::{
    Result, error,
    messages::jobs::TaskKind,
    settings::{self, CATALOGUES, streaming},
};

/// Linux refuses to start a program if one variable is over 128 KiB.
const MAX_VARIABLE_BYTES: usize = 127 << 10;

pub fn variables(task: &Task, input: Option<&FileRange>) -> Result<BTreeMap<String, String>> {
    let id = task.attempt.task;
    let mut facts = vec![
        (["mapreduce.job.id", "mapred.job.id"], id.job.to_string()),
        (["mapreduce.task.id", "mapred.tip.id"], id.to_string()),
        (["mapreduce.task.attempt.id", "mapred.task.id"], task.attempt.to_string()),
        (["mapreduce.task.ismap", "mapred.task.is.map"], (id.kind == TaskKind::Map).to_string()),
        (["mapreduce.task.partition", "mapred.task.partition"], id.index.to_string()),
        (["mapreduce.job.reduces", "mapred.reduce.tasks"], task.reduces.to_string()),
    ];
    if let Some(range) = input {
        facts.extend([
            (["mapreduce.map.input.file", "map.input.file"], range.path.clone()),
            (["mapreduce.map.input.start", "map.input.start"], range.offset.to_string()),
            (["mapreduce.map.input.length", "map.input.length"], range.length.to_string()),
        ]);
    }

    let entries = CATALOGUES.iter().flat_map(|(_, entries)| entries.iter());
    let defaults = entries.filter(|entry| !entry.default.is_empty()).map(|entry| (entry.name, entry.default));
    let limit = usize::try_from(task.settings.get(streaming::TRUNCATE_LIMIT)?).unwrap_or(usize::MAX);
    let mut variables = BTreeMap::new();
    for (name, value) in defaults.chain(task.settings.iter()) {
        let value: String = value.chars().take(limit).collect();
        let old_names = settings::lookup(name).map_or(&[][..], |entry| entry.old_names);
        if name.len() + value.len() <= MAX_VARIABLE_BYTES && !name.is_empty() && !value.contains('\0') {
            variables.extend(old_names.iter().chain([&name]).map(|name| (variable_name(name), value.clone())));
        }
    }
    for (names, value) in facts {
        variables.extend(names.map(|name| (variable_name(name), value.clone())));
    }
    variables.extend(added(&task.settings.get(streaming::ENVIRONMENT)?)?);
    Ok(variables)
}

/// The variables of `-cmdenv`.
pub fn added(list: &str) -> Result<Vec<(String, String)>> {
    let words =
        shell_words::split(list).map_err(|error| error!(InvalidArgument, "cannot read -cmdenv {list}: {error}"))?;
    let pair = |word: &String| match word.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err(error!(InvalidArgument, "-cmdenv takes NAME=value, not {word}")),
    };
    words.iter().map(pair).collect()
}

fn variable_name(setting: &str) -> String {
    setting.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
