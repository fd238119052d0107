//! The DataNodes: reporting on them, and retiring them.

use std::collections::BTreeMap;

use minidfs_protocol::{
    Context, Result, bail,
    call::Caller,
    error,
    messages::namenode::{ClusterReport, DataNodeStatus, Decommission, GetClusterReport, ServiceState},
    settings::cluster,
    units::{described, percent},
};

use crate::{
    output::say,
    shell::{Outcome, Shell, args::Args, wait_until},
    times::long_time,
};

fn bytes(count: u64) -> String {
    format!("{count} ({})", described(count))
}

pub async fn report(shell: &Shell, args: Args) -> Outcome {
    let report = shell.call(&GetClusterReport::default()).await?;
    let space = super::total_space(&report);
    let present = space.used_bytes + space.remaining_bytes;
    if report.safe_mode.is_some() {
        say!("Safe mode is ON");
    }
    say!("Configured Capacity: {}\nPresent Capacity: {}", bytes(space.capacity_bytes), bytes(present));
    say!("DFS Remaining: {}\nDFS Used: {}", bytes(space.remaining_bytes), bytes(space.used_bytes));
    say!("DFS Used%: {:.2}%\nReplicated Blocks:", percent(space.used_bytes, present));
    say!("\tUnder replicated blocks: {}", report.under_replicated_blocks);
    say!("\tBlocks with corrupt replicas: {}", report.blocks_with_corrupt_replicas);
    say!("\tMissing blocks: {}\n\tPending deletion blocks: {}", report.missing_blocks, report.pending_deletions);
    say!("\n{}", "-".repeat(49));
    for title in ["Live", "Dead", "Decommissioning"] {
        let belongs = |status: &&DataNodeStatus| match title {
            "Live" => status.alive,
            "Dead" => !status.alive,
            _ => status.service == ServiceState::Decommissioning,
        };
        let nodes: Vec<_> = report.nodes.iter().filter(belongs).collect();
        if args.has(&title.to_lowercase()) || args.flags().next().is_none() && !nodes.is_empty() {
            say!("{title} datanodes ({}):\n", nodes.len());
            nodes.into_iter().for_each(describe);
        }
    }
    Ok(())
}

fn describe(DataNodeStatus { node, storage, service, replica_count, last_heard_ms, .. }: &DataNodeStatus) {
    let service = match service {
        ServiceState::InService => "Normal",
        ServiceState::Decommissioning => "Decommission in progress",
        ServiceState::Decommissioned => "Decommissioned",
    };
    let others = storage.capacity_bytes.saturating_sub(storage.used_bytes + storage.remaining_bytes);
    say!("Name: {} ({})\nHostname: {}\nRack: {}", node.address, node.id, node.host_name, node.rack);
    say!("Decommission Status : {service}\nConfigured Capacity: {}", bytes(storage.capacity_bytes));
    say!("DFS Used: {}\nNon DFS Used: {}", bytes(storage.used_bytes), bytes(others));
    say!("DFS Remaining: {}", bytes(storage.remaining_bytes));
    say!("DFS Used%: {:.2}%", percent(storage.used_bytes, storage.capacity_bytes));
    say!("DFS Remaining%: {:.2}%", percent(storage.remaining_bytes, storage.capacity_bytes));
    say!("Xceivers: {}\nLast contact: {}", storage.active_transfers, long_time(*last_heard_ms));
    say!("Num of Blocks: {replica_count}\n\n");
}

pub async fn print_topology(shell: &Shell, _: Args) -> Outcome {
    let report = shell.call(&GetClusterReport::default()).await?;
    let mut racks = BTreeMap::<_, String>::new();
    for DataNodeStatus { node, service, .. } in report.nodes.iter().filter(|status| status.alive) {
        let service = match service {
            ServiceState::InService => "In Service",
            ServiceState::Decommissioning => "Decommission In Progress",
            ServiceState::Decommissioned => "Decommissioned",
        };
        *racks.entry(&node.rack).or_default() += &format!("   {} ({}) {service}\n", node.address, node.id);
    }
    racks.iter().for_each(|(rack, lines)| say!("Rack: {rack}\n{lines}"));
    Ok(())
}

pub async fn decommission_command(shell: &Shell, args: Args) -> Outcome {
    for name in &args.operands {
        decommission(shell.session.caller()?, name, args.has("w")).await?;
        say!("{} {name}", if args.has("w") { "Decommissioned" } else { "Decommissioning" });
    }
    Ok(())
}

pub async fn recommission_command(shell: &Shell, args: Args) -> Outcome {
    for name in &args.operands {
        recommission(shell.session.caller()?, name).await?;
        say!("{name} is in service");
    }
    Ok(())
}

pub async fn refresh(shell: &Shell, _: Args) -> Outcome {
    let Some(file) = shell.session.settings().get(cluster::EXCLUDE_FILE)? else {
        bail!(InvalidArgument, "dfs.hosts.exclude names no file; `dfsadmin -decommission NAME` needs none");
    };
    let text = std::fs::read_to_string(&file).context(|| format!("cannot read {file}"))?;
    let lines = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split('#').next());
    let excluded: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    let master = shell.session.caller()?;
    for DataNodeStatus { node, .. } in shell.call(&GetClusterReport::default()).await?.nodes {
        let names =
            [node.id.to_string(), node.host_name.clone(), node.address.to_string(), node.address.ip().to_string()];
        match names.iter().any(|name| excluded.contains(&name.as_str())) {
            true => decommission(master, &node.id.0, false).await?,
            false => recommission(master, &node.id.0).await?,
        }
    }
    say!("Refresh nodes successful");
    Ok(())
}

fn find<'a>(report: &'a ClusterReport, name: &str) -> Result<&'a DataNodeStatus> {
    let found = report.nodes.iter().find(|status| *status.node.id.0 == *name);
    found.ok_or_else(|| error!(NotFound, "there is no worker {name}; `minidfs status` lists them"))
}

pub async fn decommission(master: &Caller, name: &str, wait: bool) -> Result<()> {
    let report = master.call(&GetClusterReport::default()).await?;
    let leaving = find(&report, name)?;
    let can_receive = |status: &DataNodeStatus| status.alive && status.service == ServiceState::InService;
    if leaving.replica_count > 0 && !report.nodes.iter().any(|other| other != leaving && can_receive(other)) {
        bail!(InvalidArgument, "no other worker could take the blocks of {name}; `minidfs node add` adds one");
    }
    master.call(&Decommission { node: name.into(), leave: true }).await?;
    let is_done = async || {
        let report = master.call(&GetClusterReport::default()).await?;
        match find(&report, name)?.service {
            ServiceState::InService => bail!(Io, "{name} was taken back into service"),
            service => Ok(service == ServiceState::Decommissioned),
        }
    };
    if wait { wait_until(is_done).await } else { Ok(()) }
}

pub async fn recommission(master: &Caller, name: &str) -> Result<()> {
    if find(&master.call(&GetClusterReport::default()).await?, name)?.service != ServiceState::InService {
        master.call(&Decommission { node: name.into(), leave: false }).await?;
    }
    Ok(())
}
