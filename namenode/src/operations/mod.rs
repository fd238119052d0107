//! One method of [`Namesystem`] for each call, and a module for each feature.
//!
//! A method checks everything first and changes things last, so a call that fails leaves no trace. The checks come in
//! the order of HDFS, and the messages are worded as there, because scripts and clients match on them.

mod acl;
mod admin;
mod attributes;
mod datanodes;
mod fsck;
mod leases;
mod permissions;
mod quotas;
mod read;
mod rename;
mod reshape;
mod resolve;
mod snapshot_diff;
mod snapshots;
mod trash;
mod tree;
mod write;
mod xattrs;

use minidfs_protocol::{ErrorKind, Result, call::Call, messages::namenode::*};

use crate::{Namesystem, User};

/// A call that the NameNode answers.
pub trait Operation: Call {
    const EFFECT: Effect;

    fn apply(&self, system: &mut Namesystem, user: &User) -> Result<Self::Reply>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Brings word from a DataNode, which waiting calls may need. Its reply need not wait for the disk.
    Reports,
    /// A change that is answered even if it cannot be stored, since files are read from the DataNodes that have joined.
    Joins,
    /// Doing it twice is the same as doing it once.
    Changes,
    /// A retry must get the first reply.
    ChangesOnce,
}

/// What a server does before it sends a reply.
pub enum Hold {
    No,
    /// Makes the call again whenever a DataNode has spoken, for a while.
    ForReports,
    /// Wakes the calls that are held for reports.
    ToWakeOthers,
    /// Waits until the state is on disk, so that no crash takes the reply back.
    ForDisk,
    /// The same, unless the disk fails. If it has failed only now, makes the call again.
    ForWorkingDisk,
}

impl Effect {
    pub fn hold<T>(self, reply: &Result<T>) -> Hold {
        match (reply, self) {
            (Err(error), _) if error.kind == ErrorKind::Unavailable => Hold::ForReports,
            (Err(_), _) | (_, Self::Reads) => Hold::No,
            (_, Self::Reports) => Hold::ToWakeOthers,
            (_, Self::Joins) => Hold::ForWorkingDisk,
            (_, Self::Changes | Self::ChangesOnce) => Hold::ForDisk,
        }
    }
}

/// Something through which all operations can be reached.
pub trait Door: Sized {
    fn offer<O: Operation>(self) -> Self;
}

macro_rules! operations {
    ($($effect:ident { $($message:ident => $method:ident,)* })*) => {
        $($(impl Operation for $message {
            const EFFECT: Effect = Effect::$effect;

            fn apply(&self, system: &mut Namesystem, user: &User) -> Result<Self::Reply> {
                system.$method(user, self)
            }
        })*)*

        pub fn offer_all<D: Door>(door: D) -> D {
            door$($(.offer::<$message>())*)*
        }
    };
}

operations! {
    Reads {
        GetFileStatus => file_status,
        GetListing => listing,
        GetBlockLocations => block_locations,
        GetContentSummary => content_summary,
        GetServerDefaults => server_defaults,
        GetAdditionalDataNode => additional_datanode,
        IsFileClosed => is_file_closed,
        RenewLease => renew_lease,
        CheckAccess => check_access,
        GetAclStatus => acl_status,
        GetXAttrs => xattrs,
        ListXAttrs => list_xattrs,
        ListSnapshottable => list_snapshottable,
        ListSnapshots => list_snapshots,
        GetSnapshotDiff => snapshot_diff,
        Inspect => inspect,
        FindBlock => find_block,
        ListOpenFiles => list_open_files,
    }
    Reports {
        BlockReport => block_report,
        ReplicaStopped => replica_stopped,
        ReportBadBlock => report_bad_block,
        DeclareDataNodeDead => declare_dead,
    }
    Joins {
        Register => register,
    }
    Changes {
        Mkdirs => mkdirs,
        AddBlock => add_block,
        AbandonBlock => abandon_block,
        Complete => complete,
        NewStamp => new_stamp,
        RecoverLease => recover_lease,
        SetReplication => set_replication,
        SetTimes => set_times,
        SetPermission => set_permission,
        SetOwner => set_owner,
        ChangeAcl => change_acl,
        SetQuota => set_quota,
        SetSnapshottable => set_snapshottable,
        Decommission => decommission,
        SetSafeMode => set_safe_mode,
        Balance => balance,
    }
    ChangesOnce {
        Create => create,
        Append => append,
        UpdatePipeline => update_pipeline,
        Fsync => fsync,
        Truncate => truncate,
        Concat => concat,
        Rename => rename,
        Delete => delete,
        SetXAttr => set_xattr,
        RemoveXAttr => remove_xattr,
        CreateSnapshot => create_snapshot,
        DeleteSnapshot => delete_snapshot,
        RenameSnapshot => rename_snapshot,
    }
}
