//! A cluster of any size, in simulated time.
//!
//! The scheduler and the placement of replicas are the real ones. Only the maps are modelled: a map that is not
//! node-local queues for the link of the nearest node that holds its block, and then it computes.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc, time::Duration};

use minidfs_namenode::placement::{Site, choose_targets};
use minidfs_protocol::{
    Result, Settings, bail,
    ids::{NodeId, RackId},
    messages::jobs::{AttemptId, Counters, JobId, Slots, SplitSpec, TaskWork},
};
use minidfs_trackers::scheduler::{Action, Ending, NewJob, Policy, Rules, Scheduler, Time};
use rand::{prelude::*, seq::index};

use crate::{PlannedJob, Row, Source, Tally, Traffic, Workload};

/// A policy that lets this many of its waits run out, with nothing else happening, will never run its maps.
const MAX_FRUITLESS_WAKEUPS: u32 = 100_000;

/// Runs the workload once for each of its seeds, and gives one row for each size of job.
pub fn simulate(workload: &Workload, name: &str, policy: impl Policy + 'static) -> Result<Vec<Row>> {
    workload.check()?;
    let rules = Rules { policy: Arc::new(policy), ..Rules::from_settings(&Settings::default())? };
    let mut tally = Tally::default();
    for seed in 0..workload.seeds {
        Simulation::new(workload, rules.clone(), seed).run(&mut tally)?;
    }
    Ok(tally.into_rows(workload, name, Source::Simulated))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// The job at this position in the plan.
    Submit(usize),
    End(AttemptId),
}

struct Node {
    name: NodeId,
    rack: RackId,
    /// When its link to other nodes, and its link to other racks, will have sent what was asked of them.
    links_free: [Time; 2],
}

struct Simulation<'a> {
    workload: &'a Workload,
    rules: Rules,
    scheduler: Scheduler,
    nodes: Vec<Node>,
    positions: foldhash::HashMap<NodeId, usize>,
    plan: Vec<PlannedJob>,
    traffic: Vec<Traffic>,
    events: BinaryHeap<Reverse<(Time, Event)>>,
    now: Time,
    /// Placement has its own, so that a job's blocks lie in the same places under every policy.
    placement_random: StdRng,
    random: StdRng,
}

impl<'a> Simulation<'a> {
    fn new(workload: &'a Workload, rules: Rules, seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(!seed);
        let mut scheduler = Scheduler::new(StdRng::from_rng(&mut random));
        let node = |number| Node {
            name: format!("n{number}").as_str().into(),
            rack: format!("/r{}", number % workload.racks).as_str().into(),
            links_free: [Time::ZERO; 2],
        };
        let nodes: Vec<_> = (0..workload.nodes).map(node).collect();
        for node in &nodes {
            scheduler.set_worker(&node.name, &node.rack, Slots { map: workload.slots, reduce: 0 });
        }
        let plan = workload.plan(seed);
        Self {
            workload,
            rules,
            scheduler,
            positions: nodes.iter().enumerate().map(|(position, node)| (node.name.clone(), position)).collect(),
            nodes,
            traffic: vec![Traffic::default(); plan.len()],
            plan,
            events: BinaryHeap::new(),
            now: Time::ZERO,
            placement_random: StdRng::from_rng(&mut random),
            random,
        }
    }

    fn run(mut self, tally: &mut Tally) -> Result<()> {
        let (timed, of_users): (Vec<_>, Vec<_>) = (0..self.plan.len()).partition(|job| self.plan[*job].at.is_some());
        let mut of_users = of_users.into_iter();
        for job in of_users.by_ref().take(self.workload.users()).chain(timed) {
            self.events.push(Reverse((self.plan[job].at.unwrap_or_default(), Event::Submit(job))));
        }
        let (mut jobs_left, mut fruitless_wakeups) = (self.plan.len(), 0);
        while jobs_left > 0 {
            let next_event = self.events.peek().map(|Reverse((time, _))| *time);
            let next = next_event.into_iter().chain(self.scheduler.next_wakeup()).min();
            fruitless_wakeups = if next_event.is_some() { 0 } else { fruitless_wakeups + 1 };
            self.now = match next {
                Some(time) if time < Time::MAX / 2 && fruitless_wakeups < MAX_FRUITLESS_WAKEUPS => time,
                _ => bail!(InvalidArgument, "the policy never runs the last {jobs_left} jobs; it must stop waiting"),
            };
            if next == next_event {
                match self.events.pop().expect("it was just seen").0.1 {
                    Event::Submit(job) => self.submit(job),
                    Event::End(id) => {
                        self.scheduler.attempt_ended(id, Ending::Succeeded(Counters::default()), self.now)
                    }
                }
            }
            for action in self.scheduler.decide(self.now) {
                match action {
                    Action::Launch { worker, attempt, work } => {
                        let end = match work {
                            TaskWork::Map { split } => self.run_map(attempt, self.positions[&worker], &split),
                            _ => self.now,
                        };
                        self.events.push(Reverse((end, Event::End(attempt))));
                    }
                    Action::JobEnded(report) => {
                        let job = report.summary.id.number as usize;
                        tally.add(&report, self.traffic[job]);
                        jobs_left -= 1;
                        if self.plan[job].at.is_none() {
                            self.events.extend(of_users.next().map(|next| Reverse((self.now, Event::Submit(next)))));
                        }
                    }
                    Action::Kill { .. } => unreachable!("nothing fails or is raced here"),
                }
            }
        }
        tally.end_run(self.now);
        Ok(())
    }

