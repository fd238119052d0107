//! Whatever grows needs a bound, or one bad input takes the memory that everybody's work needs.
//!
//! Each bound that a user can meet is declared here, above what users bring, and `docs/limits.md` is made from these
//! declarations. Code checks an amount before it does the work, so that a refusal is quick and changes nothing.

use std::{fmt, time::Duration};

use crate::{Error, Result, error, units::grouped};

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// The largest amount that is allowed.
    pub most: u64,
    unit: Unit,
    /// Such as "the length of a name".
    pub what: &'static str,
    /// The way out, for whoever meets the limit.
    advice: &'static str,
    pub doc: &'static str,
}

#[derive(Clone, Copy, Debug)]
enum Unit {
    Count,
    Bytes,
    Characters,
    Seconds,
}

impl Limit {
    #[inline]
    pub fn check(&self, amount: impl TryInto<u64>) -> Result<()> {
        if amount.try_into().is_ok_and(|amount| amount <= self.most) { Ok(()) } else { Err(self.refusal()) }
    }

    #[cold]
    pub fn refusal(&self) -> Error {
        let way_out = if self.advice.is_empty() { String::new() } else { format!("; {}", self.advice) };
        error!(InvalidArgument, "{} is over the limit of {self}{way_out}", self.what)
    }

    /// As much of the start of `text` as is allowed.
    pub fn cut<'a>(&self, text: &'a str) -> &'a str {
        &text[..text.floor_char_boundary(self.as_usize())]
    }

    pub const fn as_usize(&self) -> usize {
        self.most as usize
    }

    pub const fn as_duration(&self) -> Duration {
        Duration::from_secs(self.most)
    }
}

/// `10,000`, `255 bytes` or `256 MiB`.
impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, unit) = match self.unit {
            Unit::Count => (self.most, ""),
            Unit::Characters => (self.most, " characters"),
            Unit::Seconds => (self.most, " s"),
            Unit::Bytes => {
                let power = self.most.trailing_zeros() / 10;
                (self.most >> (10 * power), [" bytes", " KiB", " MiB", " GiB", " TiB", " PiB"][power as usize])
            }
        };
        write!(f, "{}{unit}", grouped(number))
    }
}

/// How many files and sockets the system lets this process have open.
pub fn file_handles() -> u64 {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit};
    getrlimit(RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft)
}

