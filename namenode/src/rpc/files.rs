//! The methods that read, write, list, move and delete.

use minidfs_protocol::{DfsPath, ErrorKind, Result, bail, ids::NodeId, messages::namenode::*, rpc::Request};
use prost::Message;

use super::{Connection, convert::*, wire};

// The flags of `create` and `append`.
const CREATE: u32 = 1;
const OVERWRITE: u32 = 2;
const NEW_BLOCK: u32 = 32;

/// The path that most requests start with.
pub fn path_of(request: &Request) -> Result<DfsPath> {
    request.decode::<wire::Text>()?.text.parse()
}

impl Connection {
    pub(super) async fn answer_about_files(&self, request: &Request) -> Result<Vec<u8>> {
        Ok(match &*request.method {
            method @ ("getFileInfo" | "getFileLinkInfo" | "getLocatedFileInfo") => {
                let call = GetFileStatus { path: path_of(request)?, with_locations: method == "getLocatedFileInfo" };
                wrap(self.call(request, call).await?.map(|status| self.status(&status, "")))
            }
            "getListing" => {
                let wire::GetListing { path, start_after, with_locations } = request.decode()?;
                let path: DfsPath = path.parse()?;
                let folder = self.call(request, GetListing { path: path.clone(), start_after, with_locations }).await;
                let Listing { entries, remaining } = match folder {
                    Err(error) if error.kind == ErrorKind::NotFound => return Ok(Vec::new()),
                    listing => listing?,
                };
                let entries =
                    entries.iter().map(|one| self.status(one, if one.path == path { "" } else { one.path.name() }));
                wrap([wire::Listing { entries: entries.collect(), remaining: remaining.min(i32::MAX as u64) as u32 }])
            }
            "getBlockLocations" => {
                let wire::Numbers { path, first: offset, second: length } = request.decode()?;
                let call = GetBlockLocations { path: path.parse()?, offset, length, near: None };
                wrap([self.blocks(&self.call(request, call).await?)])
            }
            "getPreferredBlockSize" => {
                wire::Number { number: self.existing(request, path_of(request)?).await?.block_size }.encode_to_vec()
            }
            "mkdirs" => {
                let wire::Mkdirs { path, masked, create_parents, unmasked } = request.decode()?;
                let (mode, umask) = mode_and_umask(&masked, unmasked.as_ref());
                self.call(request, Mkdirs { path: path.parse()?, mode, umask, create_parents }).await?;
                flag(true)
            }
            "delete" => {
                let wire::Numbers { path, first: recursive, .. } = request.decode()?;
                flag(self.call(request, Delete { path: path.parse()?, recursive: recursive != 0 }).await?)
            }
            method @ ("rename" | "rename2") => {
                let wire::Rename { source, target, overwrite, to_trash } = request.decode()?;
                let mode = match method {
                    "rename" => RenameMode::IntoFolder,
                    _ if overwrite => RenameMode::Overwrite,
                    _ if to_trash => RenameMode::ToTrash,
                    _ => RenameMode::Exact,
                };
                let renamed =
                    self.call(request, Rename { source: source.parse()?, target: target.parse()?, mode }).await?;
                if method == "rename" { flag(renamed) } else { Vec::new() }
            }
            "concat" => {
                let wire::Concat { target, sources } = request.decode()?;
                let sources = sources.iter().map(|source| source.parse()).collect::<Result<_>>()?;
                nothing(self.call(request, Concat { target: target.parse()?, sources }).await?)
            }
            "truncate" => {
                let wire::Truncate { path, length, client } = request.decode()?;
                flag(self.call(request, Truncate { path: path.parse()?, length, client }).await?)
            }
            "reportBadBlocks" => {
                for bad in request.decode::<wire::BadBlocks>()?.blocks {
                    for node in node_ids(&bad.locations) {
                        self.call(request, ReportBadBlock { block: (&bad.block).into(), node }).await?;
                    }
                }
                Vec::new()
            }
            _ => self.answer_about_writing(request).await?,
        })
    }

    pub(super) async fn existing(&self, request: &Request, path: DfsPath) -> Result<FileStatus> {
        match self.call(request, GetFileStatus { path: path.clone(), with_locations: false }).await? {
            Some(status) => Ok(status),
            None => bail!(NotFound, "File does not exist: {path}"),
        }
    }

