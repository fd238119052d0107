//! `-getfacl` and `-setfacl`.

use minidfs_protocol::messages::namenode::{
    AclChange, AclEntry, AclKind, AclStatus, ChangeAcl, GetAclStatus, STICKY, access_symbol,
};

use super::{Outcome, Shell, Stop, args::Args, items::Entry, misused};
use crate::output::say;

pub async fn getfacl(shell: &Shell, args: Args) -> Outcome {
    let work = async |entry: &Entry| {
        let acl = shell.call(&GetAclStatus { path: entry.dfs_path()? }).await?;
        say!("# file: {}\n# owner: {}\n# group: {}", entry.shown, acl.owner, acl.group);
        if acl.mode & STICKY != 0 {
            say!("# flags: --{}", if acl.mode & 1 != 0 { 't' } else { 'T' });
        }
        let entries = whole_acl(&acl);
        for entry in &entries {
            let mask = entries.iter().find(|mask| mask.kind == AclKind::Mask && mask.default == entry.default);
            let is_masked = entry.kind == AclKind::Group || !entry.name.is_empty();
            match mask.map(|mask| entry.access & mask.access) {
                Some(effective) if is_masked && effective != entry.access => {
                    say!("{entry}\t#effective:{}", access_symbol(effective));
                }
                _ => say!("{entry}"),
            }
        }
        say!("");
        Ok(())
    };
    shell.walk(&args.operands, args.has("R"), work).await;
    Ok(())
}

/// Adds the three entries that are stored as the mode.
pub fn whole_acl(acl: &AclStatus) -> Vec<AclEntry> {
    let middle = if acl.entries.iter().any(|entry| !entry.default) { AclKind::Mask } else { AclKind::Group };
    let from_mode = [(AclKind::User, 6), (middle, 3), (AclKind::Other, 0)].map(|(kind, shift)| AclEntry {
        default: false,
        kind,
        name: String::new(),
        access: (acl.mode >> shift & 7) as u8,
    });
    let mut entries = [&acl.entries[..], &from_mode].concat();
    entries.sort();
    entries
}

pub async fn setfacl(shell: &Shell, args: Args) -> Outcome {
    let entries = |with_access| match args.operands.as_slice() {
        [list, _] => AclEntry::parse_list(list, with_access).map_err(|error| Stop::Usage(error.message)),
        _ => misused!("Missing either <acl_spec> or <path>"),
    };
    let change = match args.flags().filter(|flag| *flag != "R").collect::<Vec<_>>()[..] {
        ["b" | "k"] if args.operands.len() > 1 => misused!("Too many arguments"),
        ["b"] => AclChange::RemoveAll,
        ["k"] => AclChange::RemoveDefault,
        ["m"] => AclChange::Modify(entries(true)?),
        ["x"] => AclChange::Remove(entries(false)?),
        ["-set"] => AclChange::Set(entries(true)?),
        _ => misused!("Give one of -b, -k, -m, -x and --set"),
    };
    let work = async |entry: &Entry| {
        let mut change = change.clone();
        // Only a folder has a default ACL, so on the way through a tree the files get the rest.
        if let AclChange::Modify(entries) | AclChange::Remove(entries) | AclChange::Set(entries) = &mut change
            && args.has("R")
            && !entry.status.is_folder
        {
            entries.retain(|entry| !entry.default);
            if entries.is_empty() {
                return Ok(());
            }
        }
        shell.call(&ChangeAcl { path: entry.dfs_path()?, change }).await
    };
    shell.change(&args.operands[args.operands.len() - 1..], args.has("R"), work).await;
    Ok(())
}
