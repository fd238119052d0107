//! `-help` and `-usage`, made from a table of commands, and advice for a name that is mistyped.

use std::process::ExitCode;

use minidfs_client::options::LONG_DASHES;

use super::{
    USAGE_EXIT,
    table::{Command, find, names},
};
use crate::output::{print, say};

pub fn summary(tool: &str, commands: &[Command]) -> String {
    let mut text = format!("Usage: minidfs {tool} [-D key=value]... [-fs URL] [-conf FILE] COMMAND\n");
    for name in names(commands) {
        text +=
            &format!("\t[{}]\n", format!("{name} {}", find(commands, &name).expect("it is listed").usage).trim_end());
    }
    text + "\t[-help [cmd ...]]\n\t[-usage [cmd ...]]\n"
}

/// `-help` and `-usage`, for the named commands or for all.
pub fn show(tool: &str, commands: &[Command], asked: &[String], in_full: bool) -> ExitCode {
    let mut asked: Vec<String> = asked.iter().map(|name| format!("-{}", name.trim_start_matches('-'))).collect();
    if asked.is_empty() {
        print(summary(tool, commands));
        asked.extend(names(commands).filter(|_| in_full));
    }
    for (index, name) in asked.iter().enumerate() {
        match find(commands, name) {
            Some(command) if in_full => {
                print(format!("{}{name} {} :\n{}", if index == 0 { "" } else { "\n" }, command.usage, command.help));
            }
            Some(command) => say!("Usage: minidfs {tool} [generic options] {name} {}", command.usage),
            None => {
                complain_of_unknown(tool, commands, name);
                return USAGE_EXIT.into();
            }
        }
    }
    ExitCode::SUCCESS
}

pub fn complain_of_unknown(tool: &str, commands: &[Command], word: &str) {
    let advice =
        suggestion(word, names(commands)).unwrap_or_else(|| format!("`minidfs {tool} -usage` lists them all."));
    eprintln!("{word}: Unknown command. {advice}");
}

/// A sentence that proposes the known word which `word` is nearest to, if any is near.
pub fn suggestion(word: &str, known: impl Iterator<Item = String>) -> Option<String> {
    let bare = |word: &str| word.trim_start_matches(LONG_DASHES).trim_start_matches('-').to_lowercase();
    let distances = known.map(|name| (strsim::damerau_levenshtein(&bare(word), &bare(&name)), name));
    let (_, nearest) = distances
        .min_by_key(|(distance, _)| *distance)
        .filter(|(distance, _)| *distance <= (word.chars().count() / 3).clamp(1, 3))?;
    let why =
        if word.starts_with(LONG_DASHES) { "It starts with a long dash, as if pasted from a document. " } else { "" };
    Some(format!("{why}Did you mean {nearest}?"))
}
