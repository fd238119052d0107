//! What each part of a dataflow is called, and the sentence that explains it in a replay.

use minidfs_protocol::messages::{
    jobs::{Stage, TaskKind, TraceStep, TracedRecord},
    trackers::{AttemptState, Locality},
};

use super::flow::{Flow, Lane, Node, Tasks, is_in_buffer};
use crate::inside::words::{Language, counted, grouped, size, visible};

#[derive(Clone, Copy)]
pub struct Labels<'a> {
    pub flow: &'a Flow,
    pub language: Language,
}

impl Labels<'_> {
    pub fn title(self) -> String {
        let job = &self.flow.job;
        let tasks = self.language.pick(
            format!("{}, {}", counted(job.maps.into(), "map"), counted(job.reduces.into(), "reduce")),
            format!("{} 个 map，{} 个 reduce", job.maps, job.reduces),
        );
        format!("{} · {} · {tasks}", visible(&job.name), job.id)
    }

    /// `map 3`.
    pub fn lane_name(self, lane: &Lane) -> String {
        let kind = if lane.kind == TaskKind::Map { "map" } else { "reduce" };
        match &lane.tasks {
            Tasks::One { attempt, .. } => format!("{kind} {}", attempt.attempt.task.index),
            Tasks::Others(count) => {
                self.language.pick(counted(*count as u64, &format!("more {kind}")), format!("其余 {count} 个 {kind}"))
            }
        }
    }

    /// Where the task ran, and on what.
    pub fn lane_details(self, lane: &Lane) -> String {
        let pick = |english, chinese| self.language.pick(english, chinese);
        let Tasks::One { attempt, split } = &lane.tasks else { return pick("added together", "合计").to_owned() };
        let locality = attempt.locality.map(|locality| match locality {
            Locality::NodeLocal => pick("node-local", "节点本地"),
            Locality::RackLocal => pick("rack-local", "机架本地"),
            Locality::OffRack => pick("off-rack", "跨机架"),
        });
        let state = match attempt.state {
            AttemptState::Succeeded => None,
            AttemptState::Running => Some(pick("still running", "运行中")),
            AttemptState::Failed => Some(pick("failed", "失败")),
            AttemptState::Killed => Some(pick("killed", "已终止")),
            AttemptState::Lost => Some(pick("lost", "输出丢失")),
        };
        let parts = [Some(&*attempt.worker.0), state, locality, split.as_deref()];
        visible(&parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
    }

    pub fn stage(self, step: &TraceStep) -> String {
        let name = match step.stage {
            Stage::Split => self.language.pick("split", "分片"),
            Stage::Map => "map",
            Stage::Spill => self.language.pick("spill", "溢写"),
            Stage::Combine => "combine",
            Stage::Merge => self.language.pick("merge", "归并"),
            Stage::Fetch => self.language.pick("fetch", "拉取"),
            Stage::Reduce => "reduce",
            Stage::Output => self.language.pick("output", "输出"),
        };
        if step.repeats > 1 { format!("{name} ×{}", grouped(step.repeats.into())) } else { name.to_owned() }
    }

    /// How full the buffer was when a spill began, from 0 to 1.
    pub fn fill(self, step: &TraceStep) -> Option<f64> {
        Some(step.bytes_in as f64 / f64::from(step.repeats) / step.buffer_bytes? as f64)
    }

    /// A few words under the stage's name.
    pub fn note(self, node: &Node) -> String {
        let (step, pick) = (&node.step, |english: String, chinese| self.language.pick(english, chinese));
        if let Some(fill) = self.fill(step) {
            return pick(format!("buffer {} full", percent(fill)), format!("缓冲区已用 {}", percent(fill)));
        }
        match (step.stage, step.note.as_str()) {
            (Stage::Fetch, _) => pick(format!("from {}", self.source(node)), format!("来自 {}", self.source(node))),
            (Stage::Merge, _) if self.runs(node) > 0 => {
                pick(counted(self.runs(node), "run"), format!("{} 个有序段", self.runs(node)))
            }
            (Stage::Merge, _) => String::new(),
            (Stage::Combine, _) if is_in_buffer(step) => pick(step.note.clone(), "在缓冲区内".to_owned()),
            (Stage::Reduce, note) if let Ok(keys) = note.trim_end_matches(" keys").parse() => {
                pick(counted(keys, "key"), format!("{} 个键", grouped(keys)))
            }
            (_, note) => visible(note),
        }
    }

    /// `6 records, 48 B`.
    pub fn amount(self, records: u64, bytes: u64) -> String {
        format!("{}{}{}", self.language.records(records), self.language.pick(", ", "，"), size(bytes))
    }

    pub fn explanation(self, node: &Node) -> String {
        let step = &node.step;
        let (taken, given) = (self.language.records(step.records_in), self.language.records(step.records_out));
        let (bytes, note, source) = (size(step.bytes_out), self.note(node), self.source(node));
        let (english, chinese) = match step.stage {
            Stage::Split => (
                format!("The RecordReader turns the split's bytes into {given}."),
                format!("RecordReader 把分片的字节读成 {given}。"),
            ),
            Stage::Map => {
                (format!("The mapper takes {taken} and emits {given}."), format!("Mapper 读入 {taken}，输出 {given}。"))
            }
            Stage::Spill => {
                let limit = percent(self.flow.spill_fraction);
                (
                    format!(
                        "The buffer spills before it passes {limit}, and when the input ends: {given}, sorted by partition and key."
                    ),
                    format!("缓冲区即将超过 {limit} 或输入读完时溢写：{given}先按分区、再按键排序。"),
                )
            }
            Stage::Combine if is_in_buffer(step) => (
                format!("The combiner is a fold, so it runs in the buffer as records arrive: {taken} in, {given} out."),
                format!("这个 combiner 是两两折叠，记录一到就在缓冲区内合并：{taken}变成 {given}。"),
            ),
            Stage::Combine => (
                format!("The combiner runs on each key's values: {taken} in, {given} out."),
                format!("Combiner 合并每个键的值：{taken}变成 {given}。"),
            ),
            Stage::Merge => (
                format!("A merge makes one sorted run of {given}, in which equal keys lie together."),
                format!("归并得到一个含 {given}的有序段，相同的键排在一起。"),
            ),
            Stage::Fetch => (
                format!("The shuffle: the reduce fetches its partition from {source}: {given}, {bytes}."),
                format!("Shuffle：reduce 从 {source} 拉取属于自己的分区：{given}，{bytes}。"),
            ),
            Stage::Reduce => (
                format!("The reducer is called once for each key, with all its values: {taken} in, {given} out."),
                format!("每个键连同它的全部值调用一次 reducer：读入 {taken}，输出 {given}。"),
            ),
            Stage::Output => {
                let file = if note.is_empty() { self.language.pick("its files", "输出文件") } else { &note };
                (
                    format!("The OutputFormat writes {given} to {file}: {bytes}."),
                    format!("OutputFormat 把 {given}写入 {file}，共 {bytes}。"),
                )
            }
        };
        self.language.pick(english, chinese)
    }

    fn source(self, node: &Node) -> String {
        let lane = node.inputs.first().map(|input| &self.flow.lanes[self.flow.nodes[*input].lane]);
        lane.map_or("map".to_owned(), |lane| self.lane_name(lane))
    }

    fn runs(self, merge: &Node) -> u64 {
        merge.inputs.iter().map(|input| u64::from(self.flow.nodes[*input].step.repeats)).sum()
    }
}

pub fn record(record: &TracedRecord) -> String {
    format!("({}, {})", visible(&record.key), visible(&record.value))
}

fn percent(fraction: f64) -> String {
    if fraction > 0.0 && fraction < 0.005 { "<1%".to_owned() } else { format!("{:.0}%", fraction * 100.0) }
}
