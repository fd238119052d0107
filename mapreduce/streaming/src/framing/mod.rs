//! How records travel through a pipe, and how a script's output is cut back into keys and values.
//!
//! As text, a record is a line. Its key runs up to the first tab, or the Nth, and a line with too few tabs is all key.
//! The binary framings are for data that may itself hold tabs and newlines.

mod feeder;
mod parser;
pub mod typed_bytes;

pub use feeder::Feeder;
use memchr::{memchr, memmem};
use minidfs_formats::Writable;
use minidfs_protocol::{Result, Settings, bail, settings::Setting};
pub use parser::Parser;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Text,
    /// A line that is all key.
    KeyOnlyText,
    /// The key and then the value, each after four bytes that give its length, big-endian.
    RawBytes,
    TypedBytes,
}

impl Framing {
    pub fn of(settings: &Settings, setting: Setting<String>) -> Result<Self> {
        Ok(match settings.get(setting)?.to_lowercase().as_str() {
            "text" => Self::Text,
            "keyonlytext" => Self::KeyOnlyText,
            "rawbytes" => Self::RawBytes,
            "typedbytes" => Self::TypedBytes,
            other => bail!(Unsupported, "there is no -io {other}; use text, keyonlytext, rawbytes or typedbytes"),
        })
    }
}

pub fn separator(settings: &Settings, setting: Setting<String>) -> Result<Vec<u8>> {
    let name = setting.entry.name;
    let text = settings.get(setting)?;
    if text.is_empty() {
        bail!(InvalidArgument, "the separator {name} is empty; for a tab, leave it out or write $'\\t' in the shell");
    }
    Ok(text.into_bytes())
}

#[inline]
pub fn find(bytes: &[u8], separator: &[u8]) -> Option<usize> {
    match *separator {
        [byte] => memchr(byte, bytes),
        _ => memmem::find(bytes, separator),
    }
}

/// Java's `toString`.
#[inline]
pub fn write_text(item: Writable, out: &mut Vec<u8>) {
    if let Writable::Null = item { out.extend_from_slice(b"(null)") } else { item.write_text(out) }
}
