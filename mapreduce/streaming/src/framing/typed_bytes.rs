//! Typed bytes: each key and value is a type code and then its contents, with numbers big-endian.
//!
//! ```text
//! 0 bytes, 7 string, 50 to 200 the script's own   a length of four bytes, then that many
//! 1 byte, 2 boolean, 3 int, 4 long, 5 float, 6 double
//! 8 vector, 10 map                                a count of four bytes, then that many items, or pairs
//! 9 list                                          items, then 255
//! ```

use minidfs_formats::Writable;
use minidfs_protocol::{Result, bail};

const BYTES: u8 = 0;
const BYTE: u8 = 1;
const BOOLEAN: u8 = 2;
const INT: u8 = 3;
const LONG: u8 = 4;
const FLOAT: u8 = 5;
const DOUBLE: u8 = 6;
const STRING: u8 = 7;
const VECTOR: u8 = 8;
const LIST: u8 = 9;
const MAP: u8 = 10;
const LIST_END: u8 = 255;

/// Keeps a damaged stream from overflowing the stack.
const MAX_DEPTH: usize = 200;

pub fn encode(item: Writable, out: &mut Vec<u8>) {
    let (code, contents): (u8, &[u8]) = match item {
        Writable::Null => (BYTES, &[]),
        Writable::Bytes(bytes) => (BYTES, bytes),
        Writable::Boolean(value) => (BOOLEAN, &[value.into()]),
        Writable::Int(value) => (INT, &value.to_be_bytes()),
        Writable::Long(value) => (LONG, &value.to_be_bytes()),
        Writable::Float(value) => (FLOAT, &value.to_be_bytes()),
        Writable::Double(value) => (DOUBLE, &value.to_be_bytes()),
        Writable::Text(text) => (STRING, text),
    };
    out.push(code);
    if let BYTES | STRING = code {
        out.extend((contents.len() as u32).to_be_bytes());
    }
    out.extend_from_slice(contents);
}

/// How long the first item is, if all of it is there.
pub fn length(bytes: &[u8]) -> Result<Option<usize>> {
    let mut rest = bytes;
    Ok(skip(&mut rest, 0)?.map(|()| bytes.len() - rest.len()))
}

fn take_count(rest: &mut &[u8]) -> Option<usize> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?) as usize)
}

fn skip(rest: &mut &[u8], depth: usize) -> Result<Option<()>> {
    let Some(&code) = rest.split_off_first() else { return Ok(None) };
    let length = match code {
        BYTE | BOOLEAN => Some(1),
        INT | FLOAT => Some(4),
        LONG | DOUBLE => Some(8),
        BYTES | STRING | 50..=200 => take_count(rest),
        VECTOR | LIST | MAP if depth < MAX_DEPTH => {
            let count = if code == LIST { Some(usize::MAX) } else { take_count(rest) };
            let Some(count) = count else { return Ok(None) };
            for _ in 0..if code == MAP { 2 * count } else { count } {
                if code == LIST && rest.first() == Some(&LIST_END) {
                    break;
                } else if skip(rest, depth + 1)?.is_none() {
                    return Ok(None);
                }
            }
            Some(usize::from(code == LIST))
        }
        VECTOR | LIST | MAP => bail!(InvalidArgument, "a script's typed bytes are nested more than {MAX_DEPTH} deep"),
        _ => bail!(InvalidArgument, "a script wrote the type code {code}, which typed bytes do not have"),
    };
    Ok(length.and_then(|length| rest.split_off(..length)).map(drop))
}

/// Reads a whole item. A container becomes the text that Java would print for it, in `scratch`.
pub fn decode<'a>(item: &'a [u8], scratch: &'a mut Vec<u8>) -> Writable<'a> {
    fn number<const N: usize>(contents: &[u8]) -> [u8; N] {
        contents.try_into().expect("the item was measured")
    }
    let (code, contents) = (item[0], &item[1..]);
    match code {
        BYTE => Writable::Int(i8::from_be_bytes(number(contents)).into()),
        BOOLEAN => Writable::Boolean(contents != [0]),
        INT => Writable::Int(i32::from_be_bytes(number(contents))),
        LONG => Writable::Long(i64::from_be_bytes(number(contents))),
        FLOAT => Writable::Float(f32::from_be_bytes(number(contents))),
        DOUBLE => Writable::Double(f64::from_be_bytes(number(contents))),
        STRING => Writable::Text(&contents[4..]),
        VECTOR | LIST | MAP => {
            scratch.clear();
            write_container(code, if code == LIST { &contents[..contents.len() - 1] } else { &contents[4..] }, scratch);
            Writable::Text(scratch)
        }
        _ => Writable::Bytes(&contents[4..]),
    }
}

fn write_container(code: u8, mut items: &[u8], out: &mut Vec<u8>) {
    let is_map = code == MAP;
    out.push(if is_map { b'{' } else { b'[' });
    for index in 0.. {
        let Ok(Some(length)) = length(items) else { break };
        if index > 0 {
            out.extend_from_slice(if is_map && index % 2 == 1 { b"=" } else { b", " });
        }
        decode(&items[..length], &mut Vec::new()).write_text(out);
        items = &items[length..];
    }
    out.push(if is_map { b'}' } else { b']' });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_items_are_measured_and_printed() {
        let mut item = vec![MAP, 0, 0, 0, 1];
        encode(Writable::Text(b"k"), &mut item);
        item.push(LIST);
        [Writable::Int(-1), Writable::Double(0.5)].iter().for_each(|&number| encode(number, &mut item));
        item.push(LIST_END);
        assert_eq!(length(&item), Ok(Some(item.len())));
        assert!((0..item.len()).all(|cut| length(&item[..cut]) == Ok(None)));
        assert_eq!(decode(&item, &mut Vec::new()), Writable::Text(b"{k=[-1, 0.5]}"));
        assert!(length(&[LIST; 1000]).is_err() && length(b"\x20").is_err());
    }
}
