//! What a job's settings ask of the scheduler.

use std::{sync::Arc, time::Duration};

use minidfs_protocol::{
    Result, Settings,
    messages::jobs::TaskKind,
    settings::scheduling::{self, PolicyName},
};

use super::{Blind, Delay, Greedy, Policy};

/// Commit and abort tasks run none of the user's code, so only a bad worker makes them worth another try.
const LAST_TASK_ATTEMPTS: u32 = 3;

#[derive(Clone)]
pub struct Rules {
    pub policy: Arc<dyn Policy>,
    pub slow_start: f64,
    pub map_attempts: u32,
    pub reduce_attempts: u32,
    pub timeout: Option<Duration>,
    pub speculate_maps: bool,
    pub speculate_reduces: bool,
    pub speculate_after: Duration,
    pub failures_per_worker: u32,
}

impl Rules {
    pub fn from_settings(settings: &Settings) -> Result<Self> {
        let delay = Duration::from_millis(settings.get(scheduling::LOCALITY_DELAY_MILLIS)?.into());
        let timeout = Duration::from_millis(settings.get(scheduling::TASK_TIMEOUT_MILLIS)?);
        Ok(Self {
            policy: match settings.get(scheduling::POLICY)? {
                PolicyName::Blind => Arc::new(Blind),
                PolicyName::Greedy => Arc::new(Greedy),
                PolicyName::Delay => Arc::new(Delay(delay)),
            },
            slow_start: settings.get(scheduling::SLOW_START)?.clamp(0.0, 1.0),
            map_attempts: settings.get(scheduling::MAP_ATTEMPTS)?.get(),
            reduce_attempts: settings.get(scheduling::REDUCE_ATTEMPTS)?.get(),
            timeout: (!timeout.is_zero()).then_some(timeout),
            speculate_maps: settings.get(scheduling::MAP_SPECULATION)?,
            speculate_reduces: settings.get(scheduling::REDUCE_SPECULATION)?,
            speculate_after: settings.get(scheduling::SPECULATE_AFTER)?,
            failures_per_worker: settings.get(scheduling::FAILURES_PER_WORKER)?.get(),
        })
    }

    pub(super) fn max_failures(&self, kind: TaskKind) -> u32 {
        match kind {
            TaskKind::Map => self.map_attempts,
            TaskKind::Reduce => self.reduce_attempts,
            TaskKind::Commit | TaskKind::Abort => LAST_TASK_ATTEMPTS,
        }
    }
}
