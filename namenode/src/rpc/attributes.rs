//! The methods for modes, owners, ACLs, extended attributes, quotas and snapshots.

use minidfs_protocol::{Result, bail, messages::namenode::*, rpc::Request};
use prost::Message;

use super::{Connection, convert::*, files::path_of, wire};

/// Java's -1: a time to leave as it is, or the absence of a quota.
const UNSET: u64 = u64::MAX;
const XATTR_CREATE: u32 = 1;
const XATTR_REPLACE: u32 = 2;

fn quota_change(quota: i64) -> Result<QuotaChange> {
    Ok(match quota {
        i64::MAX => QuotaChange::Keep,
        -1 => QuotaChange::Clear,
        0.. => QuotaChange::Set(quota as u64),
        _ => bail!(InvalidArgument, "Illegal value for a quota: {quota}"),
    })
}

impl Connection {
    pub(super) async fn answer_about_attributes(&self, request: &Request) -> Result<Vec<u8>> {
        Ok(match &*request.method {
            "setReplication" => {
                let wire::Numbers { path, first, .. } = request.decode()?;
                flag(self.call(request, SetReplication { path: path.parse()?, replication: narrow(first) }).await?)
            }
            "setTimes" => {
                let wire::Numbers { path, first, second } = request.decode()?;
                let [modified_ms, accessed_ms] = [first, second].map(|time| (time != UNSET).then_some(time));
                nothing(self.call(request, SetTimes { path: path.parse()?, modified_ms, accessed_ms }).await?)
            }
            "setPermission" => {
                let wire::Mkdirs { path, masked, .. } = request.decode()?;
                nothing(self.call(request, SetPermission { path: path.parse()?, mode: masked.bits as u16 }).await?)
            }
            "setOwner" => {
                let wire::Names { path, first: owner, second: group } = request.decode()?;
                nothing(self.call(request, SetOwner { path: path.parse()?, owner, group }).await?)
            }
            "checkAccess" => {
                let wire::Numbers { path, first, .. } = request.decode()?;
                nothing(self.call(request, CheckAccess { path: path.parse()?, access: first as u8 & 7 }).await?)
            }
            method @ ("modifyAclEntries" | "removeAclEntries" | "setAcl" | "removeDefaultAcl" | "removeAcl") => {
                let wire::ChangeAcl { path, entries } = request.decode()?;
                let entries = entries.into_iter().map(wire::AclEntry::ours).collect::<Result<_>>()?;
                let change = match method {
                    "modifyAclEntries" => AclChange::Modify(entries),
                    "removeAclEntries" => AclChange::Remove(entries),
                    "setAcl" => AclChange::Set(entries),
                    "removeDefaultAcl" => AclChange::RemoveDefault,
                    _ => AclChange::RemoveAll,
                };
                nothing(self.call(request, ChangeAcl { path: path.parse()?, change }).await?)
            }
            "getAclStatus" => {
                let status = self.call(request, GetAclStatus { path: path_of(request)? }).await?;
                wrap([wire::AclStatus {
                    owner: status.owner.to_string(),
                    group: status.group.to_string(),
                    sticky: status.mode & STICKY != 0,
                    entries: status.entries.into_iter().map(Into::into).collect(),
                    permission: wire::Permission { bits: status.mode.into() },
                }])
            }
            "setXAttr" => {
                let wire::XAttrs { path, mut xattrs, flags } = request.decode()?;
                let xattr = xattrs.pop().unwrap_or_default();
                let xattr = XAttr { name: xattr.full_name(), value: xattr.value.unwrap_or_default() };
                let (may_create, may_replace) = (flags & XATTR_CREATE != 0, flags & XATTR_REPLACE != 0);
                nothing(self.call(request, SetXAttr { path: path.parse()?, xattr, may_create, may_replace }).await?)
            }
            "removeXAttr" => {
                let wire::XAttrs { path, mut xattrs, .. } = request.decode()?;
                let name = xattrs.pop().unwrap_or_default().full_name();
                nothing(self.call(request, RemoveXAttr { path: path.parse()?, name }).await?)
            }
            "getXAttrs" => {
                let wire::XAttrs { path, xattrs, .. } = request.decode()?;
                let call =
                    GetXAttrs { path: path.parse()?, names: xattrs.iter().map(wire::XAttr::full_name).collect() };
                wrap(
                    self.call(request, call).await?.into_iter().map(|one| wire::XAttr::new(&one.name, Some(one.value))),
                )
            }
            "listXAttrs" => {
                let names = self.call(request, ListXAttrs { path: path_of(request)? }).await?;
                wrap(names.iter().map(|name| wire::XAttr::new(name, None)))
            }
            "setQuota" => {
                let wire::SetQuota { path, names, space, storage_type } = request.decode()?;
                if storage_type.is_some() {
                    bail!(Unsupported, "minidfs has one storage type; set a plain space quota");
                }
                let call = SetQuota { path: path.parse()?, names: quota_change(names)?, space: quota_change(space)? };
                nothing(self.call(request, call).await?)
            }
            "getContentSummary" => {
                let ContentSummary { total, snapshots, name_quota, space_quota } =
                    self.call(request, GetContentSummary { path: path_of(request)? }).await?;
                wrap([wire::ContentSummary {
                    length: total.length,
                    files: total.files,
                    folders: total.folders,
                    name_quota: name_quota.unwrap_or(UNSET),
                    space: total.space,
                    space_quota: space_quota.unwrap_or(UNSET),
                    snapshot_length: snapshots.length,
                    snapshot_files: snapshots.files,
                    snapshot_folders: snapshots.folders,
                    snapshot_space: snapshots.space,
                    erasure_coding: if total.folders == 0 { "Replicated" } else { "" }.to_owned(),
                }])
            }
            "getQuotaUsage" => {
                let ContentSummary { total, name_quota, space_quota, .. } =
                    self.call(request, GetContentSummary { path: path_of(request)? }).await?;
                let (names, quotas) =
                    (total.files + total.folders, [name_quota, space_quota].map(|q| q.unwrap_or(UNSET)));
                wrap([wire::Statistics::of(&[names, quotas[0], total.space, quotas[1]])])
            }
            _ => self.answer_about_snapshots(request).await?,
        })
    }

