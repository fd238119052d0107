//! Operations on the tree of files and folders.

use axum::{
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use minidfs_client::dfs::new_writer_name;
use minidfs_protocol::{
    DfsPath, Result,
    messages::namenode::{
        Concat, ContentSummary, Delete, FileStatus, GetBlockLocations, GetClusterReport, GetContentSummary,
        GetFileStatus, GetListing, GetServerDefaults, Listing, LocatedBlocks, Mkdirs, Rename, RenameMode,
        SetReplication, SetTimes, StorageReport, Truncate,
    },
    transfer::{Checksum, wire},
};
use serde_json::{Value, json};

use super::{Answer, Web, forms, query::missing};

pub async fn list(web: &Web) -> Result<Response> {
    let mut text = br#"{"FileStatuses":{"FileStatus":["#.to_vec();
    let mut start_after = String::new();
    loop {
        let page = list_page(web, start_after, &mut text).await?;
        match page.entries.last() {
            Some(last) if page.remaining > 0 => start_after = last.path.name().to_owned(),
            _ => return Ok(end_json(text, "]}}")),
        }
    }
}

pub async fn list_batch(web: &Web) -> Result<Response> {
    let mut text = br#"{"DirectoryListing":{"partialListing":{"FileStatuses":{"FileStatus":["#.to_vec();
    let page = list_page(web, web.query.text("startafter").unwrap_or_default().to_owned(), &mut text).await?;
    Ok(end_json(text, &format!(r#"]}}}},"remainingEntries":{}}}}}"#, page.remaining)))
}

/// Adds one page to the JSON array that `text` leaves open.
async fn list_page(web: &Web, start_after: String, text: &mut Vec<u8>) -> Result<Listing> {
    let page = web.call(GetListing { path: web.path(), start_after, with_locations: false }).await?;
    for entry in &page.entries {
        if !text.ends_with(b"[") {
            text.push(b',');
        }
        let suffix = if entry.path == web.path { "" } else { entry.path.name() };
        serde_json::to_writer(&mut *text, &forms::status(entry, suffix))?;
    }
    Ok(page)
}

fn end_json(mut text: Vec<u8>, ending: &str) -> Response {
    text.extend(ending.as_bytes());
    ([(CONTENT_TYPE, "application/json")], text).into_response()
}

pub async fn content_summary(web: &Web) -> Result<Value> {
    let ContentSummary { total, snapshots, name_quota, space_quota } =
        web.call(GetContentSummary { path: web.path() }).await?;
    Ok(json!({"ContentSummary": {
        "directoryCount": total.folders, "fileCount": total.files, "length": total.length, "spaceConsumed": total.space,
        "snapshotDirectoryCount": snapshots.folders, "snapshotFileCount": snapshots.files,
        "snapshotLength": snapshots.length, "snapshotSpaceConsumed": snapshots.space,
        "quota": forms::quota(name_quota), "spaceQuota": forms::quota(space_quota), "typeQuota": {},
        "ecPolicy": if total.folders == 0 { "Replicated" } else { "" },
    }}))
}

pub async fn quota_usage(web: &Web) -> Result<Value> {
    let ContentSummary { total, name_quota, space_quota, .. } =
        web.call(GetContentSummary { path: web.path() }).await?;
    Ok(json!({"QuotaUsage": {
        "fileAndDirectoryCount": total.files + total.folders, "spaceConsumed": total.space,
        "quota": forms::quota(name_quota), "spaceQuota": forms::quota(space_quota), "typeQuota": {},
    }}))
}

pub async fn locate(web: &Web) -> Result<LocatedBlocks> {
    let offset = web.query.number("offset")?.unwrap_or(0);
    let length = web.query.number("length")?.unwrap_or(i64::MAX as u64);
    web.call(GetBlockLocations { path: web.path(), offset, length, near: None }).await
}

pub async fn located_blocks(web: &Web) -> Result<Value> {
    Ok(forms::located_blocks(&locate(web).await?, &web.call(GetServerDefaults).await?.block_pool))
}

pub async fn trash_roots(web: &Web) -> Result<Value> {
    let mut homes = vec![web.home().parse::<DfsPath>()?];
    if web.query.flag("allusers", false)? {
        homes.clear();
        let mut start_after = String::new();
        loop {
            let page = web.call(GetListing { path: "/user".parse()?, start_after, with_locations: false }).await?;
            start_after = page.entries.last().map(|last| last.path.name().to_owned()).unwrap_or_default();
            homes.extend(page.entries.into_iter().filter(|entry| entry.is_folder).map(|entry| entry.path));
            if page.remaining == 0 {
                break;
            }
        }
    }
    let mut roots = Vec::new();
    for home in homes {
        let trash = web.call(GetFileStatus { path: home.join(".Trash")?, with_locations: false }).await?;
        roots.extend(trash.map(|FileStatus { path, .. }| json!({"path": path})));
    }
    Ok(json!({"Paths": (!roots.is_empty()).then_some(roots)}))
}

pub async fn server_defaults(web: &Web) -> Result<Value> {
    let defaults = web.call(GetServerDefaults).await?;
    let checksum = wire::Checksum::from(Checksum::default());
    Ok(json!({"FsServerDefaults": {
        "blockSize": defaults.block_size, "replication": defaults.replication,
        "trashInterval": defaults.trash_interval.as_secs() / 60,
        "bytesPerChecksum": checksum.bytes_per_checksum, "checksumType": checksum.kind,
        "writePacketSize": 65536, "fileBufferSize": 4096, "encryptDataTransfer": false, "keyProviderUri": "",
        "defaultStoragePolicyId": 7,
    }}))
}

pub async fn capacity(web: &Web) -> Result<Value> {
    let nodes = web.namenode.cluster_report(&GetClusterReport::default()).await?.nodes;
    let sum = |bytes: fn(&StorageReport) -> u64| -> u64 {
        nodes.iter().filter(|node| node.alive).map(|node| bytes(&node.storage)).sum()
    };
    Ok(json!({"FsStatus": {
        "capacity": sum(|disk| disk.capacity_bytes),
        "remaining": sum(|disk| disk.remaining_bytes),
        "used": sum(|disk| disk.used_bytes),
    }}))
}

pub async fn mkdirs(web: &Web) -> Answer {
    let (mode, umask) = web.query.creation_mode(0o755)?;
    web.call(Mkdirs { path: web.path(), mode, umask, create_parents: true }).await?;
    Ok(Some(json!({"boolean": true})))
}

pub async fn rename(web: &Web) -> Answer {
    let mode = match web.query.text("renameoptions") {
        None => RenameMode::IntoFolder,
        Some(_) if web.query.lists("renameoptions", "OVERWRITE") => RenameMode::Overwrite,
        Some(_) if web.query.lists("renameoptions", "TO_TRASH") => RenameMode::ToTrash,
        Some(_) => RenameMode::Exact,
    };
    let answer = web.attempt(Rename { source: web.path(), target: web.query.path("destination")?, mode }).await?;
    Ok(answer.filter(|_| mode == RenameMode::IntoFolder))
}

pub async fn delete(web: &Web) -> Answer {
    web.attempt(Delete { path: web.path(), recursive: web.query.flag("recursive", false)? }).await
}

pub async fn set_replication(web: &Web) -> Answer {
    let replication = match web.query.number("replication")? {
        Some(replication) => replication,
        None => web.call(GetServerDefaults).await?.replication,
    };
    web.attempt(SetReplication { path: web.path(), replication }).await
}

pub async fn set_times(web: &Web) -> Answer {
    // -1 leaves a time as it is.
    let time = |name| web.query.number::<i64>(name).map(|time| u64::try_from(time?).ok());
    web.change(SetTimes { path: web.path(), modified_ms: time("modificationtime")?, accessed_ms: time("accesstime")? })
        .await
}

pub async fn concat(web: &Web) -> Answer {
    let sources = web.query.required("sources")?.split(',').map(str::parse).collect::<Result<_>>()?;
    web.change(Concat { target: web.path(), sources }).await
}

pub async fn truncate(web: &Web) -> Answer {
    let length = web.query.number("newlength")?.ok_or_else(|| missing("newlength"))?;
    web.attempt(Truncate { path: web.path(), length, client: new_writer_name() }).await
}