    fn submit(&mut self, job: usize) {
        let length = self.workload.block_bytes();
        let splits = (0..self.plan[job].map_seconds.len())
            .map(|_| SplitSpec { label: String::new(), length, workers: self.place_block(), payload: ().into() })
            .collect();
        let (id, name, user) = (JobId { epoch: 0, number: job as u32 }, String::new(), String::new());
        let new = NewJob { id, name, user, splits, reduces: 0, rules: self.rules.clone(), first_attempt: 0 };
        self.scheduler.submit(new, self.now);
    }

    /// Racks are alike and a block lies on few of them, so letting the NameNode's code choose within a few racks
    /// drawn at random spreads blocks just as letting it search thousands of nodes would.
    fn place_block(&mut self) -> Vec<NodeId> {
        let (racks, replicas) = (self.workload.racks as usize, self.workload.replication as usize);
        let drawn = index::sample(&mut self.placement_random, racks, racks.min(replicas));
        let nodes = drawn.into_iter().flat_map(|rack| self.nodes[rack..].iter().step_by(racks));
        let sites: Vec<_> = nodes.map(|node| Site { node: &node.name, rack: &node.rack }).collect();
        let targets = choose_targets(&sites, &[], None, replicas, &mut self.placement_random);
        targets.into_iter().map(|target| sites[target].node.clone()).collect()
    }

    /// Gives the time at which the map ends.
    fn run_map(&mut self, attempt: AttemptId, node: usize, split: &SplitSpec) -> Time {
        let job = attempt.task.job.number as usize;
        // How many of a node's two links lie between it and the map.
        let links =
            |holder: usize| usize::from(holder != node) + usize::from(self.nodes[holder].rack != self.nodes[node].rack);
        let holders = split.workers.iter().map(|name| self.positions[name]);
        let source =
            holders.min_by_key(|holder| (links(*holder), self.random.random::<u32>())).expect("it has a replica");
        let links = links(source);
        let mut read = self.now;
        for (free, bandwidth) in
            self.nodes[source].links_free.iter_mut().zip(self.workload.link_bandwidths()).take(links)
        {
            *free = self.now.max(*free) + Duration::from_secs_f64(split.length as f64 / bandwidth as f64);
            read = read.max(*free);
        }
        self.traffic[job].across_nodes += if links >= 1 { split.length } else { 0 };
        self.traffic[job].across_racks += if links == 2 { split.length } else { 0 };
        let seconds = self.plan[job].map_seconds[attempt.task.index as usize] / self.workload.speed(node);
        read + Duration::from_secs_f64(seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Blind, Choice, Delay, Greedy, JobGroup, Offer};

    fn row(workload: &Workload, policy: impl Policy + 'static) -> Row {
        simulate(workload, "", policy).unwrap().remove(0)
    }

    #[test]
    fn on_a_busy_cluster_delay_makes_small_jobs_local_and_no_slower() {
        let workload = Workload { seeds: 1, ..Workload::busy() };
        let (blind, greedy) = (row(&workload, Blind), row(&workload, Greedy));
        let delay = row(&workload, Delay(workload.delay()));
        // Three nodes of a hundred hold each block.
        assert!((0.02..0.04).contains(&blind.node_local), "{blind:?}");
        assert!(greedy.node_local > blind.node_local && greedy.node_local < 0.2, "{greedy:?}");
        assert!(delay.node_local >= 0.99 && delay.slots_busy > 0.8, "{delay:?}");
        assert!(delay.mean_seconds <= greedy.mean_seconds && delay.p95_seconds <= greedy.p95_seconds, "{delay:?}");
        assert_eq!(row(&workload, Delay(workload.delay())), delay, "a seed replays a run");
    }

    #[test]
    fn a_map_takes_its_read_and_then_its_computing() {
        let jobs = vec![JobGroup { count: 1, maps: 2, map_seconds: 0.001, at_seconds: Some(7.0) }];
        let workload = Workload { nodes: 2, racks: 2, slots: 1, replication: 1, seeds: 20, jobs, ..Workload::busy() };
        let blind = row(&workload, Blind);
        assert!((blind.p95_seconds - 128.0 / 25.0).abs() < 0.01, "{blind:?}");
        assert_eq!(blind.bytes_across_racks, (blind.off_rack * 2.0 * f64::from(128 << 20)).round() as u64);

        let everywhere = Workload { replication: 2, speeds: vec![0.001], ..workload };
        assert!((1.0..1.5).contains(&row(&everywhere, Blind).mean_seconds));
    }

    #[test]
    fn a_policy_that_waits_for_ever_is_reported() {
        struct Never;
        impl Policy for Never {
            fn choose(&self, _: &Offer) -> Choice {
                Choice::Wait(Duration::MAX)
            }
        }
        assert!(simulate(&Workload::small(), "", Never).unwrap_err().message.contains("never runs"));
    }
}
