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

const LIST_END: u8 = 255;

/// Keeps a damaged stream from overflowing the stack.
const MAX_DEPTH: usize = 200;

pub fn encode(item: Writable, out: &mut Vec<u8>) {
    let (code, contents): (u8, &[u8]) = match item {
        Writable::Null => (0, &[]),
        Writable::Bytes(bytes) => (0, bytes),
        Writable::Boolean(value) => (2, &[value.into()]),
        Writable::Int(value) => (3, &value.to_be_bytes()),
        Writable::Long(value) => (4, &value.to_be_bytes()),
        Writable::Float(value) => (5, &value.to_be_bytes()),
        Writable::Double(value) => (6, &value.to_be_bytes()),
        Writable::Text(text) => (7, text),
    };
    out.push(code);
    if let 0 | 7 = code {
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
        1 | 2 => Some(1),
        3 | 5 => Some(4),
        4 | 6 => Some(8),
        0 | 7 | 50..=200 => take_count(rest),
        8..=10 if depth < MAX_DEPTH => {
            let count = if code == 9 { Some(usize::MAX) } else { take_count(rest) };
            let Some(count) = count else { return Ok(None) };
            for _ in 0..if code == 10 { 2 * count } else { count } {
                if code == 9 && rest.first() == Some(&LIST_END) {
                    break;
                } else if skip(rest, depth + 1)?.is_none() {
                    return Ok(None);
                }
            }
            Some(usize::from(code == 9))
        }
        8..=10 => bail!(InvalidArgument, "a script's typed bytes are nested more than {MAX_DEPTH} deep"),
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
        1 => Writable::Int(i8::from_be_bytes(number(contents)).into()),
        2 => Writable::Boolean(contents != [0]),
        3 => Writable::Int(i32::from_be_bytes(number(contents))),
        4 => Writable::Long(i64::from_be_bytes(number(contents))),
        5 => Writable::Float(f32::from_be_bytes(number(contents))),
        6 => Writable::Double(f64::from_be_bytes(number(contents))),
        7 => Writable::Text(&contents[4..]),
        8..=10 => {
            scratch.clear();
            write_container(code, if code == 9 { &contents[..contents.len() - 1] } else { &contents[4..] }, scratch);
            Writable::Text(scratch)
        }
        _ => Writable::Bytes(&contents[4..]),
    }
}

fn write_container(code: u8, mut items: &[u8], out: &mut Vec<u8>) {
    let is_map = code == 10;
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
        let mut item = vec![10, 0, 0, 0, 1];
        encode(Writable::Text(b"k"), &mut item);
        item.push(9);
        [Writable::Int(-1), Writable::Double(0.5)].iter().for_each(|&number| encode(number, &mut item));
        item.push(LIST_END);
        assert_eq!(length(&item), Ok(Some(item.len())));
        assert!((0..item.len()).all(|cut| length(&item[..cut]) == Ok(None)));
        assert_eq!(decode(&item, &mut Vec::new()), Writable::Text(b"{k=[-1, 0.5]}"));
        assert!(length(&[9; 1000]).is_err() && length(b"\x20").is_err());
    }
}
