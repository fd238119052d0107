//! The methods about the cluster as a whole.

use minidfs_protocol::{
    DfsPath, Result, bail,
    messages::namenode::*,
    rpc::Request,
    settings::storage::{BYTES_PER_CHECKSUM, CHECKSUM_TYPE},
};
use prost::Message;

use super::{Connection, convert::*, files::path_of, wire};

/// The one storage policy that there is here: all replicas on disks.
const HOT_POLICY: (u32, &str) = (7, "HOT");
const HA_ACTIVE: u64 = 1;
// Hadoop's defaults, which a client may override.
const PACKET_BYTES: u32 = 64 << 10;
const BUFFER_BYTES: u32 = 4096;

impl wire::Statistics {
    pub(super) fn of(numbers: &[u64]) -> Self {
        let [fifth, sixth] = [4, 5].map(|n| numbers.get(n).copied());
        Self { first: numbers[0], second: numbers[1], third: numbers[2], fourth: numbers[3], fifth, sixth }
    }
}

impl Connection {
    pub(super) async fn answer_about_cluster(&self, request: &Request) -> Result<Vec<u8>> {
        let report = async || self.namenode.cluster_report(&GetClusterReport::default()).await;
        Ok(match &*request.method {
            "getServerDefaults" => {
                let (defaults, settings) = (self.call(request, GetServerDefaults).await?, self.namenode.settings());
                wrap([wire::ServerDefaults {
                    block_size: defaults.block_size,
                    bytes_per_checksum: settings.get(BYTES_PER_CHECKSUM)?,
                    packet_bytes: PACKET_BYTES,
                    replication: defaults.replication.into(),
                    buffer_bytes: BUFFER_BYTES,
                    trash_minutes: defaults.trash_interval.as_secs().div_ceil(60),
                    checksum_type: settings.get(CHECKSUM_TYPE)? as i32,
                    key_provider: String::new(),
                    storage_policy: HOT_POLICY.0,
                }])
            }
            "getFsStats" => {
                let report = report().await?;
                let live = report.nodes.iter().filter(|node| node.alive).map(|node| node.storage);
                let sum = |part: fn(StorageReport) -> u64| live.clone().map(part).sum();
                wire::Statistics::of(&[
                    sum(|storage| storage.capacity_bytes),
                    sum(|storage| storage.used_bytes),
                    sum(|storage| storage.remaining_bytes),
                    report.under_replicated_blocks,
                    report.blocks_with_corrupt_replicas,
                    report.missing_blocks,
                ])
                .encode_to_vec()
            }
            "getFsReplicatedBlockStats" => {
                let report = report().await?;
                let (low, corrupt) = (report.under_replicated_blocks, report.blocks_with_corrupt_replicas);
                wire::Statistics::of(&[low, corrupt, report.missing_blocks, 0, 0, report.pending_deletions])
                    .encode_to_vec()
            }
            "getDatanodeReport" => {
                let wanted = request.decode::<wire::Number>()?.number;
                let is_wanted = |node: &&DataNodeStatus| match wanted {
                    1 => true,
                    2 => node.alive,
                    3 => !node.alive,
                    4 => node.service == ServiceState::Decommissioning,
                    _ => false,
                };
                wrap(report().await?.nodes.iter().filter(is_wanted).map(|status| wire::Datanode {
                    capacity: Some(status.storage.capacity_bytes),
                    used: Some(status.storage.used_bytes),
                    remaining: Some(status.storage.remaining_bytes),
                    pool_used: Some(status.storage.used_bytes),
                    last_heard_ms: Some(status.last_heard_ms),
                    transfers: Some(status.storage.active_transfers),
                    service: Some(status.service as i32),
                    replica_count: status.replica_count.try_into().ok(),
                    ..self.datanode(&status.node)
                }))
            }
            "setSafeMode" => {
                let action = match request.decode::<wire::Number>()?.number {
                    1 => SetSafeMode::Leave,
                    2 => SetSafeMode::Enter,
                    3 => SetSafeMode::Get,
                    4 => SetSafeMode::ForceExit,
                    other => bail!(InvalidArgument, "there is no safe mode action {other}"),
                };
                flag(self.call(request, action).await?)
            }
            "listOpenFiles" => {
                let wire::ListOpenFiles { after_id, path } = request.decode()?;
                let below: DfsPath = path.as_deref().unwrap_or("/").parse()?;
                let mut files = self.call(request, ListOpenFiles).await?;
                files.retain(|file| file.id.0 > after_id && file.path.starts_with(&below));
                files.sort_by_key(|file| file.id);
                let items = files.into_iter().map(|OpenFileStatus { path, id, client }| {
                    wire::OpenFile { id: id.0, path: path.to_string(), client, machine: String::new() }.encode_to_vec()
                });
                wire::Batch { items: items.collect(), has_more: false }.encode_to_vec()
            }
            "listCorruptFileBlocks" => wrap([self.corrupt_files(request).await?]),
            // Every change is saved before it is answered.
            "saveNamespace" => flag(true),
            _ => self.answer_about_absent_features(request).await?,
        })
    }

