//! Writes records for a script to read.

use minidfs_formats::{Writable, sequence_file};

use super::{Framing, typed_bytes, write_text};

#[derive(Clone)]
pub struct Feeder {
    pub framing: Framing,
    pub separator: Vec<u8>,
}

impl Feeder {
    /// Only text can leave the key out.
    #[inline(always)]
    pub fn write(&self, key: Option<Writable>, value: Writable, out: &mut Vec<u8>) {
        // The usual case is worth having inside the caller's loop.
        if let (Framing::Text, Some(Writable::Text(key)), &[separator], Writable::Text(value)) =
            (self.framing, key, &self.separator[..], value)
        {
            out.extend_from_slice(key);
            out.push(separator);
            out.extend_from_slice(value);
            out.push(b'\n');
        } else {
            self.write_any(key, value, out);
        }
    }

    fn write_any(&self, key: Option<Writable>, value: Writable, out: &mut Vec<u8>) {
        match self.framing {
            Framing::Text => {
                if let Some(key) = key {
                    write_text(key, out);
                    out.extend_from_slice(&self.separator);
                }
                write_text(value, out);
                out.push(b'\n');
            }
            Framing::KeyOnlyText => {
                write_text(key.unwrap_or(value), out);
                out.push(b'\n');
            }
            Framing::RawBytes => key.into_iter().chain([value]).for_each(|item| write_raw(item, out)),
            Framing::TypedBytes => key.into_iter().chain([value]).for_each(|item| typed_bytes::encode(item, out)),
        }
    }
}

/// Anything but bytes goes as Java serialises it, so text has its own length in front too.
fn write_raw(item: Writable, out: &mut Vec<u8>) {
    if let Writable::Bytes(_) = item {
        return sequence_file::encode(item, out);
    }
    let mut serialised = Vec::new();
    sequence_file::encode(item, &mut serialised);
    sequence_file::encode(Writable::Bytes(&serialised), out);
}
