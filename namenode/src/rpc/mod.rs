//! The `hdfs://` door, through which Hadoop's own clients come: Spark, Hive, the Java shell, `hdfs-native`.
//!
//! Each method here unpacks a protobuf request, makes the same call that our own client would make, and packs the
//! reply. The methods are grouped by subject, and each group hands what it does not know to the next.

mod admin;
mod attributes;
mod convert;
mod files;
#[cfg(test)]
mod tests;
mod wire;

use std::sync::Arc;

use minidfs_protocol::{
    Result, connections,
    gate::{Gate, Role},
    messages::namenode::GetServerDefaults,
    rpc::{self, Request},
    transfer::Published,
};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use crate::{NameNode, Operation};

const CLIENT_PROTOCOL: &str = "org.apache.hadoop.hdfs.protocol.ClientProtocol";

struct Connection {
    namenode: NameNode,
    block_pool: Arc<str>,
    published: Published,
}

impl NameNode {
    /// Serves Hadoop RPC until `shutdown`.
    pub async fn serve_rpc(&self, listener: TcpListener, gate: Gate, shutdown: CancellationToken) {
        let next = || shutdown.run_until_cancelled(connections::CALLS.accept(&listener, rpc::refusal));
        while let Some((mut stream, client, place)) = next().await {
            let (namenode, gate) = (self.clone(), gate.clone());
            tokio::spawn(shutdown.clone().run_until_cancelled_owned(async move {
                let admitted = gate.admit_rpc(&mut stream, Role::NameNode).await;
                if let Err(error) = namenode.serve_connection(stream, admitted).await {
                    tracing::info!("closed the hdfs:// connection from {client}: {error}");
                }
                drop(place);
            }));
        }
    }

    async fn serve_connection(self, stream: TcpStream, admitted: bool) -> Result<()> {
        let defaults = self.call("", None, &GetServerDefaults).await?;
        let published = defaults.published.for_client(stream.peer_addr()?.ip());
        let connection = Connection { namenode: self, block_pool: defaults.block_pool.into(), published };
        rpc::serve(stream, admitted, |request| connection.answer(request)).await
    }
}

impl Connection {
    async fn answer(&self, request: Request) -> Result<Vec<u8>> {
        request.require_protocol(CLIENT_PROTOCOL)?;
        self.answer_about_files(&request).await
    }

    async fn call<O: Operation>(&self, request: &Request, call: O) -> Result<O::Reply> {
        self.namenode.call(&request.user, request.id, &call).await
    }
}
