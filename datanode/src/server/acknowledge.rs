//! The way back up a pipeline. For each packet that it has stored, a node waits for the ack from downstream, and sends
//! it upstream with its own status in front. So the writer gets one status for each node, in order.

use minidfs_protocol::{
    Error, Result, bail, error,
    transfer::{
        Input, Output,
        wire::{Ack, Status},
    },
};
use prost::Message;
use tokio::sync::mpsc;

use crate::store::Claim;

/// A packet that this node has dealt with.
pub struct Handled {
    pub sequence: i64,
    /// The packets from upstream that its success acknowledges: just itself, unless it was gathered from several.
    pub completes: Vec<i64>,
    pub end_in_block: u64,
    pub last: bool,
    pub outcome: Result<()>,
}

/// Ends with the last packet's ack, or with one that tells of a failure.
pub async fn acknowledge(
    claim: &Claim,
    mut handled: mpsc::Receiver<Handled>,
    mut downstream: Option<Input>,
    upstream: &mut Output,
) -> Result<()> {
    while let Some(packet) = handled.recv().await {
        let mut ack = ack_of(&packet, claim, downstream.as_mut()).await;
        if let Some(cause) = &ack.message {
            upstream.message(&ack).await?;
            bail!(Io, "{cause}");
        }
        let mut acks = Vec::new();
        for sequence in packet.completes {
            ack.sequence = sequence;
            ack.encode_length_delimited(&mut acks).expect("a vector grows");
        }
        upstream.send(&acks[..]).await?;
        if packet.last {
            break;
        }
    }
    Ok(())
}

async fn ack_of(packet: &Handled, claim: &Claim, downstream: Option<&mut Input>) -> Ack {
    let Handled { sequence, end_in_block, ref outcome, .. } = *packet;
    let failed =
        |error: Error| Ack { sequence, replies: vec![Status::from(&error).into()], message: Some(error.message) };
    let mut ack = match (outcome, downstream) {
        (Ok(()), Some(downstream)) => match downstream.message::<Ack>().await {
            Ok(ack) if ack.sequence == sequence => ack,
            Ok(ack) => failed(error!(Io, "packet {} was acknowledged out of turn", ack.sequence)),
            Err(error) => failed(error),
        },
        _ => Ack { sequence, ..Ack::default() },
    };
    let all_have_it = ack.replies.iter().all(|reply| *reply == Status::Success as i32);
    if let Err(error) = outcome.clone().and_then(|()| claim.acknowledge(if all_have_it { end_in_block } else { 0 })) {
        return failed(error);
    }
    ack.replies.insert(0, Status::Success.into());
    ack
}
