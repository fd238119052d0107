//! What a job must remember if the master restarts.
//!
//! A job that was at work simply starts over. One that had begun to commit must not, since its output may already be
//! in place; nor may one that was killed come back to life.

use minidfs_protocol::messages::jobs::{AttemptId, Counters, JobId, JobState, TaskKind};
use serde::{Deserialize, Serialize};

use super::{Scheduler, job::Phase};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Checkpoint {
    Committing { winners: Vec<AttemptId>, counters: Counters },
    Aborting { state: JobState, diagnosis: String },
}

impl Scheduler {
    pub fn checkpoint(&self, id: JobId) -> Option<Checkpoint> {
        let job = self.jobs.get(&id)?;
        match job.phase {
            Phase::Committing => {
                Some(Checkpoint::Committing { winners: job.winners(), counters: job.counters.clone() })
            }
            Phase::Aborting(state) => Some(Checkpoint::Aborting { state, diagnosis: job.diagnosis.clone()? }),
            Phase::Working | Phase::Ended(_) => None,
        }
    }

    /// Moves a job that was just submitted again to where it had got.
    pub fn restore(&mut self, id: JobId, checkpoint: Checkpoint) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        match checkpoint {
            Checkpoint::Aborting { state, diagnosis } => job.give_up(state, diagnosis),
            Checkpoint::Committing { winners, counters } => {
                for winner in winners {
                    job.task_mut(winner.task).winner = Some(winner);
                    job.stage_mut(winner.task.kind).done += 1;
                }
                let maps = job.stage_mut(TaskKind::Map);
                maps.done = maps.tasks.len() as u32;
                job.counters = counters;
                job.phase = Phase::Committing;
            }
        }
    }
}
