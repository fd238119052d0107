//! The options that every command takes, before its own: `-D key=value`, `-fs URL` and `-conf FILE`.

use std::{collections::VecDeque, ffi::OsString, path::Path};

use minidfs_client::site::read_site_file;
use minidfs_protocol::{Result, Settings, bail, error, settings::cluster};

use crate::shell::args::LONG_DASHES;

/// Applies the generic options at the start of `args`, and returns the rest.
pub fn take_generic(args: Vec<OsString>, settings: &mut Settings) -> Result<Vec<OsString>> {
    let mut args = VecDeque::from(args);
    while let Some(option) = args.front().and_then(|word| word.to_str()).map(str::to_owned) {
        let mut value = || {
            let value = args.remove(1).ok_or_else(|| error!(InvalidArgument, "{option} needs a value"))?;
            text(value)
        };
        match option.as_str() {
            "-D" => settings.assign(&value()?)?,
            "-fs" => settings.set(cluster::DEFAULT_FS, value()?),
            "-conf" => read_site_file(Path::new(&value()?), settings)?,
            _ if option.starts_with("-D") && option.contains('=') => settings.assign(&option[2..])?,
            _ if option
                .strip_prefix(LONG_DASHES)
                .is_some_and(|name| name == "D" || name.starts_with('D') && name.contains('=')) =>
            {
                bail!(InvalidArgument, "{option} starts with a long dash, as if pasted from a document; type -D");
            }
            _ => break,
        }
        args.pop_front();
    }
    Ok(args.into())
}

pub fn as_text(args: Vec<OsString>) -> Result<Vec<String>> {
    args.into_iter().map(text).collect()
}

fn text(word: OsString) -> Result<String> {
    word.into_string().map_err(|word| error!(InvalidArgument, "{word:?} is not UTF-8; convmv can rename such a file"))
}

/// Says once which of these settings mean something to Hadoop but nothing here.
pub fn notice_unused(settings: &Settings) {
    let unused: Vec<&str> = settings.without_effect().collect();
    if !unused.is_empty() {
        eprintln!("minidfs: note: no effect here: {}", unused.join(", "));
    }
}
