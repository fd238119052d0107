//! `minidfs worker`: a DataNode and a TaskTracker in one process, so that killing it is like losing a machine.

use std::{
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use minidfs_client::{
    home::{Home, read_secret},
    site::with_site_settings,
};
use minidfs_datanode::{DataNode, DataNodeConfig};
use minidfs_protocol::{Result, Settings, call::Caller, credentials::Secret, error, os, settings::cluster};
use minidfs_trackers::{TaskTracker, TaskTrackerConfig};
use tokio_util::sync::CancellationToken;

use super::{
    daemon::{self, listen},
    local::MASTER,
    route::Route,
};

/// After a move, the network may still be settling, and the last transfers letting go of the DataNode's folder.
const SETTLING_TIME: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// The master's address, such as `http://10.0.0.1:9870`
    #[arg(long, value_name = "URL")]
    master: String,
    /// A name that no other worker has [default: this host's]
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
    /// The rack that this worker stands in
    #[arg(long, default_value = "/default-rack", value_parser = parse_rack)]
    rack: String,
    /// The address to listen on [default: the one through which the master is reached]
    #[arg(long, value_name = "ADDRESS")]
    bind: Option<IpAddr>,
    /// The address that others should use, if it is not the one listened on
    #[arg(long, value_name = "ADDRESS")]
    advertise: Option<IpAddr>,
    /// The port for blocks; 0 means any free one
    #[arg(long, value_name = "PORT", default_value_t = 0)]
    data_port: u16,
    /// The port for the shuffle; 0 means any free one
    #[arg(long, value_name = "PORT", default_value_t = 0)]
    http_port: u16,
    #[command(flatten)]
    daemon: daemon::Args,
}

/// The name becomes that of a folder.
pub fn parse_name(name: &str) -> Result<String, &'static str> {
    let is_plain =
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    (is_plain && name != MASTER).then(|| name.to_owned()).ok_or("use letters, digits, - _ and ., and not \"master\"")
}

pub fn parse_rack(rack: &str) -> Result<String, &'static str> {
    let name = rack.trim_matches('/');
    (!name.is_empty()).then(|| format!("/{name}")).ok_or("expected a name such as /rack1")
}

pub fn datanode_dir(worker_dir: &Path) -> PathBuf {
    worker_dir.join("datanode")
}

pub fn run(home: &Home, args: Args, settings: &Settings) -> Result<()> {
    let settings = with_site_settings(settings)?;
    let host = os::host_name();
    let name = args.name.clone().unwrap_or(if host == MASTER { format!("{host}-worker") } else { host });
    let secret = match settings.get(cluster::SECRET_FILE)? {
        Some(file) => read_secret(file.as_ref())?,
        None => home.secret()?.ok_or_else(|| {
            error!(
                NotFound,
                "joining needs the cluster's secret; copy the master's to {}",
                home.secret_file().display()
            )
        })?,
    };
    let secret_files = home.files_to_hide(&settings)?;
    let hidden = if secret_files.is_empty() { Ok(()) } else { os::hide_files(&secret_files) };
    let dir = home.workers_dir().join(&name);
    args.daemon.run(&dir, async |shutdown| {
        if let Err(cause) = hidden {
            tracing::warn!("tasks can read the cluster's secret, since its file cannot be hidden: {cause}");
        }
        // The worker keeps its name and its blocks when its host gets another address, and joins again from there.
        let mut settled_at = Instant::now();
        loop {
            match serve_until_moved(&args, &name, &dir, &secret, &settings, shutdown.child_token()).await {
                Ok(None) => return Ok(()),
                Ok(Some(address)) => {
                    tracing::info!("this host's address is now {address}");
                    settled_at = Instant::now() + SETTLING_TIME;
                }
                Err(error) if Instant::now() >= settled_at || shutdown.is_cancelled() => return Err(error),
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
    })
}

/// Gives the host's new address, if that is why it stopped.
async fn serve_until_moved(
    args: &Args,
    name: &str,
    dir: &Path,
    secret: &Secret,
    settings: &Settings,
    leave: CancellationToken,
) -> Result<Option<IpAddr>> {
    let route = Route::find(&args.master, args.bind, args.advertise)?;
    let serving = async {
        let _stop_watching = leave.clone().drop_guard();
        serve(args, &route, name, dir, secret.clone(), settings.clone(), leave.clone()).await
    };
    let watching = async { leave.run_until_cancelled(route.await_change()).await.inspect(|_| leave.cancel()) };
    let (served, new_address) = tokio::join!(serving, watching);
    served.map(|()| new_address)
}

async fn serve(
    args: &Args,
    route: &Route,
    name: &str,
    dir: &Path,
    secret: Secret,
    settings: Settings,
    shutdown: CancellationToken,
) -> Result<()> {
    let Route { bind, advertised, .. } = *route;
    let data = listen(bind, args.data_port, "--data-port").await?;
    let http = listen(bind, args.http_port, "--http-port").await?;
    let http_address = SocketAddr::new(advertised, http.local_addr()?.port());
    let master_url = route.master_url.clone();

    let datanode = DataNode::open(DataNodeConfig {
        id: name.into(),
        rack: args.rack.as_str().into(),
        dir: datanode_dir(dir),
        // Spark ignores block locations that are named "localhost".
        host_name: if advertised.is_loopback() { advertised.to_string() } else { os::host_name() },
        address: SocketAddr::new(advertised, data.local_addr()?.port()),
        http_port: http_address.port(),
        master: Caller::new(&master_url, "", Some(&secret.reveal())),
        secret: secret.clone(),
        settings: settings.clone(),
    })?;
    let tasktracker = TaskTracker::open(TaskTrackerConfig {
        worker: name.into(),
        rack: args.rack.as_str().into(),
        dir: dir.join("tasktracker"),
        datanode_dir: datanode_dir(dir),
        settings,
        secret: secret.clone(),
        master_url,
        url: format!("http://{http_address}"),
        program: crate::own_program()?,
    })?;
    let gate = args.daemon.gate(&secret);
    tracing::info!("{name} serves blocks on {} and the shuffle on {http_address}", data.local_addr()?);
    let storing = async {
        // A DataNode that the master refuses takes the TaskTracker with it.
        let _stop_the_rest = shutdown.clone().drop_guard();
        datanode.run(data, gate.clone(), shutdown.clone()).await
    };
    let shuffle = gate.serve(http, tasktracker.router(), shutdown.clone());
    tokio::join!(storing, shuffle, tasktracker.run(shutdown.clone())).0
}
