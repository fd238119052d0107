//! Connections to DataNodes that are kept between reads. Without them, reading many small files would spend most of
//! its time connecting, and would use up the host's ports.

use std::{net::SocketAddr, time::Duration};

use minidfs_protocol::transfer::Connection;
use parking_lot::Mutex;
use tokio::time::Instant;

const MOST_CONNECTIONS: usize = 64;
/// Well within the time after which a DataNode hangs up.
const LONGEST_IDLE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct IdleConnections(Mutex<Vec<(SocketAddr, Instant, Connection)>>);

impl IdleConnections {
    pub fn take(&self, address: SocketAddr) -> Option<Connection> {
        let mut idle = self.0.lock();
        idle.retain(|(_, since, _)| since.elapsed() < LONGEST_IDLE);
        let newest = idle.iter().rposition(|(to, ..)| *to == address)?;
        Some(idle.remove(newest).2)
    }

    pub fn keep(&self, address: SocketAddr, mut connection: Connection) {
        connection.input.release_memory();
        let mut idle = self.0.lock();
        if idle.len() == MOST_CONNECTIONS {
            idle.remove(0);
        }
        idle.push((address, Instant::now(), connection));
    }
}
