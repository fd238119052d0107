//! Filling free slots.
//!
//! Jobs share the cluster fairly: a slot goes first to the job with the fewest tasks of that kind running. So a small
//! job that comes while a large one runs gets the very next slot.

use std::{collections::BTreeSet, time::Duration};

use minidfs_protocol::{
    ids::NodeId,
    messages::{
        jobs::{AttemptId, JobId, TaskId, TaskKind},
        trackers::{AttemptReport, AttemptState, Locality},
    },
};
use rand::{
    RngExt,
    seq::{SliceRandom, index},
};

use super::{
    Action, Choice, Offer, Scheduler, Time,
    job::{Attempt, Job},
    pending::locality,
    workers::{Workers, count},
};

/// Keeps a policy that always waits for no time from stopping the clock.
const SHORTEST_WAIT: Duration = Duration::from_millis(1);

impl Scheduler {
    /// Puts a job that has changed in its right place in the queues.
    pub(super) fn requeue(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        if let Some(running) = job.queued_with.take() {
            self.map_queue.remove(&(running, id));
        }
        if job.wants_any_slot() {
            job.queued_with = Some(job.busy.map);
            self.map_queue.insert((job.busy.map, id));
        }
        if job.has_waiting(TaskKind::Reduce) && job.reduces_may_start() {
            self.reduce_queue.insert(id);
        } else {
            self.reduce_queue.remove(&id);
        }
    }

    /// Offers one worker's free map slots to the jobs, in the order of their claims.
    pub(super) fn fill_map_slots(&mut self, worker: &NodeId, now: Time) {
        while self.workers.with_idle_map_slot.contains(worker) {
            let local: BTreeSet<_> = (self.jobs_by_holder.get(worker).into_iter().flatten())
                .map(|id| &self.jobs[id])
                .filter(|job| job.is_working() && job.pending_maps.is_local_to(worker))
                .map(|job| (job.busy.map, job.id))
                .collect();
            let mut offered = Vec::new();
            let taken = self.map_queue.union(&local).find_map(|(_, id)| {
                offered.push(*id);
                let job = self.jobs.get_mut(id).expect("only running jobs are queued");
                offer(job, worker, &self.workers, &mut self.wakeups, now)
            });
            offered.into_iter().for_each(|id| self.requeue(id));
            let Some(map) = taken else { return };
            self.launch(map, worker, now);
        }
    }

