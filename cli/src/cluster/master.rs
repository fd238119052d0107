//! `minidfs master`: the NameNode and the JobTracker, behind one gate.

use std::net::{IpAddr, SocketAddr};

use minidfs_client::{
    dfs::Client,
    home::{Endpoint, Home, read_secret},
    site::with_site_settings,
};
use minidfs_namenode::{NameNode, NameNodeConfig};
use minidfs_protocol::{
    Result, Settings,
    call::{CallRouter, Caller},
    credentials::Secret,
    messages::namenode::GetRpcPort,
    os,
    settings::cluster,
};
use minidfs_trackers::{JobTracker, JobTrackerConfig};
use tokio_util::sync::CancellationToken;

use super::{
    daemon::{self, Lifetime, listen},
    plan::{DEFAULT_HTTP_PORT, DEFAULT_RPC_PORT, LOOPBACK},
    throwaway,
};

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on. For workers on other hosts, give this host's address or 0.0.0.0
    #[arg(long, value_name = "ADDRESS", default_value_t = LOOPBACK)]
    bind: IpAddr,
    /// The port of the dashboard, WebHDFS and minidfs's own calls; 0 means any free one
    #[arg(long, value_name = "PORT", default_value_t = DEFAULT_HTTP_PORT)]
    http_port: u16,
    /// The port of hdfs:// clients; 0 means any free one
    #[arg(long, value_name = "PORT", default_value_t = DEFAULT_RPC_PORT)]
    rpc_port: u16,
    /// The superuser, whom commands on this host act as [default: you]
    #[arg(long, value_name = "NAME", value_parser = daemon::parse_user)]
    user: Option<String>,
    #[command(flatten)]
    daemon: daemon::Args,
}

pub fn run(home: &Home, args: Args, settings: &Settings) -> Result<()> {
    let settings = with_site_settings(settings)?;
    os::keep_heap_compact();
    let outcome = args.daemon.run(&home.master_dir(), async |shutdown| serve(home, &args, settings, shutdown).await);
    if args.daemon.lifetime == Lifetime::Throwaway && outcome.is_ok() {
        throwaway::clean_up(home);
    }
    outcome
}

async fn serve(home: &Home, args: &Args, settings: Settings, shutdown: CancellationToken) -> Result<()> {
    let http = listen(args.bind, args.http_port, "--http-port").await?;
    let rpc = listen(args.bind, args.rpc_port, "--rpc-port").await?;
    let secret = find_or_make_secret(home, &settings)?;
    let endpoint = announce(home, args, &settings, http.local_addr()?, rpc.local_addr()?)?;

    // Calls wait in the listeners' queues while the namespace is read.
    let namenode = NameNode::open(NameNodeConfig {
        dir: namenode_dir(home),
        settings: settings.clone(),
        secret: secret.clone(),
        superuser: endpoint.user.clone(),
    })?;
    let jobtracker = JobTracker::open(JobTrackerConfig {
        dir: home.master_dir().join("jobtracker"),
        settings: settings.clone(),
        secret: secret.clone(),
    })?;
    let gate = args.daemon.gate(&secret);
    let client = Client::new(Caller::new(&endpoint.http, "", Some(&secret.reveal())), &settings, None)?;
    let router = namenode.router().merge(jobtracker.router()).merge(crate::webhdfs::router(namenode.clone(), client));
    let rpc_port = rpc.local_addr()?.port();
    let router = router.answer(move |(), _, _: GetRpcPort| async move { Ok(rpc_port) });
    let router = jobtracker.fence(router.merge(crate::inside::calls::router(home, &endpoint)?));
    tracing::info!("the master serves {} and {}", endpoint.http, endpoint.hdfs);
    let others = async {
        tokio::join!(
            gate.serve(http, router, shutdown.clone()),
            namenode.serve_rpc(rpc, gate.clone(), shutdown.clone()),
            jobtracker.run(shutdown.clone())
        );
        Ok(())
    };
    tokio::try_join!(namenode.run(shutdown.clone()), others).map(drop)
}

pub fn namenode_dir(home: &Home) -> std::path::PathBuf {
    home.master_dir().join("namenode")
}

fn find_or_make_secret(home: &Home, settings: &Settings) -> Result<Secret> {
    let stored = home.secret()?;
    let given = settings.get(cluster::SECRET_FILE)?.map(|file| read_secret(file.as_ref())).transpose()?;
    let secret = given.or(stored.clone()).unwrap_or_else(Secret::generate);
    if stored.is_none_or(|stored| stored.reveal() != secret.reveal()) {
        daemon::publish(&home.secret_file(), format!("{}\n", secret.reveal()).as_bytes())?;
    }
    Ok(secret)
}

/// Tells this machine's commands where we are, through the home, and whoever started us, on standard output.
fn announce(home: &Home, args: &Args, settings: &Settings, http: SocketAddr, rpc: SocketAddr) -> Result<Endpoint> {
    let is_on_loopback = args.bind.is_unspecified() || args.bind == LOOPBACK;
    let endpoint = Endpoint {
        pid: std::process::id(),
        http: format!("http://{}", if is_on_loopback { SocketAddr::new(LOOPBACK, http.port()) } else { http }),
        hdfs: if is_on_loopback { format!("hdfs://localhost:{}", rpc.port()) } else { format!("hdfs://{rpc}") },
        aliases: args.daemon.alias.clone(),
        user: args.user.clone().unwrap_or_else(os::login_name),
        settings: settings.clone(),
    };
    daemon::publish(&home.endpoint_file(), &serde_json::to_vec_pretty(&endpoint)?)?;
    crate::output::say!("{}", endpoint.http);
    Ok(endpoint)
}
