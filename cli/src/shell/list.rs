//! `-ls`, `-stat` and `-test`: what the NameNode knows of a path.

use std::fmt::Write;

use jiff::tz::TimeZone;
use minidfs_client::Status;
use minidfs_protocol::{
    ErrorKind, Result,
    messages::namenode::{CheckAccess, READ, WRITE, mode_symbol},
    units,
};
use nix::unistd::AccessFlags;

use super::{
    Outcome, Shell,
    args::Args,
    items::{Entry, Side},
    misused,
};
use crate::{
    output::{print, say},
    times,
};

pub async fn ls(shell: &Shell, args: Args) -> Outcome {
    list(shell, &args, args.has("R") && !args.has("d")).await
}

pub async fn lsr(shell: &Shell, args: Args) -> Outcome {
    list(shell, &args, true).await
}

async fn list(shell: &Shell, args: &Args, recursive: bool) -> Outcome {
    let mut lister = Lister { args, zone: times::local_zone(), widths: [3, 0, 0, 10], lines: String::new() };
    for item in shell.expand(&args.paths_or_here(), Side::Cluster).await {
        let Some(entry) = shell.check(item.existing()) else { continue };
        let is_opened = entry.status.is_folder && !args.has("d");
        let Some(entries) = shell.check(if is_opened { entry.children().await } else { Ok(vec![entry]) }) else {
            continue;
        };
        if is_opened && !recursive && !args.has("C") && !entries.is_empty() {
            say!("Found {} items", entries.len());
        }
        let mut waiting = lister.arrange(entries);
        while let Some(entry) = waiting.pop() {
            lister.add_line(&entry);
            if recursive && entry.status.is_folder {
                lister.flush();
                waiting.extend(lister.arrange(shell.check(entry.children().await).unwrap_or_default()));
            }
        }
        lister.flush();
    }
    Ok(())
}

struct Lister<'a> {
    args: &'a Args,
    zone: TimeZone,
    /// Of the replication, owner, group and length. They only grow, since later folders are not known yet.
    widths: [usize; 4],
    lines: String,
}

impl Lister<'_> {
    /// Makes room for one folder's entries, and sorts them with the first to print last.
    fn arrange(&mut self, mut entries: Vec<Entry>) -> Vec<Entry> {
        for Entry { status, .. } in &entries {
            let digits = |number: u64| number.max(1).ilog10() as usize + 1;
            let [owner, group] = [&status.owner, &status.group].map(|name| name.chars().count());
            let needed = [digits(status.replication.into()), owner, group, digits(status.length)];
            self.widths = std::array::from_fn(|column| self.widths[column].max(needed[column]));
        }
        entries.sort_by(|a, b| {
            let order = if self.args.has("t") {
                self.time(&b.status).cmp(&self.time(&a.status))
            } else if self.args.has("S") {
                b.status.length.cmp(&a.status.length)
            } else {
                a.path().cmp(b.path())
            };
            if self.args.has("r") { order.reverse() } else { order }
        });
        entries.reverse();
        entries
    }

    fn time(&self, status: &Status) -> u64 {
        if self.args.has("u") { status.accessed_ms } else { status.modified_ms }
    }

    fn add_line(&mut self, Entry { shown, status }: &Entry) {
        if !self.args.has("C") {
            let [replication_width, owner_width, group_width, length_width] = self.widths;
            let _ = write!(
                self.lines,
                "{}{}{:>replication_width$} {:owner_width$} {:group_width$} {}{:>length_width$} {} ",
                permissions(status.is_folder, status.mode),
                if status.has_acl { '+' } else { ' ' },
                if status.is_folder { "-".to_owned() } else { status.replication.to_string() },
                status.owner,
                status.group,
                if self.args.has("e") { "Replicated " } else { "" },
                units::size(status.length, self.args.has("h")),
                times::time(self.time(status), &self.zone, "%Y-%m-%d %H:%M"),
            );
        }
        if self.args.has("q") {
            self.lines += &shown.replace(char::is_control, "?");
        } else {
            self.lines += shown;
        }
        self.lines.push('\n');
    }

    fn flush(&mut self) {
        print(std::mem::take(&mut self.lines));
    }
}

/// Such as `drwxr-xr-x`.
pub fn permissions(is_folder: bool, mode: u16) -> String {
    format!("{}{}", if is_folder { 'd' } else { '-' }, mode_symbol(mode))
}

pub async fn stat(shell: &Shell, args: Args) -> Outcome {
    let (format, paths) = match args.operands.split_first() {
        Some((format, paths)) if format.contains('%') && !paths.is_empty() => (format.as_str(), paths),
        _ => ("%y", &args.operands[..]),
    };
    let work = async |entry: &Entry| {
        say!("{}", fill_in(format, &entry.status));
        Ok(())
    };
    shell.walk(paths, args.has("R"), work).await;
    Ok(())
}

fn fill_in(format: &str, status: &Status) -> String {
    let utc = |milliseconds| times::time(milliseconds, &TimeZone::UTC, "%Y-%m-%d %H:%M:%S");
    let mut line = String::new();
    let mut chars = format.chars();
    while let Some(c) = chars.next() {
        line += &match if c == '%' { chars.next() } else { None } {
            Some('a') => format!("{:o}", status.mode),
            Some('A') => mode_symbol(status.mode),
            Some('b') => status.length.to_string(),
            Some('F') => if status.is_folder { "directory" } else { "regular file" }.to_owned(),
            Some('g') => status.group.to_string(),
            Some('n') => status.path.name().to_owned(),
            Some('o') => status.block_size.to_string(),
            Some('r') => status.replication.to_string(),
            Some('u') => status.owner.to_string(),
            Some('x') => utc(status.accessed_ms),
            Some('X') => status.accessed_ms.to_string(),
            Some('y') => utc(status.modified_ms),
            Some('Y') => status.modified_ms.to_string(),
            other => other.unwrap_or(c).to_string(),
        };
    }
    line
}

pub async fn test(shell: &Shell, args: Args) -> Outcome {
    let question = match args.flags().collect::<Vec<_>>()[..] {
        [question] => question,
        [] => misused!("No test flag given"),
        _ => misused!("Only one test flag is allowed"),
    };
    for item in shell.expand(&args.operands, Side::Cluster).await {
        let holds = match (&item.status, question) {
            (None, _) => false,
            (Some(status), "d") => status.is_folder,
            (Some(status), "f") => !status.is_folder,
            (Some(status), "s") => status.length > 0,
            (Some(status), "z") => status.length == 0,
            (Some(status), "r") => may(shell, status, READ).await?,
            (Some(status), "w") => may(shell, status, WRITE).await?,
            (Some(_), _) => true,
        };
        if !holds {
            shell.fail_quietly();
        }
    }
    Ok(())
}

async fn may(shell: &Shell, status: &Status, access: u8) -> Result<bool> {
    let Some(path) = status.path.dfs_path() else {
        return Ok(nix::unistd::access(status.path.as_str(), AccessFlags::from_bits_truncate(access.into())).is_ok());
    };
    match shell.call(&CheckAccess { path: path.clone(), access }).await {
        Err(error) if error.kind == ErrorKind::PermissionDenied => Ok(false),
        outcome => outcome.map(|()| true),
    }
}
