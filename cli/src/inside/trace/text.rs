//! A dataflow as text for a terminal, and as DOT for Graphviz.

use minidfs_protocol::messages::jobs::{Stage, TracedRecord};

use super::labels::{self, Labels};
use crate::inside::words::{padded, width};

const LINE_COLUMNS: usize = 100;
const RECORDS_INDENT: &str = "      ";

pub fn text(labels: Labels) -> String {
    let flow = labels.flow;
    let mut lines = vec![labels.title()];
    for (index, lane) in flow.lanes.iter().enumerate() {
        lines.push(format!("\n{} · {}", labels.lane_name(lane), labels.lane_details(lane)));
        for node in flow.nodes.iter().filter(|node| node.lane == index) {
            let step = &node.step;
            let mut amount = labels.amount(step.records_out, step.bytes_out);
            if matches!(step.stage, Stage::Map | Stage::Combine | Stage::Reduce) {
                amount = format!("{} → {amount}", labels.language.records(step.records_in));
            }
            let line = format!("  {} {}  {}", padded(&labels.stage(step), 9), padded(&amount, 32), labels.note(node));
            lines.push(line.trim_end().to_owned());
            lines.extend(record_lines(step.records.as_deref().unwrap_or_default(), flow.job.reduces > 1));
        }
    }
    lines.join("\n") + "\n"
}

/// The records side by side. With several reduces, `r1:` stands before those bound for reduce 1.
fn record_lines(records: &[TracedRecord], with_partitions: bool) -> Vec<String> {
    let (mut lines, mut partition) = (Vec::<String>::new(), None);
    for record in records {
        let mut text = labels::record(record);
        if let Some(bound_for) = record.partition.filter(|_| with_partitions && record.partition != partition) {
            (text, partition) = (format!("r{bound_for}: {text}"), record.partition);
        }
        match lines.last_mut() {
            Some(line) if width(line) + width(&text) < LINE_COLUMNS => *line += &format!(" {text}"),
            _ => lines.push(format!("{RECORDS_INDENT}{text}")),
        }
    }
    lines
}

pub fn dot(labels: Labels) -> String {
    let flow = labels.flow;
    let mut lines = vec![
        "digraph job {".to_owned(),
        format!("  rankdir=LR; labelloc=t; fontname=Helvetica; label=\"{}\";", escaped(&labels.title())),
        "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=11];".to_owned(),
        "  edge [fontname=Helvetica, fontsize=9];".to_owned(),
    ];
    for (index, lane) in flow.lanes.iter().enumerate() {
        let (name, details) = (labels.lane_name(lane), escaped(&labels.lane_details(lane)));
        lines.push(format!("  subgraph cluster_{index} {{\n    label=\"{name} · {details}\"; color=gray;"));
        for (id, node) in flow.nodes.iter().enumerate().filter(|(_, node)| node.lane == index) {
            let records = node.step.records.iter().flatten().map(|record| escaped(&labels::record(record)) + "\\l");
            let (stage, note) = (labels.stage(&node.step), escaped(&labels.note(node)));
            let (records, colour) = (records.collect::<String>(), super::svg::colour(node.step.stage));
            lines.push(format!(
                "    n{id} [label=\"{stage}\\n{note}\\n{records}\", color=\"{colour}\", fillcolor=\"{colour}20\"];"
            ));
        }
        lines.push("  }".to_owned());
    }
    for (to, node) in flow.nodes.iter().enumerate() {
        for &from in &node.inputs {
            let (records, bytes) = flow.carried(from, to);
            lines.push(format!("  n{from} -> n{to} [label=\"{}\"];", labels.amount(records, bytes)));
        }
    }
    lines.join("\n") + "\n}\n"
}

/// Graphviz reads both backslash escapes and HTML entities in a label.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
