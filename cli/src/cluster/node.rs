//! `minidfs node`: one process of the local cluster at a time, for seeing what a failure does.

use std::{fs, slice};

use minidfs_client::{home::Home, no_cluster};
use minidfs_protocol::{Result, bail, error, messages::namenode::DeclareDataNodeDead};
use nix::sys::signal::Signal;

use super::{
    launcher::Launcher,
    local::{self, MASTER},
    plan::{MAX_WORKERS, Plan},
    worker::{parse_name, parse_rack},
};
use crate::output::say;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Kill a worker, or the master, with no warning. The others find out as they would of a lost machine
    Kill {
        /// Such as worker2 or master [default: the last worker that is running]
        name: Option<String>,
    },
    /// Start a process again
    Start {
        /// [default: all that have stopped]
        name: Option<String>,
    },
    /// Add a new worker
    Add {
        /// [default: the next free workerN]
        #[arg(value_parser = parse_name)]
        name: Option<String>,
        /// [default: the racks are filled in turn]
        #[arg(long, value_parser = parse_rack)]
        rack: Option<String>,
    },
    /// Copy a worker's blocks to the others, then stop it and delete its folder
    Remove { name: String },
}

pub fn run(home: &Home, command: Command) -> Result<()> {
    if !home.dir().is_dir() {
        return Err(no_cluster(home));
    }
    let _turn = local::take_turn(home)?;
    let plan = Plan::load(home)?.ok_or_else(|| no_cluster(home))?;
    if let Command::Kill { name: Some(name) } | Command::Start { name: Some(name) } | Command::Remove { name } =
        &command
        && name != MASTER
        && plan.worker(name).is_none()
    {
        let known: Vec<&str> = plan.workers.iter().map(|worker| worker.name.as_str()).collect();
        bail!(NotFound, "there is no node {name}; this cluster has {MASTER}, {}", known.join(", "));
    }
    match command {
        Command::Kill { name } => kill(home, &plan, name),
        Command::Start { name } => start(home, &plan, name),
        Command::Add { name, rack } => add(home, plan, name, rack),
        Command::Remove { name } => remove(home, plan, &name),
    }
}

fn kill(home: &Home, plan: &Plan, name: Option<String>) -> Result<()> {
    let running = local::running(home)?;
    let find = |name: &str| running.iter().find(|(running, _)| running == name);
    let (name, pid) = match &name {
        Some(name) => find(name)
            .ok_or_else(|| error!(NotFound, "{name} is not running; `minidfs node start {name}` starts it"))?,
        None => (plan.workers.iter().rev().find_map(|worker| find(&worker.name)))
            .ok_or_else(|| error!(NotFound, "no worker is running; `minidfs start` starts them"))?,
    };
    local::end(home, slice::from_ref(name), Signal::SIGKILL)?;
    say!("Killed {name} (pid {pid}). `minidfs node start {name}` brings it back.");
    Ok(())
}

fn start(home: &Home, plan: &Plan, name: Option<String>) -> Result<()> {
    let mut workers = plan.workers.clone();
    workers.retain(|worker| name.as_ref().is_none_or(|name| *name == worker.name));
    let before = local::running(home)?;
    Launcher::new(home, plan, None).launch(&workers, true)?;
    let started: Vec<_> = local::running(home)?.into_iter().filter(|process| !before.contains(process)).collect();
    if started.is_empty() {
        say!("Already running.");
    }
    started.iter().for_each(|(name, pid)| say!("Started {name} (pid {pid})."));
    Ok(())
}

fn add(home: &Home, mut plan: Plan, name: Option<String>, rack: Option<String>) -> Result<()> {
    let master = local::superuser_caller(home)?;
    if let Some(name) = name.as_ref().filter(|name| plan.worker(name).is_some()) {
        bail!(AlreadyExists, "there is a {name} already; `minidfs node start {name}` starts it");
    }
    if plan.workers.len() >= MAX_WORKERS.into() {
        bail!(InvalidArgument, "one machine runs at most {MAX_WORKERS} workers");
    }
    let worker = plan.add_worker(name, rack);
    plan.save(home)?;
    Launcher::new(home, &plan, None).launch(slice::from_ref(&worker), true)?;
    // The name may be that of a worker which was removed.
    crate::block_on(crate::admin::nodes::recommission(&master, &worker.name))?;
    say!("Added {} in {}.", worker.name, worker.rack);
    Ok(())
}

fn remove(home: &Home, mut plan: Plan, name: &str) -> Result<()> {
    if name == MASTER {
        bail!(InvalidArgument, "the master cannot be removed; `minidfs stop` stops the cluster");
    }
    let master = local::superuser_caller(home)?;
    if local::pid_of(home, name)?.is_none() {
        bail!(Unavailable, "{name} must be running to hand its blocks over; `minidfs node start {name}` starts it");
    }
    crate::block_on(async {
        crate::admin::nodes::decommission(&master, name, true).await?;
        local::end(home, &[name.to_owned()], Signal::SIGTERM)?;
        master.call(&DeclareDataNodeDead { node: name.into() }).await
    })?;
    plan.workers.retain(|worker| worker.name != name);
    plan.save(home)?;
    fs::remove_dir_all(local::process_dir(home, name))?;
    say!("Removed {name}.");
    Ok(())
}
