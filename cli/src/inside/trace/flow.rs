//! From the steps that attempts noted to one graph of a job's dataflow.
//!
//! Each task is a lane of nodes. A spill or a fetch leaves a sorted run, a merge takes runs and leaves one, and a
//! combiner changes the run before it. The fetches join the maps' lanes to the reduces'. What would not fit a picture
//! is added up, and the node then says how many steps it stands for.

use std::collections::HashMap;

use minidfs_protocol::{
    messages::{
        jobs::{Stage, TaskKind, TraceStep},
        trackers::{AttemptReport, AttemptState, AttemptTrace, JobReport, JobSummary},
    },
    settings::engine,
};

/// The note of a combiner that ran in a hash table, before any spill.
const IN_THE_BUFFER: &str = "in the buffer";

#[derive(Clone, Copy)]
pub struct Limits {
    /// How many maps, and how many reduces, get a lane each.
    pub tasks: usize,
    /// How many spills of one map get a node each.
    pub spills: usize,
}

pub struct Flow {
    pub job: JobSummary,
    pub spill_fraction: f64,
    /// Maps, then reduces.
    pub lanes: Vec<Lane>,
    /// Lane by lane, and each after those that feed it.
    pub nodes: Vec<Node>,
}

pub struct Lane {
    pub kind: TaskKind,
    pub tasks: Tasks,
}

pub enum Tasks {
    One { attempt: AttemptReport, split: Option<String> },
    Others(usize),
}

pub struct Node {
    pub lane: usize,
    pub step: TraceStep,
    /// The nodes that feed this one.
    pub inputs: Vec<usize>,
}

pub fn is_in_buffer(step: &TraceStep) -> bool {
    step.stage == Stage::Combine && step.note == IN_THE_BUFFER
}

impl Flow {
    pub fn new(report: &JobReport, traces: Vec<AttemptTrace>, limits: Limits) -> Self {
        let spill_fraction = report.settings.get(engine::SPILL_FRACTION).unwrap_or(1.0);
        let mut flow = Self { job: report.summary.clone(), spill_fraction, lanes: Vec::new(), nodes: Vec::new() };
        let mut traces: HashMap<_, _> = traces.into_iter().map(|trace| (trace.attempt, trace.trace)).collect();
        for kind in [TaskKind::Map, TaskKind::Reduce] {
            // A task is shown by the attempt that succeeded, or else by its last.
            let of_kind: Vec<_> = report.attempts.iter().filter(|it| it.attempt.task.kind == kind).collect();
            let mut tasks: Vec<_> = (of_kind.chunk_by(|a, b| a.attempt.task == b.attempt.task))
                .filter_map(|attempts| attempts.iter().max_by_key(|it| it.state == AttemptState::Succeeded))
                .map(|attempt| (*attempt, traces.remove(&attempt.attempt).unwrap_or_default()))
                .collect();
            // One task alone is not worth adding up.
            let others = if tasks.len() > limits.tasks + 1 { tasks.split_off(limits.tasks) } else { Vec::new() };
            for (attempt, steps) in tasks {
                let split = report.splits.get(attempt.attempt.task.index as usize).filter(|_| kind == TaskKind::Map);
                let tasks = Tasks::One { attempt: attempt.clone(), split: split.map(|split| split.label.clone()) };
                flow.add_lane(Lane { kind, tasks }, condensed(steps, limits.spills));
            }
            if !others.is_empty() {
                let all: Vec<_> = others.into_iter().map(|(_, steps)| steps).collect();
                flow.add_lane(Lane { kind, tasks: Tasks::Others(all.len()) }, in_sum(&all));
            }
        }
        flow
    }

    /// The records and bytes that went from node `from` to node `to`.
    pub fn carried(&self, from: usize, to: usize) -> (u64, u64) {
        let (source, target) = (&self.nodes[from].step, &self.nodes[to].step);
        match target.stage {
            // These take a share of what their source gave.
            Stage::Spill | Stage::Fetch => (target.records_out, target.bytes_out),
            Stage::Output => (target.records_in, target.bytes_in),
            _ => (source.records_out, source.bytes_out),
        }
    }