    /// All of them on the first page. The client asks until a page is empty.
    async fn corrupt_files(&self, request: &Request) -> Result<wire::CorruptFiles> {
        const FINISHED: &str = "finished";
        let wire::Names { path, first: cookie, .. } = request.decode()?;
        let mut next = Some(Inspect { path: path.parse()?, start_after: None, with_blocks: true });
        let mut lines = Vec::new();
        while let Some(call) = next.filter(|_| cookie.as_deref() != Some(FINISHED)) {
            let page = self.call(request, call.clone()).await?;
            let lost =
                |block: &BlockHealth| !block.under_construction && block.live.is_empty() && block.leaving.is_empty();
            let damaged = page.entries.iter().filter(|entry| entry.blocks.iter().any(lost));
            lines.extend(damaged.map(|entry| entry.status.path.to_string()));
            next = page.resume_after.map(|last| Inspect { start_after: Some(last), ..call });
            tokio::task::yield_now().await;
        }
        Ok(wire::CorruptFiles { lines, cookie: FINISHED.to_owned() })
    }

    /// Clients ask about these in passing, and must hear what HDFS says when they are not in use: no Kerberos, no
    /// encryption, no erasure coding, no standby, and one kind of storage.
    async fn answer_about_absent_features(&self, request: &Request) -> Result<Vec<u8>> {
        let (id, name) = HOT_POLICY;
        let hot =
            wire::StoragePolicy { id, name: name.to_owned(), storage_types: wire::Number { number: DISK as u64 } };
        Ok(match &*request.method {
            "getDelegationToken" | "getDataEncryptionKey" | "getEZForPath" | "getErasureCodingPolicies" => Vec::new(),
            "getSlowDatanodeReport" | "msync" => Vec::new(),
            "getErasureCodingPolicy" | "unsetStoragePolicy" => {
                self.existing(request, path_of(request)?).await.map(|_| Vec::new())?
            }
            "listEncryptionZones" => wire::Batch::default().encode_to_vec(),
            "getFsECBlockGroupStats" => wire::Statistics::of(&[0; 5]).encode_to_vec(),
            "getHAServiceState" => wire::Number { number: HA_ACTIVE }.encode_to_vec(),
            "getEnclosingRoot" => wire::Text { text: "/".to_owned() }.encode_to_vec(),
            "getStoragePolicies" => wrap([hot]),
            "getStoragePolicy" => self.existing(request, path_of(request)?).await.map(|_| wrap([hot]))?,
            "setStoragePolicy" => match request.decode::<wire::Names>()?.first() {
                wanted if wanted == name => self.existing(request, path_of(request)?).await.map(|_| Vec::new())?,
                other => {
                    bail!(IllegalArgument, "Cannot find a block policy with the name {other}; minidfs has only {name}")
                }
            },
            _ => return Err(request.unknown_method()),
        })
    }
}
