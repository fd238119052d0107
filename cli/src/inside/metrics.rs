//! `/metrics`: the cluster's state in Prometheus's text format.

use axum::{http::header::CONTENT_TYPE, response::IntoResponse};
use minidfs_protocol::{
    Result,
    call::Caller,
    messages::{
        jobs::{JobState, Slots},
        namenode::{DataNodeStatus, GetClusterReport},
        trackers::{ListJobs, ListTrackers, TrackerReport},
    },
};

#[derive(Default)]
struct Page(String);

impl Page {
    /// Each sample is its labels, with their braces, and its value.
    fn gauge(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (String, u64)>) {
        self.0 += &format!("# HELP minidfs_{name} {help}\n# TYPE minidfs_{name} gauge\n");
        samples.into_iter().for_each(|(labels, value)| self.0 += &format!("minidfs_{name}{labels} {value}\n"));
    }
}

fn labels(pairs: &[(&str, &str)]) -> String {
    let escaped = |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let pairs: Vec<_> = pairs.iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).collect();
    format!("{{{}}}", pairs.join(","))
}

pub async fn page(master: &Caller) -> Result<impl IntoResponse + use<>> {
    let cluster = master.call(&GetClusterReport::default()).await?;
    let (trackers, jobs) = (master.call(&ListTrackers {}).await?, master.call(&ListJobs {}).await?);
    let mut page = Page::default();
    for (name, help, value) in [
        ("start_time_seconds", "When the master started.", cluster.started_ms / 1000),
        ("safe_mode", "1 while the NameNode refuses changes.", cluster.safe_mode.is_some().into()),
        ("files", "Files in the namespace.", cluster.files),
        ("folders", "Folders in the namespace.", cluster.folders),
        ("open_files", "Files that are being written.", cluster.open_files),
        ("blocks", "Blocks, not counting their replicas.", cluster.blocks),
        ("under_replicated_blocks", "Blocks with too few good replicas.", cluster.under_replicated_blocks),
        ("corrupt_blocks", "Blocks with a damaged replica.", cluster.blocks_with_corrupt_replicas),
        ("missing_blocks", "Blocks with no good replica on a live worker.", cluster.missing_blocks),
        ("copies_in_flight", "Replicas that are being copied.", cluster.copies_in_flight),
        ("pending_deletions", "Replicas that wait to be deleted.", cluster.pending_deletions),
    ] {
        page.gauge(name, help, [(String::new(), value)]);
    }

    let mut of_workers = |name, help, value: fn(&DataNodeStatus) -> u64| {
        let sample = |it: &DataNodeStatus| (labels(&[("worker", &it.node.id.0), ("rack", &it.node.rack.0)]), value(it));
        page.gauge(name, help, cluster.nodes.iter().map(sample));
    };
    of_workers("worker_up", "1 while the worker's heartbeats arrive.", |it| it.alive.into());
    of_workers("worker_replicas", "Replicas on the worker.", |it| it.replica_count);
    of_workers("worker_used_bytes", "Space that its replicas take.", |it| it.storage.used_bytes);
    of_workers("worker_remaining_bytes", "Space that is left for replicas.", |it| it.storage.remaining_bytes);
    of_workers("worker_capacity_bytes", "The size of its disk.", |it| it.storage.capacity_bytes);
    of_workers("worker_transfers", "Reads and writes under way.", |it| it.storage.active_transfers.into());

    let mut of_slots = |name, help, slots: fn(&TrackerReport) -> Slots| {
        let samples = trackers.iter().flat_map(|it| {
            let kinds = [("map", slots(it).map), ("reduce", slots(it).reduce)];
            kinds.map(|(kind, count)| (labels(&[("worker", &it.worker.0), ("kind", kind)]), count.into()))
        });
        page.gauge(name, help, samples);
    };
    of_slots("slots", "Tasks that the worker can run at once.", |it| it.slots);
    of_slots("busy_slots", "Tasks that it is running.", |it| it.busy);

    let by_state = [JobState::Running, JobState::Succeeded, JobState::Failed, JobState::Killed].map(|state| {
        let count = jobs.iter().filter(|job| job.state == state).count();
        (labels(&[("state", &format!("{state:?}").to_lowercase())]), count as u64)
    });
    page.gauge("jobs", "Jobs that are running or in the history.", by_state);
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.0))
}
