//! `-chmod`, `-chown` and `-chgrp`.

use std::{fs, io, os::unix::fs::PermissionsExt};

use minidfs_client::FsPath;
use minidfs_protocol::{
    Context, Result, error,
    messages::namenode::{STICKY, SetOwner, SetPermission},
};
use nix::unistd::{Group, User};

use super::{Outcome, Shell, args::Args, items::Entry, misused};

pub async fn chmod(shell: &Shell, mut args: Args) -> Outcome {
    let change = args.operands.remove(0);
    if changed_mode(&change, 0, false).is_none() {
        misused!("chmod : mode '{change}' does not match the expected pattern.");
    }
    let work = async |entry: &Entry| {
        let mode = changed_mode(&change, entry.status.mode, entry.status.is_folder).expect("it was checked");
        if mode == entry.status.mode {
            return Ok(());
        }
        set_mode(entry.path(), mode).await.context(|| format!("changing permissions of '{}'", entry.shown))
    };
    shell.change(&args.operands, args.has("R"), work).await;
    Ok(())
}

/// Applies `755`, `1777` or clauses such as `u+x,go-w`. Gives `None` if `change` is none of these.
fn changed_mode(change: &str, old: u16, is_folder: bool) -> Option<u16> {
    if let Ok(mode) = u16::from_str_radix(change, 8) {
        return (matches!(change.trim_start_matches('+').len(), 3 | 4) && mode <= 0o1777).then_some(mode);
    }
    let mut mode = old;
    for clause in change.split(',') {
        let (people, rest) = clause.trim().split_at(clause.trim().find(['+', '-', '='])?);
        let mut whose = if people.is_empty() { 0o777 } else { 0 };
        for person in people.chars() {
            whose |= [0o700, 0o070, 0o007, 0o777]["ugoa".find(person)?];
        }
        let mut bits = 0;
        for access in rest[1..].chars() {
            let searchable = if is_folder || old & 0o111 != 0 { 0o111 } else { 0 };
            bits |= [0o444, 0o222, 0o111, searchable, STICKY]["rwxXt".find(access)?] & (whose | STICKY);
        }
        mode = match &rest[..1] {
            "+" => mode | bits,
            "-" => mode & !bits,
            _ => mode & !whose | bits,
        };
    }
    Some(mode)
}

pub async fn set_mode(path: &FsPath, mode: u16) -> Result<()> {
    match path.dfs_path() {
        Some(dfs_path) => path.session().caller()?.call(&SetPermission { path: dfs_path.clone(), mode }).await,
        None => Ok(fs::set_permissions(path.as_str(), fs::Permissions::from_mode(mode.into()))?),
    }
}

pub async fn chown(shell: &Shell, args: Args) -> Outcome {
    let names = &args.operands[0];
    let (owner, group) = names.split_once(':').unwrap_or((names, ""));
    if !is_plain(owner) || !is_plain(group) || owner.is_empty() && group.is_empty() {
        misused!("'{names}' does not match expected pattern for [owner][:group].");
    }
    change_owners(shell, &args, owner, group).await
}

pub async fn chgrp(shell: &Shell, args: Args) -> Outcome {
    let group = &args.operands[0];
    if !is_plain(group) || group.is_empty() {
        misused!("'{group}' does not match expected pattern for group");
    }
    change_owners(shell, &args, "", group).await
}

fn is_plain(name: &str) -> bool {
    name.chars().all(|c| c.is_alphanumeric() || "-_./@".contains(c))
}

async fn change_owners(shell: &Shell, args: &Args, owner: &str, group: &str) -> Outcome {
    let work = async |entry: &Entry| {
        let owner = Some(owner).filter(|owner| !owner.is_empty() && **owner != *entry.status.owner);
        let group = Some(group).filter(|group| !group.is_empty() && **group != *entry.status.group);
        if owner.is_none() && group.is_none() {
            return Ok(());
        }
        set_owner(entry.path(), owner, group).await.context(|| format!("changing ownership of '{}'", entry.shown))
    };
    shell.change(&args.operands[1..], args.has("R"), work).await;
    Ok(())
}

pub async fn set_owner(path: &FsPath, owner: Option<&str>, group: Option<&str>) -> Result<()> {
    if let Some(dfs_path) = path.dfs_path() {
        let [owner, group] = [owner, group].map(|name| name.map(str::to_owned));
        return path.session().caller()?.call(&SetOwner { path: dfs_path.clone(), owner, group }).await;
    }
    let unknown = |name| error!(NotFound, "{name} is not known on this machine");
    let user = owner.map(|name| User::from_name(name).ok().flatten().ok_or_else(|| unknown(name))).transpose()?;
    let group = group.map(|name| Group::from_name(name).ok().flatten().ok_or_else(|| unknown(name))).transpose()?;
    Ok(nix::unistd::chown(path.as_str(), user.map(|it| it.uid), group.map(|it| it.gid)).map_err(io::Error::from)?)
}

#[cfg(test)]
mod tests {
    use super::changed_mode;

    #[test]
    fn modes_change_as_written() {
        for (change, new) in [("1777", 0o1777), ("o-r", 0o640), ("+x", 0o755), ("u=r,go+w", 0o466), ("a+Xt", 0o1644)] {
            assert_eq!(changed_mode(change, 0o644, false), Some(new), "{change}");
        }
        assert_eq!(changed_mode("g+X", 0o600, true), Some(0o610));
        for bad in ["77", "2777", "888", "u", "z+r", "u+q", ""] {
            assert_eq!(changed_mode(bad, 0, false), None, "{bad}");
        }
    }
}
