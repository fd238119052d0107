//! `minidfs job trace`: the dataflow of a job that ran, from the steps that its attempts noted.

mod flow;
mod labels;
mod layout;
mod svg;
mod text;

use std::num::NonZero;

use flow::{Flow, Limits};
use labels::Labels;
use minidfs_protocol::{
    Result,
    call::Caller,
    messages::{
        jobs::{JobId, TracedRecord},
        trackers::{GetJobReport, GetTraces},
    },
};
use serde::{Deserialize, Serialize};

use super::words::{Language, size, visible};
use crate::{job::find_job, output::print};

/// What a picture has room for.
const PICTURE: Limits = Limits { tasks: 3, spills: 4 };
const TEXT: Limits = Limits { tasks: 8, spills: usize::MAX };

#[derive(clap::Args)]
pub struct Args {
    job: String,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// How many maps, reduces and spills of a map to show one by one. The rest are added together
    /// [default: 3 tasks and 4 spills in a picture; 8 tasks and all spills in text]
    #[arg(long, value_name = "COUNT")]
    show: Option<NonZero<u16>>,
    /// [default: the locale's]
    #[arg(long, value_enum)]
    lang: Option<Language>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    /// For Graphviz
    Dot,
    /// A picture
    Svg,
    /// One page that replays the job step by step, and works offline
    Html,
}

/// A picture, and what to say at each of its steps.
#[derive(Serialize, Deserialize)]
pub struct Replay {
    title: String,
    language: Language,
    svg: String,
    reduces: u32,
    spill_fraction: f64,
    /// Step N is the picture's group whose `data-step` is N.
    steps: Vec<ReplayStep>,
}

#[derive(Serialize, Deserialize)]
struct ReplayStep {
    task: String,
    stage: String,
    explanation: String,
    /// For a spill: how full the buffer was, from 0 to 1, and its size.
    buffer: Option<(f64, String)>,
    records: Option<Vec<TracedRecord>>,
}

pub async fn run(master: &Caller, args: Args) -> Result<()> {
    let usual = if args.format == Format::Text { TEXT } else { PICTURE };
    let limits = args.show.map_or(usual, |count| Limits { tasks: count.get().into(), spills: count.get().into() });
    let flow = fetch(master, find_job(master, &args.job).await?, limits).await?;
    let labels = Labels { flow: &flow, language: Language::or_of_locale(args.lang) };
    print(match args.format {
        Format::Text => text::text(labels),
        Format::Dot => text::dot(labels),
        Format::Svg => svg::svg(labels, true),
        Format::Html => minidfs_dashboard::offline_replay(&serde_json::to_string(&Replay::new(labels))?),
    });
    Ok(())
}

async fn fetch(master: &Caller, job: JobId, limits: Limits) -> Result<Flow> {
    let report = master.call(&GetJobReport { job }).await?;
    Ok(Flow::new(&report, master.call(&GetTraces { job, attempts: None }).await?, limits))
}

impl Replay {
    pub async fn of_job(master: &Caller, job: JobId, language: Language) -> Result<Self> {
        Ok(Self::new(Labels { flow: &fetch(master, job, PICTURE).await?, language }))
    }

    fn new(labels: Labels) -> Self {
        let Labels { flow, language } = labels;
        let shown = |record: &TracedRecord| TracedRecord {
            key: visible(&record.key),
            value: visible(&record.value),
            ..*record
        };
        let steps = flow.nodes.iter().map(|node| ReplayStep {
            task: labels.lane_name(&flow.lanes[node.lane]),
            stage: labels.stage(&node.step),
            explanation: labels.explanation(node),
            buffer: labels.fill(&node.step).zip(node.step.buffer_bytes.map(size)),
            records: node.step.records.as_ref().map(|records| records.iter().map(shown).collect()),
        });
        let (title, svg, steps) = (labels.title(), svg::svg(labels, false), steps.collect());
        Self { title, language, svg, reduces: flow.job.reduces, spill_fraction: flow.spill_fraction, steps }
    }
}
