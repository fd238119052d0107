//! The journal's file: commits one after another, each with a checksum. All numbers are big-endian.
//!
//! ```text
//! byte 0     "minidfs journal 1\n" | u64 round | CRC32 of both
//! byte 4096  u64 round | u64 length | postcard list of changes | CRC32 of the three     and so on, then leftovers
//! ```
//!
//! A sync is cheapest when the file system has nothing of its own to record. So the file is filled with zeros ahead of
//! its use, and used again from the start in *rounds*. A round's number is random, so that neither an earlier round
//! nor a user's bytes within one can pass for a commit.

use std::{fs::File, io, os::unix::fs::FileExt};

use minidfs_protocol::{Result, bail, os};

use crate::store::{Change, encode, sealed, unsealed};

const MAGIC: &[u8] = b"minidfs journal 1\n";
const HEADER_BYTES: usize = MAGIC.len() + 8 + 4;
/// The header has a disk block to itself, so that no torn commit can reach it.
const FIRST_COMMIT: u64 = 4096;
const FILL_BYTES: u64 = if cfg!(test) { 2 << 10 } else { 128 << 10 };
/// This much of the disk is set aside, so that changes go on for a while when it is full: deleting is a change too.
pub const RESERVED_BYTES: u64 = 4 << 20;

/// All that a journal asks of its file, so that a test can cut the power at each step.
pub trait Medium: FileExt + Send {
    fn length(&self) -> io::Result<u64>;
    fn sync(&self) -> io::Result<()>;
    /// Tries to make the file hold just this much of the disk. It may cut the file, and never lengthens it.
    fn set_aside(&self, bytes: u64);
}

impl Medium for File {
    fn length(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    fn set_aside(&self, bytes: u64) {
        if self.length().is_ok_and(|length| length > bytes) {
            let _ = self.set_len(bytes);
        }
        os::reserve_space(self, 0, bytes);
    }
}

pub struct Journal<M> {
    file: M,
    /// `None` until the header of the next round is safely on disk.
    round: Option<[u8; 8]>,
    end: u64,
    filled: u64,
}

/// The changes of the whole commit that `bytes` begins with, if it does, and the commit's size.
fn commit_at(bytes: &[u8], round: &[u8; 8]) -> Option<(Vec<Change>, usize)> {
    let length = u64::from_be_bytes(*bytes.strip_prefix(round)?.first_chunk()?);
    let size = usize::try_from(length).ok()?.checked_add(8 + 8 + 4)?;
    Some((postcard::from_bytes(&unsealed(bytes.get(..size)?)?[16..]).ok()?, size))
}

impl<M: Medium> Journal<M> {
    /// Also gives the changes of the present round, oldest first.
    pub fn open(file: M) -> Result<(Self, Vec<Change>)> {
        // A process that was killed may have left writes in the kernel's cache, and we are about to build on them.
        file.sync()?;
        let mut bytes = vec![0; file.length()? as usize];
        file.read_exact_at(&mut bytes, 0)?;
        let mut journal = Self { file, round: None, end: FIRST_COMMIT, filled: bytes.len() as u64 };
        let mut changes = Vec::new();
        if bytes.iter().all(|&byte| byte == 0) {
            return Ok((journal, changes));
        }
        let Some(header) = bytes.get(..HEADER_BYTES).and_then(unsealed) else {
            bail!(Corrupt, "the header of its journal is damaged; restore a backup");
        };
        let Some(round) = header.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk) else {
            bail!(Unsupported, "its journal is of a newer format than this minidfs reads; upgrade it");
        };
        let mut rest = bytes.get(FIRST_COMMIT as usize..).unwrap_or_default();
        while let Some((commit, size)) = commit_at(rest, round) {
            changes.extend(commit);
            (rest, journal.end) = (&rest[size..], journal.end + size as u64);
        }
        // A crash can tear only the last commit, which nobody was told of. A bad one before a good one has rotted.
        if memchr::memmem::find_iter(rest, round).any(|start| commit_at(&rest[start..], round).is_some()) {
            bail!(
                Corrupt,
                "its journal is damaged at byte {}; restore a backup, or cut the file there to give up the later changes",
                journal.end
            );
        }
        journal.round = Some(*round);
        journal.file.set_aside(RESERVED_BYTES.max(journal.filled));
        Ok((journal, changes))
    }

    pub fn used_bytes(&self) -> u64 {
        self.end
    }

    /// Returns once the changes would survive a power cut. After a failure, the next commit takes this one's place.
    pub fn append(&mut self, changes: &[Change]) -> io::Result<()> {
        let round = self.round.map_or_else(|| self.begin_round(), Ok)?;
        let changes = encode(&changes);
        let mut commit = sealed(&[&round, &(changes.len() as u64).to_be_bytes(), &changes]);
        let end = self.end + commit.len() as u64;
        let filled = if end > self.filled { end.next_multiple_of(FILL_BYTES) } else { end };
        commit.resize((filled - self.end) as usize, 0);
        self.file.write_all_at(&commit, self.end)?;
        self.file.sync()?;
        (self.end, self.filled) = (end, self.filled.max(filled));
        Ok(())
    }

    /// Gives up all commits, which must be safe elsewhere.
    pub fn clear(&mut self) {
        (self.round, self.end) = (None, FIRST_COMMIT);
    }

    /// The old round must be void before any of it is overwritten. Its first commits alone would undo its last.
    fn begin_round(&mut self) -> io::Result<[u8; 8]> {
        let round: [u8; 8] = rand::random();
        self.file.write_all_at(&sealed(&[MAGIC, &round]), 0)?;
        self.file.sync()?;
        self.file.set_aside(RESERVED_BYTES);
        self.filled = self.filled.min(RESERVED_BYTES);
        Ok(*self.round.insert(round))
    }
}
