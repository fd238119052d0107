//! `minidfs fsck`: the health of every block below a path, as the NameNode knows it.
//!
//! It reads no data. Damage that no reader and no scan has met yet is not known, and so is not shown.

use std::{collections::BTreeSet, fmt::Write, time::Instant};

use minidfs_protocol::{
    DfsPath, ErrorKind, error,
    ids::{BlockId, NodeId},
    messages::namenode::{
        BlockHealth, ClusterReport, Delete, FileStatus, FindBlock, GetClusterReport, GetServerDefaults, InspectedEntry,
        ServerDefaults,
    },
    units::percent,
};

use crate::{
    output::{print, say},
    shell::{
        Outcome, Shell,
        args::{Args, number},
    },
    times::{long_time, now_ms},
};

pub async fn fsck(shell: &Shell, args: Args) -> Outcome {
    let started = Instant::now();
    let master = shell.session.caller()?;
    let (cluster, defaults) = (shell.call(&GetClusterReport::default()).await?, shell.call(&GetServerDefaults).await?);
    let mut check = Check { args: &args, cluster, defaults, totals: Totals::default(), lost: Vec::new() };
    if let Some(id) = args.value("blockId") {
        return check.show_block(shell, id).await;
    }
    let path = shell.cluster_path(args.operands.first().map_or("/", String::as_str))?;
    let lists_only = args.has("list-corruptfileblocks");
    if !lists_only {
        say!("FSCK started by {} for path {path} at {}\n", master.user(), long_time(now_ms()));
    }
    let visit = |page: Vec<InspectedEntry>| {
        let lines: String = page.iter().map(|entry| check.entry(entry)).collect();
        print(if lists_only { "" } else { &lines });
        Ok(())
    };
    super::inspect(async |request| master.call(request).await, &path, true, visit).await.map_err(
        |error| match error.kind {
            ErrorKind::NotFound => error!(NotFound, "Path '{path}' does not exist"),
            _ => error,
        },
    )?;
    if lists_only {
        check.list_lost(&path);
    } else {
        let verdict = if check.lost.is_empty() { "HEALTHY" } else { "CORRUPT" };
        say!("\nStatus: {verdict}");
        check.summarise();
        say!("FSCK ended at {} in {} milliseconds", long_time(now_ms()), started.elapsed().as_millis());
        say!("\n\nThe filesystem under path '{path}' is {verdict}");
    }
    for (file, _) in &check.lost {
        shell.fail_quietly();
        let is_saved = !args.has("move") || shell.check(super::salvage::salvage(shell, file).await).is_some();
        if args.has("delete") && is_saved {
            shell.check(shell.call(&Delete { path: file.path.clone(), recursive: false }).await);
        }
    }
    Ok(())
}

struct Check<'a> {
    args: &'a Args,
    cluster: ClusterReport,
    defaults: ServerDefaults,
    totals: Totals,
    /// The files that cannot be read whole, with the blocks at fault.
    lost: Vec<(FileStatus, Vec<BlockId>)>,
}

#[derive(Default)]
struct Totals {
    folders: u64,
    files: u64,
    open_files: u64,
    bytes: u64,
    blocks: u64,
    replicas: u64,
    wanted_replicas: u64,
    missing_replicas: u64,
    over_replicated: u64,
    under_replicated: u64,
    misplaced: u64,
    missing: u64,
    corrupt: u64,
}

