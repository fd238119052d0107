//! The live workers and their slots.
//!
//! Maps and reduces have separate slots. A reduce spends its early life waiting for maps, so if it could take a map's
//! slot, a cluster full of reduces would wait for ever.

use std::{collections::BTreeMap, time::Duration};

use indexmap::{IndexMap, IndexSet};
use minidfs_protocol::{
    ids::{NodeId, RackId},
    messages::jobs::{Slots, TaskKind},
};

use super::Time;

/// A worker that this many successful jobs had to set aside is set aside for all. A job that failed proves nothing:
/// its own code may have been at fault.
const STRIKES: u32 = 4;
const SET_ASIDE_FOR: Duration = Duration::from_secs(600);

pub struct Worker {
    pub rack: RackId,
    pub slots: Slots,
    pub busy: Slots,
    strikes: u32,
}

/// Its tables keep an order that does not depend on hashes, so that a seed replays a run.
#[derive(Default)]
pub struct Workers {
    pub live: IndexMap<NodeId, Worker, foldhash::fast::RandomState>,
    pub with_idle_map_slot: IndexSet<NodeId, foldhash::fast::RandomState>,
    /// Until when.
    pub set_aside: BTreeMap<NodeId, Time>,
}

impl Worker {
    /// Commit and abort tasks are brief, and take no slot.
    pub fn has_room(&self, kind: TaskKind) -> bool {
        match kind {
            TaskKind::Map => self.busy.map < self.slots.map,
            TaskKind::Reduce => self.busy.reduce < self.slots.reduce,
            TaskKind::Commit | TaskKind::Abort => true,
        }
    }
}

impl Workers {
    pub fn set(&mut self, name: &NodeId, rack: &RackId, slots: Slots) {
        let new = || Worker { rack: rack.clone(), slots, busy: Slots::default(), strikes: 0 };
        self.live.entry(name.clone()).or_insert_with(new).slots = slots;
        self.occupy(name, TaskKind::Map, 0);
    }

    pub fn remove(&mut self, name: &NodeId) {
        self.live.swap_remove(name);
        self.with_idle_map_slot.swap_remove(name);
        self.set_aside.remove(name);
    }

    /// Takes a slot, or with a negative change gives one back.
    pub fn occupy(&mut self, name: &NodeId, kind: TaskKind, change: i32) {
        let Some(worker) = self.live.get_mut(name) else { return };
        count(&mut worker.busy, kind, change);
        if worker.has_room(TaskKind::Map) {
            self.with_idle_map_slot.insert(name.clone());
        } else {
            self.with_idle_map_slot.swap_remove(name);
        }
    }

    /// Those of `names` that are alive, each with its rack.
    pub fn locate(&self, names: &[NodeId]) -> Vec<(NodeId, RackId)> {
        names.iter().filter_map(|name| Some((name.clone(), self.live.get(name)?.rack.clone()))).collect()
    }

    pub fn strike(&mut self, name: &NodeId, now: Time) {
        let Some(worker) = self.live.get_mut(name) else { return };
        worker.strikes += 1;
        if worker.strikes >= STRIKES {
            worker.strikes = 0;
            self.set_aside.insert(name.clone(), now + SET_ASIDE_FOR);
        }
    }

    /// Ends the terms that are up, and says whose.
    pub fn pardon(&mut self, now: Time) -> Vec<NodeId> {
        self.set_aside.extract_if(.., |_, until| *until <= now).map(|(name, _)| name).collect()
    }
}

pub fn count(slots: &mut Slots, kind: TaskKind, change: i32) {
    match kind {
        TaskKind::Map => slots.map = slots.map.strict_add_signed(change),
        TaskKind::Reduce => slots.reduce = slots.reduce.strict_add_signed(change),
        TaskKind::Commit | TaskKind::Abort => {}
    }
}