    /// Offers the idle map slots to one job, in rounds of one slot from each worker, which spreads the job out.
    pub(super) fn offer_idle_slots(&mut self, id: JobId, now: Time) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        if !std::mem::take(&mut job.wants_offers) {
            return;
        }
        // A small job is often content with the first few, and a cluster may have thousands.
        let idle = &self.workers.with_idle_map_slot;
        let few = idle.len().min(job.pending_maps.len() + job.stage(TaskKind::Map).ready.len());
        let round = index::sample(&mut self.random, idle.len(), few).into_iter().map(|at| idle[at].clone()).collect();
        self.offer_round(id, round, now);
        while self.jobs[&id].has_waiting(TaskKind::Map) {
            let (job, idle) = (&self.jobs[&id], &self.workers.with_idle_map_slot);
            let mut round: Vec<NodeId> = if job.wants_any_slot() {
                idle.iter().cloned().collect()
            } else {
                job.pending_maps.workers().into_iter().filter(|holder| idle.contains(*holder)).cloned().collect()
            };
            round.shuffle(&mut self.random);
            if !self.offer_round(id, round, now) {
                break;
            }
        }
        self.requeue(id);
    }

    /// Says whether the job took any slot.
    fn offer_round(&mut self, id: JobId, round: Vec<NodeId>, now: Time) -> bool {
        let mut took_any = false;
        for worker in round {
            let job = self.jobs.get_mut(&id).expect("a launch ends no job");
            if let Some(map) = offer(job, &worker, &self.workers, &mut self.wakeups, now) {
                self.launch(map, &worker, now);
                took_any = true;
            }
        }
        took_any
    }

    /// A reduce reads from every map, so no worker is nearer than another. A job whose maps are done goes first.
    pub(super) fn assign_reduces(&mut self, now: Time) {
        while !self.reduce_queue.is_empty() {
            let mut queue: Vec<&Job> = self.reduce_queue.iter().map(|id| &*self.jobs[id]).collect();
            queue.sort_by_key(|job| (!job.stage(TaskKind::Map).is_done(), job.busy.reduce));
            let first = queue[0].id;
            let reduces: Vec<TaskId> = queue
                .iter()
                .filter_map(|job| Some(job.task_id(TaskKind::Reduce, *job.stage(TaskKind::Reduce).ready.first()?)))
                .collect();
            match reduces.into_iter().find_map(|reduce| Some((reduce, self.least_busy(reduce, None)?))) {
                Some((reduce, worker)) => self.launch(reduce, &worker, now),
                None => return self.make_room_for_reduce(first),
            }
        }
    }

    /// Reduces that only wait for a long job's maps must not hold every slot while a short job is ready to finish.
    fn make_room_for_reduce(&mut self, id: JobId) {
        let job = &self.jobs[&id];
        if job.busy.reduce > 0 || !job.stage(TaskKind::Map).is_done() {
            return;
        }
        let reduce = job.task_id(TaskKind::Reduce, *job.stage(TaskKind::Reduce).ready.first().expect("it is queued"));
        let waiting: Vec<&Attempt> = (self.jobs.values())
            .filter(|other| !other.stage(TaskKind::Map).is_done())
            .flat_map(|other| other.running.iter().map(|id| other.attempt(*id)))
            .filter(|attempt| attempt.report.attempt.task.kind == TaskKind::Reduce)
            .filter(|attempt| job.may_run(reduce, &attempt.report.worker, &self.workers))
            .collect();
        let room_is_coming = waiting.iter().any(|attempt| attempt.verdict.is_some());
        if let Some(youngest) = waiting.iter().max_by_key(|attempt| attempt.started).filter(|_| !room_is_coming) {
            self.stop(youngest.report.attempt, AttemptState::Killed, format!("gave its slot to {id}"));
        }
    }

    /// The worker with room that has the least to do. Chance breaks a tie.
    pub(super) fn least_busy(&mut self, task: TaskId, except: Option<&NodeId>) -> Option<NodeId> {
        let job = &self.jobs[&task.job];
        (self.workers.live.iter())
            .filter(|(name, worker)| worker.has_room(task.kind) && Some(*name) != except)
            .filter(|(name, _)| job.may_run(task, name, &self.workers))
            .min_by_key(|(_, worker)| (worker.busy.reduce, worker.busy.map, self.random.random::<u32>()))
            .map(|(name, _)| name.clone())
    }

    pub(super) fn launch(&mut self, task: TaskId, worker: &NodeId, now: Time) {
        let job = self.jobs.get_mut(&task.job).expect("only a running job launches tasks");
        let rack = self.workers.live[worker].rack.clone();
        let mut nearness = None;
        if task.kind == TaskKind::Map {
            let holders = &job.splits[task.index as usize].workers;
            nearness = (!holders.is_empty()).then(|| locality(&self.workers.locate(holders), worker, &rack));
            job.pending_maps.remove(task.index);
        }
        job.stage_mut(task.kind).ready.remove(&task.index);

        let id = AttemptId { task, number: job.first_attempt + job.task(task).attempts.len() as u32 };
        let report = AttemptReport {
            attempt: id,
            worker: worker.clone(),
            rack,
            state: AttemptState::Running,
            locality: nearness,
            speculative: job.task(task).contenders().next().is_some(),
            start_micros: now.as_micros() as u64,
            end_micros: None,
            progress: 0.0,
            note: String::new(),
        };
        job.task_mut(task).attempts.push(Attempt {
            report,
            started: now,
            last_progress: now,
            fetched_bytes: 0,
            verdict: None,
        });
        job.running.insert(id);
        count(&mut job.busy, task.kind, 1);
        self.workers.occupy(worker, task.kind, 1);
        let is_remote = |id: &AttemptId| job.attempt(*id).report.locality > Some(Locality::NodeLocal);
        if job.passing_since.is_some()
            && nearness == Some(Locality::NodeLocal)
            && self.workers.with_idle_map_slot.is_empty()
            && !job.running.iter().any(is_remote)
        {
            (job.passing_since, job.local_only_until) = (None, None);
        }
        self.actions.push(Action::Launch { worker: worker.clone(), attempt: id, work: job.work(task) });
        self.requeue(task.job);
    }
}

/// The map that the job wants to run in a free slot of this worker, if any.
fn offer(
    job: &mut Job,
    worker: &NodeId,
    workers: &Workers,
    wakeups: &mut BTreeSet<(Time, JobId)>,
    now: Time,
) -> Option<TaskId> {
    if !job.is_working() || job.avoids(worker, workers) {
        return None;
    }
    let mut ready = job.stage(TaskKind::Map).ready.iter().map(|index| job.task_id(TaskKind::Map, *index));
    let ready = ready.find(|map| job.may_run(*map, worker, workers));
    let unwanted = job.local_only_until.is_some() && !job.pending_maps.is_local_to(worker);
    if ready.is_some() || job.pending_maps.is_empty() || unwanted {
        return ready;
    }
    let offer = Offer {
        worker,
        rack: &workers.live[worker].rack,
        waited: now - job.passing_since.unwrap_or(now),
        running_maps: job.busy.map,
        pending: &job.pending_maps,
        splits: &job.splits,
    };
    let (wait, local_only) = match job.rules.policy.choose(&offer) {
        Choice::Run(candidate) => return Some(job.task_id(TaskKind::Map, candidate.map)),
        Choice::Wait(wait) => (wait, false),
        Choice::WaitForLocal(wait) => (wait, true),
    };
    let due = now.saturating_add(wait.max(SHORTEST_WAIT));
    job.passing_since.get_or_insert(now);
    job.local_only_until = local_only.then_some(due);
    if local_only || job.wakeup.is_none_or(|set| set <= now || due < set) {
        job.wakeup = Some(due);
        wakeups.insert((due, job.id));
    }
    None
}
