//! One writer for each file, and what happens when it dies.
//!
//! A client holds a lease on the files that it has open, and renews it now and then. After the *soft limit* of silence
//! another client may take a file over; after the *hard limit* the NameNode does so by itself. Either way the file
//! passes to the NameNode, which has its last block recovered and then closes it.

use std::{fmt::Display, sync::Arc, time::Duration};

use minidfs_protocol::{Result, bail, ids::InodeId, messages::namenode::*};

use crate::{Namesystem, User, blocks::Recovered, namespace::Writer};

/// The holder of files that are being recovered. HDFS calls it the same.
pub(super) const NAMENODE_HOLDER: &str = "HDFS_NameNode";

impl Namesystem {
    pub(super) fn grant_lease(&mut self, client: &str) -> Writer {
        let client: Arc<str> = client.into();
        self.leases.insert(client.clone(), self.now.uptime);
        Writer { client, reserved_bytes: 0, cut_from: None }
    }

    pub(super) fn renew_lease(&mut self, _: &User, call: &RenewLease) -> Result<()> {
        if self.namespace.open_files.contains_key(call.client.as_str()) {
            self.grant_lease(&call.client);
        }
        Ok(())
    }

    /// After a restart, every lease counts as just renewed.
    fn silence_of(&self, client: &str) -> Duration {
        self.now.uptime - self.leases.get(client).copied().unwrap_or_default()
    }

    pub(super) fn file_id(&self, user: &User, file: &OpenFile) -> Result<InodeId> {
        file.id.map_or_else(|| Ok(self.existing_file(&self.resolve(user, &file.path)?)?.id), Ok)
    }

    /// The file, if its caller still holds the lease.
    pub(super) fn leased_file(&mut self, user: &User, file: &OpenFile, doing: &str) -> Result<InodeId> {
        self.refuse_in_safe_mode(format_args!("{doing} {}", file.path))?;
        let id = self.file_id(user, file)?;
        self.check_lease(id, &file.client, &file.path)?;
        Ok(id)
    }

    pub(super) fn check_lease(&mut self, id: InodeId, client: &str, name: &dyn Display) -> Result<()> {
        if !self.namespace.is_linked(id) {
            bail!(NotFound, "File does not exist: {name} (inode {id}); it was deleted while it was being written");
        }
        match self.namespace.inode(id).writer().map(|writer| &*writer.client) {
            Some(holder) if holder == client && holder != NAMENODE_HOLDER => drop(self.grant_lease(client)),
            Some(holder) => {
                bail!(LeaseExpired, "Client (={client}) is not the lease owner (={holder}: {name} (inode {id})")
            }
            None => bail!(LeaseExpired, "File is not open for writing: {name} (inode {id})"),
        }
        Ok(())
    }

    /// Fails if the file has a writer. One that has been silent past the soft limit loses the file.
    pub(super) fn require_closed(&mut self, id: InodeId, operation: &str, client: &str) -> Result<()> {
        let Some(holder) = self.namespace.inode(id).writer().map(|writer| writer.client.clone()) else { return Ok(()) };
        let failed = format!("Failed to {operation} {} for {client}", self.name_of(id));
        if *holder == *client {
            bail!(AlreadyBeingCreated, "{failed} because {client} is already the current lease holder.");
        }
        if &*holder != NAMENODE_HOLDER && self.silence_of(&holder) <= self.config.lease_soft_limit {
            bail!(AlreadyBeingCreated, "{failed} because this file lease is currently owned by {holder}");
        }
        self.take_over(id);
        match self.open_block(id) {
            None => Ok(()),
            Some(open) if self.blocks.is_recovering(open.id) => bail!(Unavailable, "{failed}: it is being recovered"),
            Some(_) => bail!(RecoveryInProgress, "{failed} because lease recovery is in progress. Try again later."),
        }
    }

    /// Starts closing an open file.
    pub(super) fn take_over(&mut self, id: InodeId) {
        let Some(open) = self.open_block(id) else { return self.close_file(id) };
        let writer = self.namespace.inode(id).writer().expect("a file with an open block has a writer").clone();
        let cut_from = writer.cut_from;
        if &*writer.client != NAMENODE_HOLDER {
            tracing::info!("recovering {}, which {} left open", self.name_of(id), writer.client);
            let writer = Writer { client: NAMENODE_HOLDER.into(), ..writer };
            self.namespace.edit_file(id, |file| file.parts_mut().writer = Some(writer));
        }
        self.blocks.recover(open.id, cut_from);
        self.close_recovered_files();
    }

    pub(crate) fn close_recovered_files(&mut self) {
        for Recovered { id: block, former_length } in std::mem::take(&mut self.blocks.recovered) {
            let Some((id, is_empty)) = self.blocks.get(block).map(|info| (info.file, info.open)) else { continue };
            let Some(writer) =
                self.namespace.get(id).filter(|f| f.blocks().last() == Some(&block)).and_then(|f| f.writer())
            else {
                continue;
            };
            self.namespace.released.extend(writer.cut_from);
            if is_empty {
                self.drop_last_block(id)
            } else {
                self.account_last_block(id, former_length)
            }
            self.close_file(id);
        }
    }

    pub(crate) fn expire_leases(&mut self) {
        self.leases.retain(|client, _| self.namespace.open_files.contains_key(client));
        let expired =
            |client: &str| client == NAMENODE_HOLDER || self.silence_of(client) > self.config.lease_hard_limit;
        let open_files = self.namespace.open_files.iter().filter(|(client, _)| expired(client));
        for id in open_files.flat_map(|(_, files)| files).copied().collect::<Vec<_>>() {
            if self.namespace.inode(id).writer().is_some() {
                self.take_over(id);
            }
        }
        // A file that was deleted while it was written leaves an open block behind, if a snapshot has bytes of it.
        let ownerless = |&block: &_| {
            self.blocks.info(block).length > 0 && self.namespace.get(self.blocks.info(block).file).is_none()
        };
        for block in self.blocks.open_blocks().filter(ownerless).collect::<Vec<_>>() {
            self.blocks.recover(block, None);
        }
    }

    pub(super) fn recover_lease(&mut self, user: &User, call: &RecoverLease) -> Result<bool> {
        let at = self.resolve_to_change(user, &call.path, "recover the lease of")?;
        let file = self.existing_file(&at)?;
        if self.namespace.found(file).writer().is_some() {
            self.require(user, &at, file, WRITE)?;
            self.take_over(file.id);
        }
        Ok(self.namespace.found(file).writer().is_none())
    }

    pub(super) fn is_file_closed(&self, user: &User, call: &IsFileClosed) -> Result<bool> {
        let file = self.existing_file(&self.resolve(user, &call.path)?)?;
        Ok(self.namespace.found(file).writer().is_none())
    }

    pub(super) fn list_open_files(&self, user: &User, _: &ListOpenFiles) -> Result<Vec<OpenFileStatus>> {
        self.require_superuser(user)?;
        let open =
            self.namespace.open_files.iter().flat_map(|(client, files)| files.iter().map(move |&id| (client, id)));
        let status = |(client, id): (&Arc<str>, _)| {
            Some(OpenFileStatus { path: self.namespace.path_of(id)?, id, client: client.to_string() })
        };
        Ok(open.filter_map(status).collect())
    }
}
