//! Submits the job that `Submission.java` describes: we add where its splits lie, and ship its files.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use minidfs_client::BlockLocation;
use minidfs_engine::{
    buffer_limits,
    driver::{SideFile, SideFileSource, count_reduces, stage_all},
};
use minidfs_formats::{Codec, FileRange, InputSplit, best_workers};
use minidfs_protocol::{
    Result, Settings,
    messages::jobs::{JobId, JobSpec, Program, SplitSpec, SubmitJob},
    settings::{engine, lookup},
};

use super::Agent;
use crate::{
    runtime::artifact_of,
    task::{CLASS_PATH_PREFIX, VERBATIM_PREFIX},
    wire::Received,
};

const PARALLEL_CALLS: usize = 32;
/// Parts of Hadoop that a project may depend on and that no task needs.
const UNUSED_ARTIFACTS: &[&str] = &["hadoop-client-api", "hadoop-client-runtime", "hadoop-hdfs"];

struct PlannedSplit {
    label: String,
    length: u64,
    serialized: String,
    /// A file of this cluster is named by its path alone.
    ranges: Vec<FileRange>,
}

impl Agent {
    pub(super) fn submit(&mut self, request: &mut Received) -> Result<JobId> {
        let mut side_files = request.list(read_cached_file)?;
        let class_path = request.list(Received::text)?;
        let planned = request.list(read_split)?;
        let session = self.files.session();
        let mut settings = session.settings().clone();
        settings.extend(&crate::cluster::describe(&self.files)?);
        for (name, value) in request.list(|pair| Ok((pair.text()?, pair.text()?)))? {
            let is_renamed = lookup(&name).is_some_and(|entry| entry.name != name);
            settings.set_text(&if is_renamed { format!("{VERBATIM_PREFIX}{name}") } else { name }, value);
        }
        self.runtime.note_in(&mut settings);
        check(&mut settings)?;

        for (index, entry) in class_path.into_iter().filter(|entry| self.is_users(Path::new(entry))).enumerate() {
            let name = format!("{CLASS_PATH_PREFIX}{index}");
            side_files.push(SideFile { name, source: SideFileSource::Path(entry), archive: None });
        }
        let spec = JobSpec {
            name: settings.get(engine::JOB_NAME)?.unwrap_or_else(|| "Java job".to_owned()),
            program: Program::Minidfs { args: vec!["task".to_owned(), "java".to_owned()] },
            files: stage_all(&self.files, &side_files)?,
            reduces: self.files.block_on(count_reduces(session, &settings))?,
            settings,
            may_abort_late: false,
        };
        let submission = SubmitJob { splits: self.files.block_on(self.locate(planned))?, spec };
        let id = self.files.block_on(session.caller()?.call(&submission))?;
        self.watcher.follow(id, submission.spec.name, &submission.spec.settings)?;
        Ok(id)
    }

    /// A task has Java and Hadoop already, and would ignore other copies of them.
    fn is_users(&self, entry: &Path) -> bool {
        let artifact = artifact_of(entry).map(|(name, _)| name);
        let ours = self.runtime.class_path.iter().filter_map(|jar| Some(artifact_of(jar)?.0));
        let is_provided = ours.chain(UNUSED_ARTIFACTS.iter().copied()).any(|name| Some(name) == artifact);
        let is_javas = entry.canonicalize().is_ok_and(|entry| entry.starts_with(self.runtime.java.root().join("jre")));
        !(self.runtime.class_path.iter().any(|jar| jar == entry) || self.is_standalone && (is_provided || is_javas))
    }

    async fn locate(&self, planned: Vec<PlannedSplit>) -> Result<Vec<SplitSpec>> {
        let paths = planned.iter().flat_map(|split| &split.ranges).map(|range| range.path.clone());
        let lookups =
            paths.filter(|path| path.starts_with('/')).collect::<BTreeSet<_>>().into_iter().map(async |path| {
                // A format may plan splits of files that do not exist, and never open them.
                let blocks =
                    self.files.session().cluster_path(path.parse()?).block_locations().await.unwrap_or_default();
                Result::<_>::Ok((path, blocks))
            });
        let blocks: BTreeMap<String, Vec<BlockLocation>> =
            stream::iter(lookups).buffer_unordered(PARALLEL_CALLS).try_collect().await?;

        let locate = |PlannedSplit { label, length, serialized, ranges }| {
            let longest = ranges.iter().max_by_key(|range| range.length);
            let workers =
                longest.and_then(|range| Some(best_workers(blocks.get(&range.path)?, range.offset, range.end())));
            let split = InputSplit { ranges, workers: workers.unwrap_or_default() };
            let label = if split.ranges.is_empty() { label } else { split.label() };
            let payload = serde_json::json!({ "ranges": split.ranges, "java": serialized });
            SplitSpec { label, length, workers: split.workers, payload }
        };
        Ok(planned.into_iter().map(locate).collect())
    }
}

fn check(settings: &mut Settings) -> Result<()> {
    // Only we read a map's output, so our own codec will do for one that we lack.
    if Codec::named(&settings.get(engine::MAP_OUTPUT_CODEC)?).is_err() {
        settings.set(engine::MAP_OUTPUT_CODEC, engine::MAP_OUTPUT_CODEC.entry.default);
    }
    buffer_limits(settings).map(drop)
}

fn read_cached_file(request: &mut Received) -> Result<SideFile> {
    let (path, name, unpack) = (request.text()?, request.text()?, request.number()? != 0);
    let spec = format!("{path}#{name}");
    if unpack { SideFile::archive(&spec) } else { SideFile::parse(&spec) }
}

fn read_split(request: &mut Received) -> Result<PlannedSplit> {
    Ok(PlannedSplit {
        label: request.text()?,
        length: request.count()?,
        serialized: hex::encode(request.bytes()?),
        ranges: request
            .list(|range| Ok(FileRange { path: range.text()?, offset: range.count()?, length: range.count()? }))?,
    })
}
