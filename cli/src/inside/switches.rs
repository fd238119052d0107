//! The dashboard's switches, which kill and start the workers of this machine, so that a class can watch the repair.

use std::net::IpAddr;

use axum::{
    Json, Router,
    extract::{ConnectInfo, State},
    routing::post,
};
use minidfs_client::home::{HOME_VARIABLE, Home};
use minidfs_protocol::{Result, bail, gate::Peer};
use serde::Deserialize;

#[derive(Deserialize)]
struct SwitchWorker {
    name: String,
    on: bool,
}

pub fn router(home: &Home) -> Router {
    Router::new()
        .route("/api/v1/ListLocalWorkers", post(list_local_workers))
        .route("/api/v1/SwitchWorker", post(switch_worker))
        .with_state(home.clone())
}

/// The workers that `minidfs start` made here. A browser has no secret, so only one on this machine may switch them.
fn local_workers(home: &Home, client: IpAddr) -> Vec<String> {
    if !client.to_canonical().is_loopback() || !home.plan_file().exists() {
        return Vec::new();
    }
    crate::cluster::local::worker_names(home)
}

async fn list_local_workers(State(home): State<Home>, ConnectInfo(peer): ConnectInfo<Peer>) -> Json<Vec<String>> {
    Json(local_workers(&home, peer.client.ip()))
}

/// Runs `minidfs node kill` or `minidfs node start`.
async fn switch_worker(
    State(home): State<Home>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    Json(SwitchWorker { name, on }): Json<SwitchWorker>,
) -> Result<Json<()>> {
    if !local_workers(&home, peer.client.ip()).contains(&name) {
        bail!(NotFound, "{name} is not a worker that `minidfs start` made on your machine");
    }
    let mut command = tokio::process::Command::new(crate::own_program()?);
    command.args(["node", if on { "start" } else { "kill" }, "--", &name]).env(HOME_VARIABLE, home.dir());
    let output = command.stdin(std::process::Stdio::null()).output().await?;
    if !output.status.success() {
        bail!(Io, "{}", String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("minidfs: "));
    }
    Ok(Json(()))
}
