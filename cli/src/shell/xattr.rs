//! `-getfattr` and `-setfattr`. A value is written as `"text"`, as `0x` and hexadecimal, or as `0s` and Base64.

use base64::{Engine, prelude::BASE64_STANDARD};
use minidfs_protocol::messages::namenode::{GetXAttrs, RemoveXAttr, SetXAttr, XAttr};

use super::{Outcome, Shell, args::Args, items::Entry, misused};
use crate::output::say;

pub async fn getfattr(shell: &Shell, args: Args) -> Outcome {
    let Some(encode) = encoder(args.value("e")) else {
        misused!("Invalid/unsupported encoding option specified: {}", args.value("e").unwrap_or_default());
    };
    let names = match args.value("n") {
        _ if args.has("d") => Vec::new(),
        Some(name) => vec![name.to_owned()],
        None => misused!("Must specify '-n name' or '-d' option."),
    };
    let work = async |entry: &Entry| {
        say!("# file: {}", entry.shown);
        for XAttr { name, value } in shell.call(&GetXAttrs { path: entry.dfs_path()?, names: names.clone() }).await? {
            if value.is_empty() { say!("{name}") } else { say!("{name}={}", encode(&value)) }
        }
        Ok(())
    };
    shell.walk(&args.operands, args.has("R"), work).await;
    Ok(())
}

pub async fn setfattr(shell: &Shell, args: Args) -> Outcome {
    let Some(value) = decode(args.value("v").unwrap_or_default()) else {
        misused!("the value is not valid hexadecimal or Base64; put text that starts with 0x or 0s in double quotes");
    };
    let name = match (args.value("n"), args.value("x")) {
        (Some(name), None) | (None, Some(name)) => name,
        (Some(_), Some(_)) => misused!("Can not specify both '-n name' and '-x name' option."),
        (None, None) => misused!("Must specify '-n name' or '-x name' option."),
    };
    let work = async |entry: &Entry| {
        let (path, name) = (entry.dfs_path()?, name.to_owned());
        if args.has("x") {
            return shell.call(&RemoveXAttr { path, name }).await;
        }
        let xattr = XAttr { name, value: value.clone() };
        shell.call(&SetXAttr { path, xattr, may_create: true, may_replace: true }).await
    };
    shell.each(&args.operands, work).await;
    Ok(())
}

pub fn encoder(encoding: Option<&str>) -> Option<fn(&[u8]) -> String> {
    match encoding.map(str::to_ascii_lowercase).as_deref() {
        None | Some("text") => Some(|value| format!("\"{}\"", String::from_utf8_lossy(value))),
        Some("hex") => Some(|value| format!("0x{}", hex::encode(value))),
        Some("base64") => Some(|value| format!("0s{}", BASE64_STANDARD.encode(value))),
        Some(_) => None,
    }
}

pub fn decode(text: &str) -> Option<Vec<u8>> {
    match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => hex::decode(digits).ok(),
        Some(("0s" | "0S", digits)) => BASE64_STANDARD.decode(digits).ok(),
        _ => Some(text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text).into()),
    }
}