macro_rules! limits {
    ($($heading:literal { $($(#[doc = $doc:literal])* $id:ident: $unit:ident = $most:expr, $what:literal $(, $advice:literal)?;)* })*) => {
        $($(
            $(#[doc = $doc])*
            pub const $id: Limit =
                Limit { most: $most, unit: Unit::$unit, what: $what, advice: concat!($($advice)?), doc: concat!($($doc),*) };
        )*)*
        /// The limits, each under its heading in the manual.
        pub const ALL: &[(&str, &[Limit])] = &[$(($heading, &[$($id),*])),*];
    };
}

limits! {
    "Files and folders" {
        /// As in HDFS. A Chinese character takes 3.
        NAME: Bytes = 255, "the length of a name";
        /// As in HDFS. A rename that would take anything in a folder past this limit or the next is refused too.
        /// In the trash it is 9 less, which leaves room for the name of a checkpoint.
        PATH: Characters = 8000, "the length of a path";
        /// As in HDFS.
        PATH_DEPTH: Count = 1000, "the depth of a path";
        /// Of a caller, an owner or an ACL entry.
        USER_NAME: Bytes = 1 << 10, "the length of a user's or group's name";
        /// This keeps sums of block sizes far from overflowing.
        BLOCK_SIZE: Bytes = 1 << 50, "the size of a block";
        /// As in HDFS, for the access ACL and for the default ACL.
        ACL_ENTRIES: Count = 32, "the number of entries in an ACL";
        /// As in HDFS.
        XATTRS: Count = 32, "the number of extended attributes of a file or folder";
        /// As in HDFS, for its name and value together.
        XATTR_SIZE: Bytes = 16 << 10, "the size of an extended attribute";
        /// As in HDFS.
        SNAPSHOTS: Count = 65_536, "the number of snapshots of a folder";
    }
    "Commands" {
        /// Every hour of a year makes 8,760.
        GLOB_ALTERNATIVES: Count = 100_000, "the number of alternatives in a pattern", "use * or [a-z] for some";
        GLOB_TEXT: Bytes = 64 << 20, "the text made in multiplying out a pattern's braces", "use * or [a-z] for some";
        /// With each `${name}` filled in.
        SETTINGS_FILE: Bytes = 64 << 20, "the size of a configuration file";
        LOCAL_WORKERS: Count = 256, "the number of workers that `start` runs on one machine";
    }
    "Jobs" {
        /// Each is a map.
        SPLITS: Count = 1_000_000, "the number of splits in a job", "ask for larger splits or combine files";
        /// The sort buffer keeps a record's partition in two bytes.
        REDUCES: Count = 65_535, "the number of reduces in a job";
        /// The rest is cut off.
        JOB_NAME: Bytes = 1 << 10, "the length of a job's name";
        /// Every task gets a copy.
        JOB_SETTINGS: Bytes = 64 << 20, "the size of a job's settings", "ship the data with -files";
        /// The task fails. `mapreduce.input.linerecordreader.line.maxlength` skips long lines instead.
        LINE: Bytes = 1 << 30, "the length of a line of input";
        /// As in Hadoop. The task fails.
        SEQUENCE_RECORD: Bytes = 2 << 30, "the size of a SequenceFile's record or block", "is the file damaged?";
        /// The task fails.
        SCRIPT_RECORD: Bytes = 1100 << 20, "the length of a record that a script prints", "does it end its lines?";
        /// The task fails. The buffer's index holds offsets of 32 bits.
        SORT_BUFFER: Bytes = 2047 << 20, "the size of a map's output record, or of its sort buffer";
        /// The task fails. A Java task has Hadoop's own `mapreduce.job.counters.max` too.
        TASK_COUNTERS: Count = 10_000, "the number of counters in a task", "emit such counts as records";
        /// The job fails.
        JOB_COUNTERS: Count = 1_000_000, "the number of counters in a job", "emit such counts as records";
        /// With its group's name. The task fails.
        COUNTER_NAME: Bytes = 4 << 10, "the length of a counter's name";
        /// The task fails.
        NAMED_OUTPUTS: Count = 1000, "the number of named outputs of a task", "use more reduces";
        /// The rest is cut off.
        TASK_MESSAGE: Bytes = 64 << 10, "the length of a task's status, or of its cause of failure";
        /// Of each stream of each attempt. The end is kept: 256 KiB of it, unless `mapreduce.task.userlog.limit.kb`
        /// says otherwise.
        TASK_LOG: Bytes = 16 << 20, "the size of a task's log";
        HISTORY_READ: Bytes = 256 << 20, "the size of the logs or traces that one call reads", "name fewer attempts";
        /// Of `-archives`, or of a folder given to `-files`. The job fails before the entry that passes it is written.
        ARCHIVE_SIZE: Bytes = 64 << 30, "the unpacked size of an archive", "put such data in the cluster";
        /// The job fails.
        ARCHIVE_ENTRIES: Count = 1_000_000, "the number of entries in an archive", "put such data in the cluster";
    }
    "Connections" {
        /// HTTP and `hdfs://` together, and at most three quarters of the process's file handles. Further ones are told
        /// to try again.
        CONNECTIONS: Count = 16_384, "the number of connections to a master, or to a worker's HTTP port";
        /// For the head of the next request, and for the body of a JSON call. The connection is closed.
        HTTP_WAIT: Seconds = 120, "the wait for an HTTP request";
        FILE_CALL: Bytes = 16 << 20, "the size of a JSON call that needs no secret";
        /// Such as the splits of a job, or the blocks of a worker.
        CALL: Bytes = 256 << 20, "the size of a JSON call", "if it submits a job, ask for fewer splits";
        /// Only that connection is closed.
        RPC_FRAME: Bytes = 8 << 20, "the size of a Hadoop RPC frame";
        /// Nested messages take far more memory decoded than sent.
        RPC_CALL: Bytes = 256 << 10, "the size of a Hadoop RPC call other than `concat`";
        /// Or with replies unread. The connection is closed. Between calls it may idle.
        RPC_WAIT: Seconds = 60, "the silence within a Hadoop RPC frame";
        /// As in HDFS. Each counts as five file handles, within the same three quarters. Further ones are refused, and
        /// clients turn to another DataNode.
        DATANODE_CONNECTIONS: Count = 4096, "the number of connections to a DataNode";
        /// The connection is closed. Hadoop's clients keep an idle one for 3 s.
        DATANODE_IDLE: Seconds = 10, "the silence before an operation on a DataNode";
        /// The connection is closed. Writers send an empty packet far more often.
        DATANODE_WAIT: Seconds = 480, "the silence within an operation on a DataNode";
        /// As in HDFS. Only that connection is closed.
        PACKET: Bytes = 16 << 20, "the size of a packet of block data";
        /// Room for a pipeline of hundreds of nodes. Only that connection is closed.
        TRANSFER_MESSAGE: Bytes = 1 << 20, "the size of any other message to a DataNode";
        /// `dfs.bytes-per-checksum`.
        CHECKSUM_CHUNK: Bytes = 1 << 20, "the data under one checksum";
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_itself_is_allowed_and_a_refusal_names_it() {
        assert_eq!(SPLITS.check(1_000_000), Ok(()));
        assert_eq!(
            SPLITS.check(1_000_001).unwrap_err().message,
            "the number of splits in a job is over the limit of 1,000,000; ask for larger splits or combine files"
        );
        assert_eq!([NAME, SCRIPT_RECORD, LINE].map(|limit| limit.to_string()), ["255 bytes", "1,100 MiB", "1 GiB"]);
        assert_eq!(NAME.cut(&format!("a{}", "成".repeat(100))).len(), 253);
    }
}