    async fn answer_about_snapshots(&self, request: &Request) -> Result<Vec<u8>> {
        let names = || -> Result<_> {
            let wire::Names { path, first, second } = request.decode()?;
            Ok((path.parse()?, first.unwrap_or_default(), second.unwrap_or_default()))
        };
        Ok(match &*request.method {
            method @ ("allowSnapshot" | "disallowSnapshot") => {
                let call = SetSnapshottable { path: path_of(request)?, allowed: method == "allowSnapshot" };
                nothing(self.call(request, call).await?)
            }
            "createSnapshot" => {
                let (path, name, _) = names()?;
                let created = self.call(request, CreateSnapshot { path, name: Some(name) }).await?;
                wire::Text { text: created.to_string() }.encode_to_vec()
            }
            "deleteSnapshot" => {
                let (path, name, _) = names()?;
                nothing(self.call(request, DeleteSnapshot { path, name }).await?)
            }
            "renameSnapshot" => {
                let (path, old_name, new_name) = names()?;
                nothing(self.call(request, RenameSnapshot { path, old_name, new_name }).await?)
            }
            "getSnapshottableDirListing" => {
                let folders = self.call(request, ListSnapshottable).await?;
                let list = folders.iter().map(|SnapshottableFolder { status, snapshot_count, snapshot_limit }| {
                    let parent = status.path.parent().map(|parent| parent.to_string()).unwrap_or_default();
                    let status = self.status(status, status.path.name());
                    wire::SnapshottableFolder { status, limit: *snapshot_limit, count: *snapshot_count, parent }
                });
                wrap_list(list)
            }
            "getSnapshotListing" => {
                let path = path_of(request)?;
                let snapshots = self.call(request, ListSnapshots { path: path.clone() }).await?;
                wrap_list(snapshots.iter().map(|SnapshotStatus { id, status }| wire::Snapshot {
                    status: self.status(status, status.path.name()),
                    id: *id,
                    folder: path.to_string(),
                    deleted: false,
                }))
            }
            // Clients ask for `getSnapshotDiffReportListing` first, and come here when that is unknown.
            "getSnapshotDiffReport" => {
                let (path, from, to) = names()?;
                let call = GetSnapshotDiff { path, from, to };
                let entries = self.call(request, call.clone()).await?.into_iter().map(|difference| {
                    let (path, label, second) = match difference {
                        Difference::Modified(path) => (path, "M", None),
                        Difference::Created(path) => (path, "+", None),
                        Difference::Deleted(path) => (path, "-", None),
                        Difference::Renamed { from, to } => (from, "R", Some(to)),
                    };
                    wire::Names { path, first: Some(label.to_owned()), second }
                });
                let GetSnapshotDiff { path, from, to } = call;
                wrap([wire::SnapshotDiff { folder: path.to_string(), from, to, entries: entries.collect() }])
            }
            _ => self.answer_about_cluster(request).await?,
        })
    }
}

/// A list inside a message of its own, which is left out when the list is empty.
fn wrap_list<M: Message>(list: impl Iterator<Item = M>) -> Vec<u8> {
    wire::Wrapped { items: Some(wrap(list)).filter(|list| !list.is_empty()).into_iter().collect() }.encode_to_vec()
}
