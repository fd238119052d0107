//! The one call that Hadoop's clients make to a DataNode by RPC. They need it to open a file that is being written.

use minidfs_protocol::{
    Result, protobuf_messages,
    rpc::{self, Request},
    transfer::wire::ExtendedBlock,
};
use prost::Message;
use tokio::net::TcpStream;

use crate::Node;

const PROTOCOL: &str = "org.apache.hadoop.hdfs.protocol.ClientDatanodeProtocol";

protobuf_messages! {
    GetReplicaVisibleLength { block: ExtendedBlock = 1 message required, }
    VisibleLength { length: u64 = 1 uint64 required, }
}

/// The call carries no block token, so the caller must have been `admitted` by the gate.
pub async fn serve(node: &Node, socket: TcpStream, admitted: bool) -> Result<()> {
    let answer = async |request: Request| {
        request.require_protocol(PROTOCOL)?;
        if request.method != "getReplicaVisibleLength" {
            return Err(request.unknown_method());
        }
        let block = request.decode::<GetReplicaVisibleLength>()?.block;
        Ok(VisibleLength { length: node.store.visible_length((&block).into())? }.encode_to_vec())
    };
    rpc::serve(socket, admitted, answer).await
}
