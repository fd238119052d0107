//! Making a retried call take effect once.
//!
//! A client whose reply was lost cannot know whether its rename happened, so it asks again with the same call id. We
//! answer with the reply that we gave before. Replies are stored in the same commit as their changes, so this holds
//! across a crash of the NameNode too, which is just when replies get lost.

use std::collections::{BTreeMap, VecDeque};

use minidfs_protocol::call::CallId;
use serde::{Deserialize, Serialize};

/// As in HDFS.
const LIFETIME_MS: u64 = 10 * 60 * 1000;
/// Bounds the memory. At full speed this is still several seconds of calls, and a client retries within one.
const MOST_REPLIES: usize = 50_000;

/// The replies of one commit.
#[derive(Default, Serialize, Deserialize)]
pub struct Replies {
    time_ms: u64,
    calls: Vec<(CallId, Box<[u8]>)>,
}

#[derive(Default)]
pub struct RetryCache {
    replies: BTreeMap<CallId, Box<[u8]>>,
    /// Each commit's transaction, time and calls, oldest first.
    commits: VecDeque<(u64, u64, Box<[CallId]>)>,
    uncommitted: Replies,
}

impl RetryCache {
    pub fn reply(&self, call: CallId) -> Option<&[u8]> {
        self.replies.get(&call).map(|reply| &**reply)
    }

    pub fn remember(&mut self, call: CallId, reply: Box<[u8]>, now_ms: u64) {
        self.replies.insert(call, reply.clone());
        self.uncommitted.time_ms = now_ms;
        self.uncommitted.calls.push((call, reply));
    }

    pub fn has_changes(&self) -> bool {
        !self.uncommitted.calls.is_empty()
    }

    /// The replies to store with this transaction.
    pub fn commit(&mut self, transaction: u64) -> Option<Replies> {
        let replies = self.has_changes().then(|| std::mem::take(&mut self.uncommitted))?;
        self.commits.push_back((transaction, replies.time_ms, replies.calls.iter().map(|(call, _)| *call).collect()));
        Some(replies)
    }

    pub fn load(&mut self, transaction: u64, replies: Replies) {
        for (call, reply) in replies.calls {
            self.remember(call, reply, replies.time_ms);
        }
        self.commit(transaction);
    }

    /// Forgets the oldest commit's replies if their time is up, and returns its transaction.
    pub fn expire_one(&mut self, now_ms: u64) -> Option<u64> {
        let full = self.replies.len() > MOST_REPLIES;
        let (transaction, _, calls) =
            self.commits.pop_front_if(|(_, time_ms, _)| full || now_ms > *time_ms + LIFETIME_MS)?;
        calls.iter().for_each(|call| drop(self.replies.remove(call)));
        Some(transaction)
    }
}