    fn add_lane(&mut self, lane: Lane, steps: Vec<TraceStep>) {
        let (fetches, steps): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.stage == Stage::Fetch);
        self.lanes.push(lane);
        let mut runs = self.add_fetches(fetches);
        let (mut source, mut last) = (None, None);
        for step in steps {
            let (stage, node) = (step.stage, self.nodes.len());
            let inputs = match stage {
                Stage::Merge => {
                    let taken = self.merged_by(&step, &runs);
                    runs.splice(taken, [node]).collect()
                }
                Stage::Spill => {
                    runs.push(node);
                    Vec::from_iter(source)
                }
                Stage::Combine if !is_in_buffer(&step) => {
                    runs.iter_mut().filter(|run| Some(**run) == last).for_each(|run| *run = node);
                    Vec::from_iter(last)
                }
                Stage::Output => Vec::from_iter(source),
                _ => {
                    source = Some(node);
                    Vec::from_iter(last)
                }
            };
            last = Some(node);
            self.nodes.push(Node { lane: self.lanes.len() - 1, step, inputs });
        }
    }

    /// Adds one node for each lane that was fetched from, in the order of the maps.
    fn add_fetches(&mut self, fetches: Vec<TraceStep>) -> Vec<usize> {
        let maps = self.lanes.partition_point(|lane| lane.kind == TaskKind::Map);
        let lane_of = |fetch: &TraceStep| {
            let found = self.lanes[..maps].binary_search_by_key(&fetch.from.map(|map| map.task.index), |lane| {
                match &lane.tasks {
                    Tasks::One { attempt, .. } => Some(attempt.attempt.task.index),
                    Tasks::Others(_) => Some(u32::MAX),
                }
            });
            found.unwrap_or(maps.saturating_sub(1))
        };
        let mut fetches: Vec<_> = fetches.into_iter().map(|fetch| (lane_of(&fetch), fetch)).collect();
        fetches.sort_by_key(|(lane, _)| *lane);
        let first = self.nodes.len();
        for group in fetches.chunk_by(|a, b| a.0 == b.0) {
            let (lane, mut step) = (group[0].0, sum(group.iter().map(|(_, fetch)| fetch)).expect("it is not empty"));
            let of_lane = self.nodes[..self.nodes.partition_point(|node| node.lane <= lane)].iter().enumerate().rev();
            let output =
                of_lane.take_while(|(_, node)| node.lane == lane).find(|(_, node)| node.step.stage != Stage::Output);
            // A fetch moves bytes without reading them, but we know which of the map's records those were.
            if let (Some((_, map)), Tasks::One { attempt, .. }) = (output, &self.lanes[self.lanes.len() - 1].tasks) {
                let all = map.step.records.iter().flatten();
                let ours = all.filter(|record| record.partition == Some(attempt.attempt.task.index));
                step.records =
                    Some(ours.cloned().collect::<Vec<_>>()).filter(|ours| ours.len() as u64 == step.records_out);
            }
            let inputs = Vec::from_iter(output.map(|(index, _)| index));
            self.nodes.push(Node { lane: self.lanes.len() - 1, step, inputs });
        }
        (first..self.nodes.len()).collect()
    }

    /// A merge takes neighbouring runs, which its count of records tells from the rest.
    fn merged_by(&self, merge: &TraceStep, runs: &[usize]) -> std::ops::Range<usize> {
        let records = |run: &usize| self.nodes[*run].step.records_out;
        let mut lengths = (1..=runs.len()).rev();
        let found = lengths.find_map(|length| {
            let start =
                runs.windows(length).rposition(|some| some.iter().map(records).sum::<u64>() == merge.records_in)?;
            Some(start..start + length)
        });
        found.unwrap_or(0..runs.len())
    }
}

/// One step that stands for all of these.
fn sum<'a>(steps: impl IntoIterator<Item = &'a TraceStep>) -> Option<TraceStep> {
    let mut steps = steps.into_iter();
    let mut total = steps.next()?.clone();
    for step in steps {
        total.records_in += step.records_in;
        total.records_out += step.records_out;
        total.bytes_in += step.bytes_in;
        total.bytes_out += step.bytes_out;
        total.repeats += step.repeats;
        total.records = None;
        if total.note != step.note {
            total.note.clear();
        }
    }
    Some(total)
}

/// A task's steps, with the buffer's combiner as one step, and any spills past the limit as one more.
fn condensed(steps: Vec<TraceStep>, max_spills: usize) -> Vec<TraceStep> {
    let (in_buffer, mut steps): (Vec<_>, Vec<_>) = steps.into_iter().partition(is_in_buffer);
    let spills: Vec<usize> = (0..steps.len()).filter(|&at| steps[at].stage == Stage::Spill).collect();
    if spills.len() > max_spills {
        let late = steps.split_off(spills[max_spills - 1]);
        let after_spill = late.windows(2).filter(|pair| pair[0].stage == Stage::Spill).map(|pair| &pair[1]);
        steps.extend(sum(late.iter().filter(|step| step.stage == Stage::Spill)));
        steps.extend(sum(after_spill.filter(|step| step.stage == Stage::Combine)));
        let last_merge = late.iter().rposition(|step| step.stage == Stage::Merge).unwrap_or(late.len());
        steps.extend(late[..last_merge].iter().filter(|step| step.stage == Stage::Output).cloned());
        steps.extend_from_slice(&late[last_merge..]);
    }
    let after_map = steps.iter().position(|step| step.stage == Stage::Map).map_or(0, |map| map + 1);
    steps.splice(after_map..after_map, sum(&in_buffer));
    steps
}

/// The steps of many tasks as those of one. All of a map's spills and merges become a single step.
fn in_sum(tasks: &[Vec<TraceStep>]) -> Vec<TraceStep> {
    let of_stage = |stage| tasks.iter().flatten().filter(move |step| step.stage == stage);
    let last_sort = |steps: &'_ [TraceStep]| {
        steps
            .iter()
            .rposition(|step| matches!(step.stage, Stage::Spill | Stage::Combine | Stage::Merge) && !is_in_buffer(step))
    };
    let map = sum(of_stage(Stage::Map));
    let sorted = sum(tasks.iter().filter_map(|steps| Some(&steps[last_sort(steps)?]))).map(|last| match &map {
        Some(map) => TraceStep {
            stage: if of_stage(Stage::Combine).next().is_some() { Stage::Combine } else { Stage::Spill },
            records_in: map.records_out,
            bytes_in: map.bytes_out,
            buffer_bytes: None,
            note: String::new(),
            ..last
        },
        None => last,
    });
    let mut steps: Vec<_> = of_stage(Stage::Fetch).cloned().collect();
    let rest = [sum(of_stage(Stage::Split)), map, sorted, sum(of_stage(Stage::Reduce)), sum(of_stage(Stage::Output))];
    steps.extend(rest.into_iter().flatten());
    steps
}
