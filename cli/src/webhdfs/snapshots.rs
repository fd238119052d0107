//! Operations on snapshots.

use minidfs_protocol::{
    Result,
    messages::namenode::{
        CreateSnapshot, DeleteSnapshot, Difference, GetSnapshotDiff, ListSnapshots, ListSnapshottable, RenameSnapshot,
        SetSnapshottable, SnapshotStatus, SnapshottableFolder,
    },
};
use serde_json::{Value, json};

use super::{Answer, Web, forms};

pub async fn allow(web: &Web, allowed: bool) -> Answer {
    web.change(SetSnapshottable { path: web.path(), allowed }).await
}

pub async fn create(web: &Web) -> Answer {
    let name = web.query.text("snapshotname").map(str::to_owned);
    Ok(Some(json!({"Path": web.call(CreateSnapshot { path: web.path(), name }).await?})))
}

pub async fn delete(web: &Web) -> Answer {
    web.change(DeleteSnapshot { path: web.path(), name: web.query.required("snapshotname")?.to_owned() }).await
}

pub async fn rename(web: &Web) -> Answer {
    let [old_name, new_name] =
        ["oldsnapshotname", "snapshotname"].map(|name| web.query.required(name).map(str::to_owned));
    web.change(RenameSnapshot { path: web.path(), old_name: old_name?, new_name: new_name? }).await
}

pub async fn diff(web: &Web) -> Result<Value> {
    let [from, to] = ["oldsnapshotname", "snapshotname"].map(|name| web.query.text(name).unwrap_or_default());
    let differences = web.call(GetSnapshotDiff { path: web.path(), from: from.to_owned(), to: to.to_owned() }).await?;
    let describe = |difference| match difference {
        Difference::Modified(path) => json!({"type": "MODIFY", "sourcePath": path}),
        Difference::Created(path) => json!({"type": "CREATE", "sourcePath": path}),
        Difference::Deleted(path) => json!({"type": "DELETE", "sourcePath": path}),
        Difference::Renamed { from, to } => json!({"type": "RENAME", "sourcePath": from, "targetPath": to}),
    };
    Ok(json!({"SnapshotDiffReport": {
        "diffList": Vec::from_iter(differences.into_iter().map(describe)),
        "fromSnapshot": from, "snapshotRoot": web.path, "toSnapshot": to,
    }}))
}

pub async fn list(web: &Web) -> Result<Value> {
    let snapshots = web.call(ListSnapshots { path: web.path() }).await?;
    let describe = |SnapshotStatus { id, status }| {
        json!({
            "deletionStatus": "ACTIVE", "dirStatus": forms::status(&status, status.path.name()),
            "fullPath": status.path, "snapshotID": id,
        })
    };
    Ok(json!({"SnapshotList": Vec::from_iter(snapshots.into_iter().map(describe))}))
}

pub async fn list_snapshottable(web: &Web) -> Result<Value> {
    let folders = web.call(ListSnapshottable).await?;
    let describe = |SnapshottableFolder { status, snapshot_count, snapshot_limit }| {
        json!({
            "dirStatus": forms::status(&status, status.path.name()),
            "parentFullPath": status.path.parent().map(|parent| parent.to_string()).unwrap_or_default(),
            "snapshotNumber": snapshot_count, "snapshotQuota": snapshot_limit,
        })
    };
    Ok(json!({"SnapshottableDirectoryList": Vec::from_iter(folders.into_iter().map(describe))}))
}
