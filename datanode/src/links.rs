//! A stand-in for the network, for measuring locality on one machine, where a remote read costs next to nothing.
//!
//! All that this DataNode sends to tasks on other workers shares one link, and what goes to other racks also shares
//! a second, narrower one. Both are off unless set.

use std::time::Duration;

use minidfs_protocol::{Result, Settings, settings::storage};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Node;

/// A timer wakes up to this late, and a link gives that time back.
const TIMER_SLACK: Duration = Duration::from_millis(2);

pub struct Links {
    node: Option<Link>,
    rack: Option<Link>,
}

pub struct Link {
    bytes_per_second: u64,
    busy_until: Mutex<Instant>,
}

impl Links {
    pub fn new(settings: &Settings) -> Result<Self> {
        let [node, rack] = [storage::NODE_LINK_BANDWIDTH, storage::RACK_LINK_BANDWIDTH].map(|link| settings.get(link));
        Ok(Self { node: Link::new(node?.0), rack: Link::new(rack?.0) })
    }
}

impl Link {
    /// `None` for a rate of 0.
    pub fn new(bytes_per_second: u64) -> Option<Self> {
        (bytes_per_second > 0).then(|| Self { bytes_per_second, busy_until: Mutex::new(Instant::now()) })
    }

    /// Queues bytes behind those already on the link, and says when they will have crossed it.
    pub fn book(&self, bytes: u64, now: Instant) -> Instant {
        let mut busy_until = self.busy_until.lock();
        let start = if *busy_until + TIMER_SLACK < now { now } else { *busy_until };
        *busy_until = start + Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64);
        *busy_until
    }
}

impl Node {
    /// The limited links between here and the worker on which a reader runs.
    pub(crate) async fn links_to(&self, reader: Option<&str>) -> Result<Vec<&Link>> {
        let Some(reader) = reader.filter(|reader| **reader != *self.info.id.0) else { return Ok(Vec::new()) };
        let mut links = Vec::from_iter(&self.links.node);
        if let Some(link) = &self.links.rack
            && self.find_peer(reader, |_| true).await?.rack != self.info.rack
        {
            links.push(link);
        }
        Ok(links)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn senders_share_a_link_and_idle_time_is_not_saved_up() {
        let link = Link::new(1000).unwrap();
        let now = Instant::now() + Duration::from_secs(60);
        assert_eq!(link.book(1000, now), now + Duration::from_secs(1));
        assert_eq!(link.book(2000, now), now + Duration::from_secs(3));
    }
}
