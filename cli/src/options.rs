//! The generic options at the front of a command line.

use std::{collections::VecDeque, ffi::OsString};

use minidfs_client::options::apply;
pub use minidfs_client::options::notice_unused;
use minidfs_protocol::{Result, Settings, error};

/// Applies the generic options at the start of `args`, and returns the rest.
pub fn take_generic(args: Vec<OsString>, settings: &mut Settings) -> Result<Vec<OsString>> {
    let mut args = VecDeque::from(args);
    while let Some(option) = args.front().and_then(|word| word.to_str()).map(str::to_owned) {
        let value = || text(args.remove(1).ok_or_else(|| error!(InvalidArgument, "{option} needs a value"))?);
        if !apply(&option, value, settings)? {
            break;
        }
        args.pop_front();
    }
    Ok(args.into())
}

/// The reverse, for a program that we start.
pub fn as_options(settings: &Settings) -> impl Iterator<Item = String> {
    settings.iter().flat_map(|(name, value)| ["-D".to_owned(), format!("{name}={value}")])
}

pub fn as_text(args: Vec<OsString>) -> Result<Vec<String>> {
    args.into_iter().map(text).collect()
}

fn text(word: OsString) -> Result<String> {
    word.into_string().map_err(|word| error!(InvalidArgument, "{word:?} is not UTF-8; convmv can rename such a file"))
}
