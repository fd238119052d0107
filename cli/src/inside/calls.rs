//! The calls that the master answers for the dashboard's sake: the picture of a file's splits, and a job's replay.

use axum::{Router, extract::State, routing::get};
use minidfs_client::{
    Session,
    home::{Endpoint, Home},
};
use minidfs_formats::{Files, input::InputFile};
use minidfs_protocol::{
    DfsPath, Result, Settings,
    call::{CallContext, CallRouter, Caller},
    calls, error,
    messages::jobs::JobId,
    settings::{cluster, formats},
};
use serde::{Deserialize, Serialize};

use super::{
    splits::layout::{FileLayout, lay_out},
    trace::Replay,
    words::Language,
};

const MAX_SPLITS_DESCRIBED: usize = 200;

/// Asks what `minidfs splits` would say of some of one file's splits.
#[derive(Serialize, Deserialize)]
struct DescribeSplits {
    path: DfsPath,
    /// Without it, splits follow the blocks.
    split_bytes: Option<u64>,
    first: usize,
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct GetReplay {
    job: JobId,
    language: Language,
}

calls! {
    DescribeSplits => FileLayout, needs Files;
    GetReplay => Replay, needs Files;
}

#[derive(Clone)]
struct Master {
    home: Home,
    hdfs: String,
    /// To the master itself: these calls are clients of the others.
    caller: Caller,
}

/// The dashboard's files, its calls and `/metrics`.
pub fn router(home: &Home, endpoint: &Endpoint) -> Result<Router> {
    let caller = crate::cluster::local::superuser_caller(home)?;
    let routes = Router::new()
        .answer(describe_splits)
        .answer(|master: Master, _, call: GetReplay| async move {
            Replay::of_job(&master.caller, call.job, call.language).await
        })
        .route("/metrics", get(async |State(master): State<Master>| super::metrics::page(&master.caller).await));
    Ok(routes
        .with_state(Master { home: home.clone(), hdfs: endpoint.hdfs.clone(), caller })
        .merge(super::switches::router(home))
        .merge(minidfs_dashboard::router()))
}

/// The caller names a path in the cluster and a size, never settings or a URI, which could reach the master's own disk.
async fn describe_splits(master: Master, _: CallContext, call: DescribeSplits) -> Result<FileLayout> {
    let describe = move || {
        let mut settings = Settings::default();
        settings.set(cluster::DEFAULT_FS, &master.hdfs);
        if let Some(bytes) = call.split_bytes {
            settings.set(formats::SPLIT_MIN_SIZE, bytes);
            settings.set(formats::SPLIT_MAX_SIZE, bytes);
        }
        let runtime = Files::runtime()?;
        let files = Files::new(runtime.block_on(Session::in_home(&master.home, settings))?, runtime);
        let path = files.session().cluster_path(call.path);
        let status = files.block_on(path.status())?.filter(|status| !status.is_folder);
        let status = status.ok_or_else(|| error!(NotFound, "there is no file {path}"))?;
        let blocks = files.block_on(path.block_locations())?;
        let file = InputFile { uri: path.uri(), length: status.length, block_size: status.block_size, blocks };
        let wanted = call.first..call.first.saturating_add(call.count.min(MAX_SPLITS_DESCRIBED));
        let layout = lay_out(&files, files.session().settings(), &[file], wanted)?.pop();
        layout.ok_or_else(|| error!(InvalidArgument, "{path} has no split {}", call.first))
    };
    tokio::task::spawn_blocking(describe).await.map_err(|cause| error!(Io, "{cause}"))?
}
