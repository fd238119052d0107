//! `minidfs start`.

use std::net::IpAddr;

use clap::value_parser;
use minidfs_client::{
    address::{Address, FsUrl},
    home::Home,
    site::with_site_settings,
};
use minidfs_protocol::{
    DfsPath, ErrorKind, Result, Settings, bail,
    gate::IpNet,
    messages::namenode::{GetClusterReport, Mkdirs},
    settings::cluster,
};

use super::{
    daemon::{parse_network, parse_user},
    launcher::Launcher,
    local,
    plan::{MAX_WORKERS, Plan},
};
use crate::output::say;

pub const DEFAULT_WORKERS: usize = 4;

/// Each option is remembered for the next start, until it is given again.
#[derive(clap::Args, Default)]
pub struct Args {
    /// How many workers to run [default: 4]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(..=i64::from(MAX_WORKERS)))]
    workers: Option<u16>,
    /// How many racks to spread them over [default: 2]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    racks: Option<u16>,
    /// The port of the dashboard, WebHDFS and minidfs's own calls; 0 means any free one [default: 9870]
    #[arg(long, value_name = "PORT")]
    http_port: Option<u16>,
    /// The port of hdfs:// clients; 0 means any free one [default: 9000]
    #[arg(long, value_name = "PORT")]
    rpc_port: Option<u16>,
    /// The first worker's port for blocks; the others get the ports after it [default: any free ones]
    #[arg(long, value_name = "PORT")]
    data_port: Option<u16>,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    bind: Option<IpAddr>,
    /// Let everyone on this network use the files without the secret
    #[arg(long, value_name = "CIDR", value_parser = parse_network)]
    trust: Vec<IpNet>,
    /// The superuser, who gets a home folder and whom commands act as [default: you]
    #[arg(long, value_name = "NAME", value_parser = parse_user)]
    user: Option<String>,
    /// Another host name that means this cluster, as in hdfs://HOST:9000/
    #[arg(long, value_name = "HOST")]
    alias: Vec<String>,
    /// Forget the options of earlier starts. The workers and their files are kept
    #[arg(long)]
    reset_options: bool,
}

pub fn start(home: &Home, args: Args, settings: Settings) -> Result<()> {
    let _turn = local::take_turn(home)?;
    let stored = Plan::load(home)?;
    let plan = revise(stored.clone(), args, &settings)?;
    let running = local::running(home)?;
    if let Some(stored) = stored.as_ref().filter(|_| !running.is_empty()) {
        let mut only_more_workers = plan.clone();
        only_more_workers.workers.truncate(stored.workers.len());
        if only_more_workers != *stored {
            bail!(AlreadyExists, "the cluster is running with other options; run `minidfs stop` first");
        }
    }
    let started = Launcher::new(home, &plan, None).launch(&plan.workers, !running.is_empty())?;
    if stored.as_ref() != Some(&plan) {
        plan.save(home)?;
    }
    if let Some(user) = plan.user.as_ref().filter(|_| !started.is_empty()) {
        make_home_folder(home, user)?;
    }
    crate::options::notice_unused(&with_site_settings(&settings)?);
    describe(home, &plan, if started.is_empty() { "Already running:" } else { "Started" })
}

/// The stored plan, changed by the site files and then by the options.
fn revise(stored: Option<Plan>, args: Args, settings: &Settings) -> Result<Plan> {
    let workers = args.workers.map(usize::from).or(stored.as_ref().map(|plan| plan.workers.len()));
    let workers = workers.unwrap_or(DEFAULT_WORKERS);
    let mut plan = Plan::default();
    match stored {
        Some(stored) if args.reset_options => {
            (plan.workers, plan.racks) = (stored.workers, stored.racks);
            plan.number_data_ports_from(0);
        }
        Some(stored) => plan = stored,
        None => {}
    }
    if workers < plan.workers.len() {
        bail!(
            InvalidArgument,
            "this cluster has {} workers, which may hold blocks; `minidfs node remove NAME` retires one safely",
            plan.workers.len()
        );
    }
    if let Some(racks) = args.racks.map(usize::from).filter(|racks| *racks != plan.racks) {
        plan.spread_over(racks);
    }
    if let Some(first) = args.data_port.filter(|first| *first != plan.first_data_port) {
        plan.number_data_ports_from(first);
    }
    while plan.workers.len() < workers {
        plan.add_worker(None, None);
    }
    if *settings != Settings::default() {
        plan.settings = settings.clone();
        // The servers run in the home, and a later start may come from any folder.
        if let Some(file) = settings.get(cluster::SECRET_FILE)? {
            plan.settings.set(cluster::SECRET_FILE, std::path::absolute(file)?.display());
        }
    }
    if !args.trust.is_empty() {
        plan.trust = args.trust.iter().map(IpNet::to_string).collect();
    }
    if !args.alias.is_empty() {
        plan.aliases = args.alias;
    }
    adopt_addresses(&mut plan, &with_site_settings(settings)?)?;
    plan.http_port = args.http_port.unwrap_or(plan.http_port);
    plan.rpc_port = args.rpc_port.unwrap_or(plan.rpc_port);
    plan.bind = args.bind.unwrap_or(plan.bind);
    plan.user = args.user.or(plan.user);
    Ok(plan)
}

/// A course's site files say where its NameNode is. That host name and those ports become ours.
fn adopt_addresses(plan: &mut Plan, settings: &Settings) -> Result<()> {
    if let Some(FsUrl::Hdfs(Some(address))) = settings.get(cluster::DEFAULT_FS)?.map(|url| url.parse()).transpose()? {
        plan.rpc_port = address.port.unwrap_or(plan.rpc_port);
        if !address.is_loopback() && !plan.aliases.contains(&address.host) {
            plan.aliases.push(address.host);
        }
    }
    if let Some(address) = settings.get(cluster::HTTP_ADDRESS)? {
        plan.http_port = address.parse::<Address>()?.port.unwrap_or(plan.http_port);
    }
    Ok(())
}

fn make_home_folder(home: &Home, user: &str) -> Result<()> {
    let request = Mkdirs::new(DfsPath::root().join(&format!("user/{user}"))?);
    match crate::block_on(local::superuser_caller(home)?.call(&request)) {
        Err(error) if error.kind == ErrorKind::SafeMode => Ok(()),
        outcome => outcome,
    }
}

fn describe(home: &Home, plan: &Plan, what_happened: &str) -> Result<()> {
    let endpoint = local::endpoint(home)?;
    let plural = if plan.workers.len() == 1 { "" } else { "s" };
    say!("{what_happened} a master and {} worker{plural}.", plan.workers.len());
    say!("  Dashboard  {}\n  HDFS       {}\n  Home       {}", endpoint.http, endpoint.hdfs, home.dir().display());
    if !plan.bind.is_loopback() {
        say!("  Listening  on {}, beyond this machine", plan.bind);
    }
    plan.trust.iter().for_each(|network| say!("  Trusting   everyone on {network}"));
    plan.settings.iter().for_each(|(name, value)| say!("  Setting    {name}={value}"));
    let report = crate::block_on(local::superuser_caller(home)?.call(&GetClusterReport::default()))?;
    report.safe_mode.iter().for_each(|why| say!("It is in safe mode, so files can only be read. {why}"));
    Ok(())
}
