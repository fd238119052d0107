//! Locality: it is cheaper to move a map to its data than the data to the map.
//!
//! A free map slot is offered to the jobs in turn, starting with the one that has the fewest maps running. The job's
//! [`Policy`] takes the slot for one of its maps, or lets it pass to the next job.
//!
//! Fairness and locality pull apart. A job of one map has its data on three workers of a hundred, so the next slot to
//! come free is seldom one of them. But on a busy cluster slots come free all the time, and a job that lets a few
//! pass soon meets a local one. That is delay scheduling (Zaharia and others, EuroSys 2010).

use std::{sync::Arc, time::Duration};

use minidfs_protocol::{
    ids::{NodeId, RackId},
    messages::{jobs::SplitSpec, trackers::Locality},
};

use super::pending::PendingMaps;

pub trait Policy: Send + Sync {
    fn choose(&self, offer: &Offer) -> Choice;
}

impl Policy for Arc<dyn Policy> {
    fn choose(&self, offer: &Offer) -> Choice {
        self.as_ref().choose(offer)
    }
}

pub enum Choice {
    Run(Candidate),
    /// Let this slot pass. Others are offered as they come free, and all idle ones again after this long.
    Wait(Duration),
    /// The same, but until then only node-local slots are offered, which spares a large cluster a great many offers.
    WaitForLocal(Duration),
}

/// A map that waits to run, and how near the offered slot is to its split.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub(super) map: u32,
    pub locality: Locality,
}

/// A free map slot, as seen by a job that has at least one map waiting.
pub struct Offer<'a> {
    pub worker: &'a NodeId,
    pub rack: &'a RackId,
    /// How long the job has been letting slots pass. A node-local launch sets it back to zero, unless some slot is
    /// idle or runs one of its maps remotely: a job whose data is all on one worker would else keep the others waiting.
    pub waited: Duration,
    pub running_maps: u32,
    pub(super) pending: &'a PendingMaps,
    pub(super) splits: &'a [SplitSpec],
}

impl Offer<'_> {
    /// The waiting map whose split is nearest.
    pub fn nearest(&self) -> Candidate {
        self.pending.nearest(self.worker, self.rack)
    }

    /// Every waiting map, in the order of the splits.
    pub fn candidates(&self) -> impl Iterator<Item = Candidate> {
        self.pending.iter().map(|map| Candidate { map, locality: self.pending.locality(map, self.worker, self.rack) })
    }

    pub fn waiting_maps(&self) -> usize {
        self.pending.len()
    }

    pub fn split(&self, candidate: Candidate) -> &SplitSpec {
        &self.splits[candidate.map as usize]
    }
}

/// Runs the maps in order, wherever their data is.
pub struct Blind;

impl Policy for Blind {
    fn choose(&self, offer: &Offer) -> Choice {
        Choice::Run(offer.candidates().next().expect("a job with no waiting map gets no offer"))
    }
}

/// Takes every slot, for the nearest map: node-local, or else rack-local, or else any.
pub struct Greedy;

impl Policy for Greedy {
    fn choose(&self, offer: &Offer) -> Choice {
        Choice::Run(offer.nearest())
    }
}

/// Waits this long for a node-local slot, and as long again for a rack-local one.
pub struct Delay(pub Duration);

impl Policy for Delay {
    fn choose(&self, offer: &Offer) -> Choice {
        let (nearest, waited, delay) = (offer.nearest(), offer.waited, self.0);
        match nearest.locality {
            Locality::RackLocal | Locality::OffRack if waited < delay => Choice::WaitForLocal(delay - waited),
            Locality::OffRack if waited < delay * 2 => Choice::Wait(delay * 2 - waited),
            _ => Choice::Run(nearest),
        }
    }
}
