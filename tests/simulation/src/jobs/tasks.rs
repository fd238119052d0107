//! What an attempt does. Maps and reduces are models, which use the real client. Commit and abort are the engine's own.

use std::{collections::BTreeSet, rc::Rc};

use minidfs_client::Session;
use minidfs_engine::commit::Staging;
use minidfs_protocol::{
    Result,
    messages::jobs::{AttemptId, JobSpec, Program, SplitSpec, TASK_PROTOCOL_VERSION, TaskLaunch, TaskWork},
    settings::engine::OUTPUT_FOLDER,
};

use super::{AskMaps, Counts, FetchFailed, Plan, count};
use crate::{
    cluster::Cluster,
    master::USER,
    network::can_reach,
    process::Machine,
    world::{chance, pause},
};

pub struct Attempt {
    pub cluster: Rc<Cluster>,
    pub worker: usize,
    pub id: AttemptId,
    pub plan: Plan,
}

pub fn add(total: &mut Counts, more: Counts) {
    more.into_iter().for_each(|(key, count)| *total.entry(key).or_default() += count);
}

impl Attempt {
    pub async fn run(&self, work: TaskWork) -> Result<()> {
        // Now and then an attempt is slow enough to be raced.
        pause(if chance(0.05) { 0..20_000 } else { 100..1000 }).await;
        let session = self.session(&work)?;
        let staging = Staging::of(&session, self.plan.id)?;
        let counts = match work {
            TaskWork::Commit { winners } => {
                return staging.commit(&winners, self.plan.reduces > 0, self.id.number > 0).await;
            }
            TaskWork::Abort => return staging.remove().await,
            TaskWork::Map { split } if self.plan.reduces > 0 => {
                let counts = self.map(&session, &split).await?;
                self.cluster.workers[self.worker].map_outputs.borrow_mut().insert(self.id, counts);
                return Ok(());
            }
            TaskWork::Map { split } => self.map(&session, &split).await?,
            TaskWork::Reduce { maps } => self.reduce(&session, maps as usize).await?,
        };
        let mut part = staging.folder_of(self.id)?.join(&format!("part-{}", self.id.task.index))?.create(false).await?;
        part.write(serde_json::to_vec(&counts)?.into()).await?;
        part.close().await
    }

    async fn map(&self, session: &Session, split: &SplitSpec) -> Result<Counts> {
        let start = split.payload.as_u64().expect("the payload is the offset");
        let mut reader = session.dfs()?.open_range(&self.plan.input, start..start + split.length).await?;
        let mut bytes = Vec::new();
        while reader.position() < reader.len().min(start + split.length) {
            bytes.extend(reader.read_chunk().await?);
        }
        Ok(count(&bytes))
    }

    async fn reduce(&self, session: &Session, maps: usize) -> Result<Counts> {
        let (mut total, mut fetched, mut seen) = (Counts::new(), BTreeSet::new(), 0);
        while fetched.len() < maps {
            pause(200..2000).await;
            for (map, worker) in session.caller()?.call(&AskMaps(self.plan.id, seen)).await? {
                seen += 1;
                if fetched.contains(&map.task) {
                    continue;
                }
                match self.fetch(map, self.cluster.number_of(&worker)) {
                    Some(counts) => {
                        add(&mut total, counts);
                        fetched.insert(map.task);
                    }
                    None => session.caller()?.call(&FetchFailed { reduce: self.id, map }).await?,
                }
            }
        }
        total.retain(|key, _| u32::from(*key) % self.plan.reduces == self.id.task.index);
        Ok(total)
    }

    fn fetch(&self, map: AttemptId, from: usize) -> Option<Counts> {
        let source = Machine::Worker(from);
        let answers = self.cluster.process(source).is_alive() && can_reach(Machine::Worker(self.worker), source);
        self.cluster.workers[from].map_outputs.borrow().get(&map).filter(|_| answers).cloned()
    }

    fn session(&self, work: &TaskWork) -> Result<Session> {
        let mut settings = self.cluster.settings.clone();
        settings.set(OUTPUT_FOLDER, &self.plan.output);
        let (name, files, args) = Default::default();
        Session::for_task(&TaskLaunch {
            version: TASK_PROTOCOL_VERSION,
            attempt: self.id,
            spec: JobSpec {
                name,
                program: Program::Minidfs { args },
                files,
                settings,
                reduces: self.plan.reduces,
                may_abort_late: true,
            },
            work: work.clone(),
            user: USER.to_owned(),
            master_url: "http://master".to_owned(),
            token: self.cluster.secret.task_token(&self.id.to_string()),
            worker: self.cluster.workers[self.worker].id.clone(),
            // No replica is found there, so the task asks its DataNode.
            datanode_dir: "/dev/null".into(),
            scratch_dir: "/dev/null".into(),
        })
    }
}
