//! Telling the NameNode which replicas are here.
//!
//! One task sends all reports, one at a time, and each says how a replica is at the moment of sending. So reports
//! cannot overtake each other, and changes that come while one is on its way share the next.

use std::{collections::BTreeSet, convert::Infallible};

use minidfs_protocol::{
    Result, bail,
    ids::BlockId,
    messages::namenode::{BlockReport, REPLICAS_PER_REPORT},
};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use crate::Node;

#[derive(Default)]
pub struct Reports {
    news: Mutex<News>,
    wake: Notify,
}

#[derive(Default)]
struct News {
    changed: BTreeSet<BlockId>,
    failed_copies: Vec<BlockId>,
    waiters: Vec<oneshot::Sender<()>>,
}

impl Reports {
    /// Notes that replicas have changed or gone. The result is ready when the NameNode knows, or cannot be told.
    pub fn changed(&self, ids: impl IntoIterator<Item = BlockId>) -> oneshot::Receiver<()> {
        let (waiter, told) = oneshot::channel();
        let mut news = self.news.lock();
        news.changed.extend(ids);
        news.waiters.push(waiter);
        self.wake.notify_one();
        told
    }

    pub fn copy_failed(&self, id: BlockId) {
        self.news.lock().failed_copies.push(id);
        self.wake.notify_one();
    }
}

/// Sends the full report and then each change, until the session fails. The next one's full report makes up for
/// whatever is lost with it.
pub async fn send_all(node: &Node, session: u64) -> Result<Infallible> {
    let mut next = BlockReport {
        node: node.info.id.clone(),
        session,
        number: 0,
        replicas: Vec::new(),
        deleted: Vec::new(),
        failed_copies: Vec::new(),
        completes_full_report: false,
    };
    let mut all = node.on_disk(|store| store.report_all()).await?;
    loop {
        let replicas = all.split_off(all.len().saturating_sub(REPLICAS_PER_REPORT));
        send(node, BlockReport { replicas, completes_full_report: all.is_empty(), ..next.clone() }).await?;
        next.number += 1;
        if all.is_empty() {
            break;
        }
    }
    drop(all);
    loop {
        let News { changed, mut failed_copies, waiters } = std::mem::take(&mut *node.reports.news.lock());
        let mut changed = Vec::from_iter(changed);
        while !(changed.is_empty() && failed_copies.is_empty()) {
            let ids = changed.split_off(changed.len().saturating_sub(REPLICAS_PER_REPORT));
            let mut report = BlockReport { failed_copies: std::mem::take(&mut failed_copies), ..next.clone() };
            let report = node.on_disk(move |store| {
                for id in ids {
                    match store.report(id) {
                        Some(replica) => report.replicas.push(replica),
                        None => report.deleted.push(id),
                    }
                }
                report
            });
            send(node, report.await?).await?;
            next.number += 1;
        }
        drop(waiters);
        node.reports.wake.notified().await;
    }
}

async fn send(node: &Node, report: BlockReport) -> Result<()> {
    if !node.master.call(&report).await? {
        bail!(Unavailable, "the NameNode has ended this session");
    }
    Ok(())
}
