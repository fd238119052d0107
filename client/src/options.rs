//! The options that every command and every job takes before its own: `-D key=value`, `-fs URL` and `-conf FILE`.

use std::path::Path;

use minidfs_protocol::{Result, Settings, bail, settings::cluster};

use crate::site::read_site_file;

/// What a word processor or a web page turns a hyphen into.
pub const LONG_DASHES: [char; 7] = ['‐', '‑', '‒', '–', '—', '−', '－'];

/// Applies `option` if it is one of these. `value` gives the word after it.
pub fn apply(option: &str, value: impl FnOnce() -> Result<String>, settings: &mut Settings) -> Result<bool> {
    let is_assignment = |name: &str| name == "D" || name.starts_with('D') && name.contains('=');
    match option {
        "-D" => settings.assign(&value()?)?,
        "-fs" => settings.set(cluster::DEFAULT_FS, value()?),
        "-conf" => read_site_file(Path::new(&value()?), settings)?,
        _ if option.strip_prefix('-').is_some_and(is_assignment) => settings.assign(&option[2..])?,
        _ if option.strip_prefix(LONG_DASHES).is_some_and(is_assignment) => {
            bail!(InvalidArgument, "{option} starts with a long dash, as if pasted from a document; type -D")
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Says which of these settings mean something to Hadoop but nothing here.
pub fn notice_unused(settings: &Settings) {
    let unused: Vec<&str> = settings.without_effect().collect();
    if !unused.is_empty() {
        eprintln!("minidfs: note: no effect here: {}", unused.join(", "));
    }
}
