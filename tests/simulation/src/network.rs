//! The network: calls to the master, and connections to DataNodes.
//!
//! A call or its reply may be lost, late or repeated, and a call may arrive long after its sender gave it up. A
//! connection keeps its bytes in order, as TCP does, but may stall, break, or flip a bit in a packet's data.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    future::pending,
    io,
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use bytes::{Buf, Bytes};
use minidfs_protocol::{
    Result, bail,
    call::{CallId, parse_call_id},
    error,
    simulated::Stream,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, DuplexStream, ReadHalf, WriteHalf, duplex, split},
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::{
    process::{Machine, Process},
    world::{chance, note, pause},
};

/// Shorter than a real caller's, so that more happens in a run.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);
const SOCKET_BUFFER_BYTES: usize = 64 << 10;

/// The chance of each mishap, for each message.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    pub lost: f64,
    pub late: f64,
    pub repeated: f64,
    pub flipped: f64,
}

#[derive(Default)]
pub struct Network {
    pub weather: Weather,
    /// Each is a set of machines that can reach only each other.
    pub islands: Vec<BTreeSet<Machine>>,
    /// Every packet from the first machine to the second has a bit flipped.
    pub bad_link: Option<(Machine, Machine)>,
    /// Each connection that was made, in order.
    pub dialled: Vec<(Machine, Machine)>,
    pub master: Option<mpsc::UnboundedSender<Request>>,
    pub datanodes: BTreeMap<SocketAddr, (Arc<Process>, mpsc::UnboundedSender<Stream>)>,
}

pub struct Request {
    pub name: String,
    pub id: Option<CallId>,
    pub message: Bytes,
    pub reply: oneshot::Sender<Result<Bytes>>,
}

thread_local! {
    static NETWORK: RefCell<Network> = RefCell::default();
}

pub fn reset() {
    NETWORK.take();
}

pub fn network<T>(action: impl FnOnce(&mut Network) -> T) -> T {
    NETWORK.with_borrow_mut(action)
}

fn weather() -> Weather {
    network(|network| network.weather)
}

pub fn can_reach(from: Machine, to: Machine) -> bool {
    network(|network| network.islands.iter().all(|island| island.contains(&from) == island.contains(&to)))
}

/// Takes as long as a message does, which across a partition is until that heals.
async fn travel(from: Machine, to: Machine) {
    pause(if chance(weather().late) { 0..12_000 } else { 0..4 }).await;
    while !can_reach(from, to) {
        pause(200..1000).await;
    }
}

pub async fn call(caller: Arc<Process>, name: String, id: String, message: Bytes) -> Result<Bytes> {
    let (from, weather) = (caller.machine, weather());
    if !caller.is_alive() {
        return pending().await;
    }
    let send = |delay| tokio::spawn(deliver(caller.clone(), name.clone(), parse_call_id(&id), message.clone(), delay));
    if chance(weather.repeated) {
        send(0..8000);
    }
    let exchange = async {
        if chance(weather.lost) {
            // The connection breaks, perhaps with the call still on its way.
            chance(0.5).then(|| send(0..3000));
            bail!(Unavailable, "the connection was reset");
        }
        let reply = send(0..1).await.unwrap_or_else(|_| Err(error!(Unavailable, "the run is over")));
        travel(Machine::Master, from).await;
        if chance(weather.lost) { pending().await } else { reply }
    };
    let reply = timeout(CALL_TIMEOUT, exchange).await.unwrap_or_else(|_| Err(error!(Unavailable, "no answer")));
    note!("{from} called {name}: {:?}", reply.as_ref().map(drop).map_err(|error| error.kind));
    reply
}

fn deliver(
    caller: Arc<Process>,
    name: String,
    id: Option<CallId>,
    message: Bytes,
    delay_millis: std::ops::Range<usize>,
) -> impl Future<Output = Result<Bytes>> {
    let in_flight = caller.calls_in_flight.clone();
    async move {
        let _in_flight = in_flight;
        pause(delay_millis).await;
        travel(caller.machine, Machine::Master).await;
        let (reply, replied) = oneshot::channel();
        let request = Request { name: name.clone(), id, message: message.clone(), reply };
        network(|network| network.master.as_ref().map(|master| master.send(request).is_ok()));
        let reply = replied.await.unwrap_or_else(|_| Err(error!(Unavailable, "the master is down")));
        tracing::debug!("{} {name} {message:?} -> {reply:?}", caller.machine);
        reply
    }
}

pub async fn connect(caller: Arc<Process>, address: SocketAddr) -> io::Result<Stream> {
    let listener = || network(|network| network.datanodes.get(&address).cloned());
    let (callee, _) = listener().ok_or(io::ErrorKind::HostUnreachable)?;
    travel(caller.machine, callee.machine).await;
    let (callee, listener) = listener().filter(|(it, _)| it.is_alive()).ok_or(io::ErrorKind::ConnectionRefused)?;
    network(|network| network.dialled.push((caller.machine, callee.machine)));
    let ((callers_end, near), (callees_end, far)) = (socket(), socket());
    listener.send(callees_end).map_err(|_| io::ErrorKind::ConnectionRefused)?;
    tokio::spawn(async move {
        let ((mut near_in, mut near_out), (mut far_in, mut far_out)) = (near, far);
        let both_ways = async {
            tokio::try_join!(
                carry(&caller, &callee, &mut near_in, &mut far_out),
                carry(&callee, &caller, &mut far_in, &mut near_out)
            )
        };
        tokio::select! {
            biased;
            () = caller.killed.cancelled() => {}
            () = callee.killed.cancelled() => {}
            _ = both_ways => return,
        }
        // The other end hears at once of a process that died, but not of a machine that did.
        pause(if chance(0.3) { 0..20_000 } else { 0..4 }).await;
    });
    Ok(callers_end)
}

/// The end that a process holds, and the end that the network does.
fn socket() -> (Stream, (ReadHalf<DuplexStream>, WriteHalf<DuplexStream>)) {
    let (outer, inner) = duplex(SOCKET_BUFFER_BYTES);
    let (reading, writing) = split(outer);
    ((Box::pin(reading), Box::pin(writing)), split(inner))
}

/// Carries one direction of a connection. An error breaks both.
async fn carry(
    from: &Process,
    to: &Process,
    input: &mut ReadHalf<DuplexStream>,
    output: &mut WriteHalf<DuplexStream>,
) -> io::Result<()> {
    loop {
        let mut bytes = Vec::with_capacity(8 << 10);
        input.read_buf(&mut bytes).await?;
        if !from.is_alive() {
            return pending().await;
        }
        travel(from.machine, to.machine).await;
        if chance(weather().lost) {
            note!("the connection from {} to {} breaks", from.machine, to.machine);
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        let is_bad = network(|network| network.bad_link == Some((from.machine, to.machine)));
        if let Some(byte) = last_byte_of_packet(&mut bytes).filter(|_| is_bad || chance(weather().flipped)) {
            note!("a bit flips between {} and {}", from.machine, to.machine);
            *byte ^= 1;
        }
        if bytes.is_empty() || output.write_all(&bytes).await.is_err() {
            return output.shutdown().await;
        }
    }
}

/// If these bytes begin with a whole packet that has data. Only data has checksums of ours; the rest is left to TCP's.
fn last_byte_of_packet(bytes: &mut [u8]) -> Option<&mut u8> {
    let mut lengths = bytes.get(..6)?;
    let (payload_bytes, header_bytes) = (lengths.get_u32() as usize, lengths.get_u16() as usize);
    bytes.get_mut(1 + header_bytes + payload_bytes).filter(|_| payload_bytes > 4)
}
