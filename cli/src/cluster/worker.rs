//! `minidfs worker`: a DataNode and a TaskTracker in one process, so that killing it is like losing a machine.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket},
    path::{Path, PathBuf},
};

use minidfs_client::{
    address::Address,
    home::{Home, read_secret},
    site::with_site_settings,
};
use minidfs_datanode::{DataNode, DataNodeConfig};
use minidfs_protocol::{Context, Result, Settings, call::Caller, credentials::Secret, error, os, settings::cluster};
use minidfs_trackers::{TaskTracker, TaskTrackerConfig};
use tokio_util::sync::CancellationToken;

use super::{
    daemon::{self, listen},
    local::MASTER,
    plan::DEFAULT_HTTP_PORT,
};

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
    let dir = home.workers_dir().join(&name);
    args.daemon.run(&dir, async |shutdown| serve(&args, &name, &dir, secret, settings, shutdown).await)
}

async fn serve(
    args: &Args,
    name: &str,
    dir: &Path,
    secret: Secret,
    settings: Settings,
    shutdown: CancellationToken,
) -> Result<()> {
    let master = Address::of_url(&args.master)?;
    let master = format!("{}:{}", master.host, master.port.unwrap_or(DEFAULT_HTTP_PORT));
    let towards_master = || own_address_towards(&master).context(|| format!("cannot find the master {master}"));
    let bind = args.bind.map_or_else(towards_master, Ok)?;
    let advertised = match args.advertise {
        Some(address) => address,
        None if bind.is_unspecified() => outward_address(towards_master()?),
        None => bind,
    };
    let data = listen(bind, args.data_port, "--data-port").await?;
    let http = listen(bind, args.http_port, "--http-port").await?;
    let http_address = SocketAddr::new(advertised, http.local_addr()?.port());
    let master_url = format!("http://{master}");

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

/// Connecting a UDP socket sends nothing, but makes the system choose a route.
fn own_address_towards(host_and_port: &str) -> std::io::Result<IpAddr> {
    let far = host_and_port.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6).ok_or(std::io::ErrorKind::NotFound)?;
    let any: IpAddr = if far.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(far)?;
    Ok(socket.local_addr()?.ip())
}

/// A worker beside its master reaches it by loopback, which is no address to give to other hosts.
fn outward_address(towards_master: IpAddr) -> IpAddr {
    let interfaces = nix::ifaddrs::getifaddrs().into_iter().flatten();
    let own = interfaces.filter_map(|interface| Some(IpAddr::from(interface.address?.as_sockaddr_in()?.ip())));
    [towards_master].into_iter().chain(own).find(|address| !address.is_loopback()).unwrap_or(towards_master)
}