impl Check<'_> {
    /// Counts one file or folder, and returns its lines.
    fn entry(&mut self, InspectedEntry { status, writer, blocks, .. }: &InspectedEntry) -> String {
        let (path, show_files) = (&status.path, self.args.has("files"));
        if status.is_folder {
            self.totals.folders += 1;
            return if show_files { format!("{path} <dir>\n") } else { String::new() };
        }
        if writer.is_some() && !self.args.has("openforwrite") {
            self.totals.open_files += 1;
            return String::new();
        }
        self.totals.files += 1;
        self.totals.bytes += status.length;
        let complete = || blocks.iter().filter(|block| !block.under_construction);
        let troubles: Vec<String> =
            complete().filter_map(|block| self.block(block, status.replication.into())).collect();
        let lost: Vec<BlockId> = complete().filter(|block| is_lost(block)).map(|health| health.block.id).collect();
        let mut lines = String::new();
        if show_files || writer.is_some() {
            let open = if writer.is_some() { ", OPENFORWRITE" } else { "" };
            let (length, replication, count) = (status.length, status.replication, blocks.len());
            let verdict = if troubles.is_empty() { "OK".to_owned() } else { troubles.join("\n ") };
            let _ = writeln!(
                lines,
                "{path} {length} bytes, replicated: replication={replication}, {count} block(s){open}:  {verdict}"
            );
        } else {
            troubles.iter().for_each(|trouble| lines += &format!("{path}: {trouble}\n"));
        }
        if show_files && self.args.has("blocks") {
            for (index, block) in blocks.iter().enumerate() {
                let _ = writeln!(lines, "{index}. {}", self.describe(block));
            }
            lines.push('\n');
        }
        self.lost.extend((!lost.is_empty()).then(|| (status.clone(), lost)));
        lines
    }

    /// Counts one block, and says what is wrong with it.
    fn block(&mut self, health: &BlockHealth, wanted: u64) -> Option<String> {
        let (name, live, totals) = (self.name(health), health.live.len() as u64, &mut self.totals);
        totals.blocks += 1;
        totals.replicas += live;
        totals.wanted_replicas += wanted;
        totals.over_replicated += u64::from(live > wanted);
        totals.misplaced += u64::from(health.misplaced);
        if is_lost(health) {
            let is_gone = health.corrupt.is_empty();
            *(if is_gone { &mut totals.missing } else { &mut totals.corrupt }) += 1;
            return Some(format!(
                "{} {name} of {} B.",
                if is_gone { "MISSING" } else { "CORRUPT" },
                health.block.length
            ));
        }
        if live < wanted {
            totals.under_replicated += 1;
            totals.missing_replicas += wanted - live;
            let leaving = health.leaving.len();
            return Some(format!(
                "Under replicated {name}. Target Replicas is {wanted} but found {live} live replica(s), \
                 {leaving} decommissioned or decommissioning replica(s)."
            ));
        }
        health.misplaced.then(|| format!("Replica placement policy is violated for {name}. All are in one rack."))
    }

    fn name(&self, BlockHealth { block, .. }: &BlockHealth) -> String {
        format!("{}:{}_{}", self.defaults.block_pool, block.id, block.stamp)
    }

    fn describe(&self, health: &BlockHealth) -> String {
        let state = if is_lost(health) { "MISSING!".to_owned() } else { format!("Live_repl={}", health.live.len()) };
        let mut line = format!("{} len={} {state}", self.name(health), health.block.length);
        if self.args.has("locations") || self.args.has("racks") {
            let nodes = self.cluster.nodes.iter().map(|status| &status.node);
            let places =
                health.live.iter().chain(&health.leaving).filter_map(|id| nodes.clone().find(|node| node.id == *id));
            let places = places.map(|node| match self.args.has("racks") {
                true => format!("{}/{}", node.rack, node.address),
                false => format!("DatanodeInfoWithStorage[{},{},DISK]", node.address, node.id),
            });
            line += &format!("  [{}]", places.collect::<Vec<_>>().join(", "));
        }
        line
    }

    fn summarise(&self) {
        let totals = &self.totals;
        let live: Vec<_> = self.cluster.nodes.iter().filter(|status| status.alive).collect();
        let racks: BTreeSet<_> = live.iter().map(|status| &status.node.rack).collect();
        let share = |part, whole| format!("{part} ({:?} %)", percent(part, whole) as f32);
        say!(" Number of data-nodes:\t{}\n Number of racks:\t\t{}", live.len(), racks.len());
        say!(" Total dirs:\t\t\t{}\n Total symlinks:\t\t0\n\nReplicated Blocks:", totals.folders);
        let open = match totals.open_files {
            0 => String::new(),
            count => format!(" (Files currently being written: {count})"),
        };
        say!(" Total size:\t{} B\n Total files:\t{}{open}", totals.bytes, totals.files);
        let average = totals.bytes.checked_div(totals.blocks).map(|bytes| format!(" (avg. block size {bytes} B)"));
        say!(" Total blocks (validated):\t{}{}", totals.blocks, average.unwrap_or_default());
        say!(
            " Minimally replicated blocks:\t{}",
            share(totals.blocks - totals.missing - totals.corrupt, totals.blocks)
        );
        say!(" Over-replicated blocks:\t{}", share(totals.over_replicated, totals.blocks));
        say!(" Under-replicated blocks:\t{}", share(totals.under_replicated, totals.blocks));
        say!(" Mis-replicated blocks:\t\t{}", share(totals.misplaced, totals.blocks));
        say!(" Default replication factor:\t{}", self.defaults.replication);
        say!(" Average block replication:\t{:?}", totals.replicas as f32 / totals.blocks.max(1) as f32);
        say!(" Missing blocks:\t\t{}\n Corrupt blocks:\t\t{}", totals.missing, totals.corrupt);
        say!(" Missing replicas:\t\t{}", share(totals.missing_replicas, totals.wanted_replicas));
    }

    fn list_lost(&self, path: &DfsPath) {
        if !self.lost.is_empty() {
            say!("The list of corrupt files under path '{path}' are:");
        }
        for (file, blocks) in &self.lost {
            blocks.iter().for_each(|block| say!("{block}\t{}", file.path));
        }
        say!("The filesystem under path '{path}' has {} CORRUPT files", self.lost.len());
    }

    async fn show_block(&self, shell: &Shell, name: &str) -> Outcome {
        let id = BlockId(number(name.trim_start_matches("blk_").split('_').next().unwrap_or_default(), "block id")?);
        let path = shell.call(&FindBlock { id }).await?.ok_or_else(|| error!(NotFound, "Block {id} does not exist"))?;
        say!("Block Id: {id}\nBlock belongs to: {path}");
        let show = |page: Vec<InspectedEntry>| {
            for entry in &page {
                let Some(health) = entry.blocks.iter().find(|health| health.block.id == id) else { continue };
                say!(
                    "No. of Expected Replica: {}\nNo. of live Replica: {}",
                    entry.status.replication,
                    health.live.len()
                );
                say!("No. of corrupted Replica: {}", health.corrupt.len());
                for (nodes, state) in
                    [(&health.live, "HEALTHY"), (&health.leaving, "DECOMMISSIONING"), (&health.corrupt, "CORRUPT")]
                {
                    nodes.iter().for_each(|node| {
                        say!("Block replica on datanode/rack: {node}{} is {state}", self.rack_of(node))
                    });
                }
            }
            Ok(())
        };
        Ok(super::inspect(async |request| shell.call(request).await, &path, true, show).await?)
    }

    fn rack_of(&self, id: &NodeId) -> &str {
        self.cluster.nodes.iter().find(|status| status.node.id == *id).map_or("", |status| &status.node.rack.0)
    }
}

fn is_lost(health: &BlockHealth) -> bool {
    !health.under_construction && health.live.is_empty() && health.leaving.is_empty()
}