    async fn answer_about_writing(&self, request: &Request) -> Result<Vec<u8>> {
        Ok(match &*request.method {
            "create" => {
                let create: wire::Create = request.decode()?;
                let (mode, umask) = mode_and_umask(&create.masked, create.unmasked.as_ref());
                if create.flags & CREATE == 0 {
                    self.existing(request, create.path.parse()?).await?;
                }
                let call = Create {
                    mode,
                    umask,
                    overwrite: create.flags & OVERWRITE != 0,
                    create_parents: create.create_parents,
                    replication: Some(narrow(create.replication)),
                    block_size: Some(create.block_size),
                    ..Create::new(create.path.parse()?, &create.client)
                };
                wrap([self.status(&self.call(request, call).await?.status, "")])
            }
            "append" => {
                let wire::Append { path, client, flags } = request.decode()?;
                let call = Append { path: path.parse()?, client, new_block: flags & NEW_BLOCK != 0 };
                let Opened { status, block } = self.call(request, call).await?;
                let block = block.map(|block| self.block(&block));
                wire::Appended { block, status: self.status(&status, "") }.encode_to_vec()
            }
            "addBlock" => {
                let wire::AddBlock { path, client, previous, excluded, file_id, favoured } = request.decode()?;
                let favoured = self.nodes_at(&favoured).await?;
                let hints = PlacementHints { near: None, excluded: node_ids(&excluded), favoured };
                let (file, previous) = (open_file(&path, file_id, client)?, previous.as_ref().map(Block::from));
                wrap([self.block(&self.call(request, AddBlock { file, previous, hints }).await?)])
            }
            "abandonBlock" => {
                let wire::AbandonBlock { block, path, client, file_id } = request.decode()?;
                let call = AbandonBlock { file: open_file(&path, file_id, client)?, block: Block::from(&block).id };
                nothing(self.call(request, call).await?)
            }
            "complete" => {
                let wire::Complete { path, client, last, file_id } = request.decode()?;
                let call = Complete { file: open_file(&path, file_id, client)?, last: last.as_ref().map(Block::from) };
                self.call(request, call).await?;
                flag(true)
            }
            "fsync" => {
                let wire::Fsync { path, client, last_block_length, file_id } = request.decode()?;
                let last_block_length = last_block_length.and_then(|length| length.try_into().ok());
                nothing(
                    self.call(request, Fsync { file: open_file(&path, file_id, client)?, last_block_length }).await?,
                )
            }
            "getAdditionalDatanode" => {
                let more: wire::GetAdditionalDatanode = request.decode()?;
                let call = GetAdditionalDataNode {
                    file: open_file(&more.path, more.file_id, more.client)?,
                    block: (&more.block).into(),
                    existing: node_ids(&more.existing),
                    excluded: node_ids(&more.excluded),
                    count: narrow(more.count),
                };
                wrap([self.block(&self.call(request, call).await?)])
            }
            "updateBlockForPipeline" => {
                let wire::NewStamp { block, client } = request.decode()?;
                wrap([self.block(&self.call(request, NewStamp { client, block: (&block).into() }).await?)])
            }
            "updatePipeline" => {
                let wire::UpdatePipeline { client, old, new, nodes } = request.decode()?;
                let nodes = nodes.iter().map(|node| node.uuid.as_str().into()).collect();
                nothing(
                    self.call(request, UpdatePipeline { client, old: (&old).into(), new: (&new).into(), nodes })
                        .await?,
                )
            }
            "renewLease" => {
                nothing(self.call(request, RenewLease { client: request.decode::<wire::Text>()?.text }).await?)
            }
            "recoverLease" => flag(self.call(request, RecoverLease { path: path_of(request)? }).await?),
            "isFileClosed" => flag(self.call(request, IsFileClosed { path: path_of(request)? }).await?),
            _ => self.answer_about_attributes(request).await?,
        })
    }

    /// The nodes that a client names as `host:port`.
    async fn nodes_at(&self, addresses: &[String]) -> Result<Vec<NodeId>> {
        if addresses.is_empty() {
            return Ok(Vec::new());
        }
        let nodes = self.namenode.cluster_report(&GetClusterReport::default()).await?.nodes;
        let is_named = |node: &DataNodeInfo| {
            let id = self.datanode(node).id;
            [id.ip_addr, id.host_name].iter().any(|host| addresses.contains(&format!("{host}:{}", id.xfer_port)))
        };
        Ok(nodes.iter().filter(|status| is_named(&status.node)).map(|status| status.node.id.clone()).collect())
    }
}
