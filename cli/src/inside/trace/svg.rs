//! A dataflow as SVG: a card for each step, and an arrow for what passed between two.
//!
//! Colours are attributes, so the file needs no style sheet, while the dashboard's can override them by class.

use minidfs_protocol::messages::jobs::{Stage, TaskKind};

use super::{
    flow::Tasks,
    labels::Labels,
    layout::{MARGIN, PADDING, Rect, arrange},
};
use crate::inside::words::{grouped, shortened, size, visible, width};

const TITLE_HEIGHT: f64 = 26.0;
const NODE_HEADING: f64 = 24.0;
const LINE: f64 = 17.0;
const GAUGE_HEIGHT: f64 = 14.0;
/// The width of a character in the records' font, and about that of one in a note.
const RECORD_CHARACTER: f64 = 7.9;
const NOTE_CHARACTER: f64 = 6.3;
const RECORD_ROWS: usize = 7;
const RECORD_COLUMNS: usize = 28;
const PARTITION_COLOURS: [&str; 8] =
    ["#2f7ed8", "#e8871a", "#1fa37a", "#c65bb0", "#8a6fdf", "#8c8c2a", "#1ba3bd", "#d9566b"];
const INK: &str = "class=\"ink\" fill=\"#1c2430\"";
const MUTED: &str = "class=\"muted\" fill=\"#566173\" font-size=\"11.5\"";

pub fn colour(stage: Stage) -> &'static str {
    match stage {
        Stage::Split | Stage::Output => "#566173",
        Stage::Map => "#2563c9",
        Stage::Spill => "#a85f00",
        Stage::Combine => "#8445c4",
        Stage::Merge => "#0b7a86",
        Stage::Fetch => "#c03d5e",
        Stage::Reduce => "#1d7d48",
    }
}

/// What is written in a node.
struct Card {
    stage: String,
    note: String,
    fill: Option<f64>,
    rows: Vec<(Option<u32>, String, String)>,
    hidden_rows: usize,
}

impl Card {
    fn new(labels: Labels, index: usize) -> Self {
        let node = &labels.flow.nodes[index];
        let records = node.step.records.as_deref().unwrap_or_default();
        let shown = if records.len() > RECORD_ROWS { RECORD_ROWS - 1 } else { records.len() };
        let rows = records[..shown].iter().map(|record| {
            let (key, value) = (visible(&record.key), visible(&record.value));
            let key = shortened(&key, RECORD_COLUMNS - width(&value).min(RECORD_COLUMNS / 2));
            let value = shortened(&value, RECORD_COLUMNS - width(&key));
            (record.partition.filter(|_| labels.flow.job.reduces > 1), key, value)
        });
        let mut note = labels.note(node);
        if note.is_empty() && records.is_empty() {
            note = labels.language.records(node.step.records_out);
        }
        Self {
            stage: labels.stage(&node.step),
            note: shortened(&note, RECORD_COLUMNS),
            fill: labels.fill(&node.step),
            rows: rows.collect(),
            hidden_rows: records.len() - shown,
        }
    }

    fn size(&self) -> Rect {
        let rows =
            self.rows.iter().map(|(_, key, value)| (width(key) + width(value) + 1) as f64 * RECORD_CHARACTER + 4.0);
        let headings = [width(&self.stage) as f64 * 8.5, width(&self.note) as f64 * NOTE_CHARACTER];
        let lines = self.rows.len() + usize::from(!self.note.is_empty()) + usize::from(self.hidden_rows > 0);
        let height = NODE_HEADING + lines as f64 * LINE + self.fill.map_or(0.0, |_| GAUGE_HEIGHT);
        let width = rows.chain(headings).fold(44.0, f64::max) + 2.0 * PADDING;
        Rect { width, height: height + if lines > 0 { 8.0 } else { 0.0 }, ..Rect::default() }
    }
}

/// The records and the bytes on an edge, in few characters.
fn figures(labels: Labels, from: usize, to: usize) -> [String; 2] {
    let (records, bytes) = labels.flow.carried(from, to);
    let count = match records {
        ..10_000 => grouped(records),
        10_000..1_000_000 => format!("{:.0}k", records as f64 / 1e3),
        _ => format!("{:.1}M", records as f64 / 1e6),
    };
    [format!("{count} {}", labels.language.pick("rec", "条")), size(bytes)]
}

/// A page gives the picture a heading of its own, and so asks for no title.
pub fn svg(labels: Labels, with_title: bool) -> String {
    let flow = labels.flow;
    let cards: Vec<Card> = (0..flow.nodes.len()).map(|index| Card::new(labels, index)).collect();
    let mut places: Vec<Rect> = cards.iter().map(Card::size).collect();
    let edges = flow.nodes.iter().enumerate().flat_map(|(to, node)| node.inputs.iter().map(move |from| (*from, to)));
    let widest = edges
        .map(|(from, to)| figures(labels, from, to))
        .map(|[count, bytes]| (width(&count) * 7).max(width(&bytes) * 6))
        .max();
    let flat = widest.unwrap_or(0) as f64 + 14.0;
    let lanes = arrange(flow, &mut places, flat);
    let (title, top) = if with_title { (shortened(&labels.title(), 120), -TITLE_HEIGHT) } else { (String::new(), 0.0) };
    let right = lanes.iter().map(|lane| lane.right()).fold(width(&title) as f64 * 9.0, f64::max) + MARGIN;
    let height = lanes.iter().map(|lane| lane.y + lane.height).fold(0.0, f64::max) + MARGIN - top;

    let mut canvas = Canvas(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flow\" width=\"{right:.0}\" height=\"{height:.0}\" \
         viewBox=\"0 {top} {right:.0} {height:.0}\" font-size=\"13\" \
         font-family=\"Inter, system-ui, Helvetica, Arial, 'PingFang SC', 'Microsoft YaHei', sans-serif\">\n"
    ));
    canvas.rect(Rect { x: 0.0, y: top, width: right, height }, "class=\"paper\" fill=\"#ffffff\"");
    canvas.text(MARGIN, -2.0, &format!("{INK} font-size=\"15\" font-weight=\"600\""), &title);
    for (lane, place) in flow.lanes.iter().zip(&lanes) {
        let name = labels.lane_name(lane);
        let indent = PADDING + width(&name) as f64 * 8.0 + 10.0;
        let details = shortened(&labels.lane_details(lane), ((place.width - indent) / NOTE_CHARACTER) as usize);
        canvas.rect(*place, "class=\"lane\" rx=\"10\" fill=\"#f1f4f8\"");
        canvas.text(place.x + PADDING, place.y + 20.0, &format!("{INK} font-weight=\"700\""), &name);
        if let (TaskKind::Reduce, Tasks::One { attempt, .. }, 2..) = (lane.kind, &lane.tasks, flow.job.reduces) {
            canvas.partition_mark(place.x + 3.5, place.y + 20.0, attempt.attempt.task.index);
        }
        canvas.text(place.x + indent, place.y + 20.0, MUTED, &details);
    }
    for (index, card) in cards.iter().enumerate() {
        canvas.0 += &format!("<g class=\"step\" data-step=\"{index}\">\n");
        for &from in &flow.nodes[index].inputs {
            // An edge of the shuffle leaves its lane before it bends, so that it crosses no other node.
            let lane = flow.nodes[from].lane;
            let exit = if lane == flow.nodes[index].lane { places[from].right() } else { lanes[lane].right() };
            canvas.edge(labels, &places, (from, index), exit, flat);
        }
        canvas.node(card, places[index], colour(flow.nodes[index].step.stage), flow.spill_fraction);
        canvas.0 += "</g>\n";
    }
    canvas.0 + "</svg>\n"
}

struct Canvas(String);

impl Canvas {
    fn rect(&mut self, Rect { x, y, width, height }: Rect, attributes: &str) {
        self.0 +=
            &format!("<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" {attributes}/>\n");
    }

    fn text(&mut self, x: f64, y: f64, attributes: &str, text: &str) {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.0 += &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{text}</text>\n");
    }

    /// A record and the reduce that it is bound for carry the same mark.
    fn partition_mark(&mut self, x: f64, baseline: f64, partition: u32) {
        let colour = PARTITION_COLOURS[partition as usize % PARTITION_COLOURS.len()];
        self.rect(Rect { x, y: baseline - 11.0, width: 4.0, height: 13.0 }, &format!("fill=\"{colour}\""));
    }

    /// The figures stand at the end that the edge shares with no other.
    fn edge(&mut self, labels: Labels, places: &[Rect], (from, to): (usize, usize), exit: f64, flat: f64) {
        let (source, target, nodes) = (places[from], places[to], &labels.flow.nodes);
        let (x1, y1, x2, y2) = (source.right(), source.middle(), target.x, target.middle());
        let fans_in = nodes[to].inputs.len() > 1;
        let (bend_start, bend_end) = if fans_in { (x1 + flat - 8.0, x2 - 6.0) } else { (exit, x2 - flat + 4.0) };
        let bend = (bend_start + bend_end) / 2.0;
        self.0 += &format!(
            "<path class=\"edge\" fill=\"none\" stroke=\"#8b96a8\" stroke-width=\"1.5\" d=\"M{x1:.1} {y1:.1}H{bend_start:.1}\
             C{bend:.1} {y1:.1} {bend:.1} {y2:.1} {bend_end:.1} {y2:.1}H{x2:.1}m-6 -4l6 4l-6 4\"/>\n"
        );
        let (x, y, anchor) = if fans_in { (x1 + 5.0, y1, "start") } else { (x2 - 8.0, y2, "end") };
        let [count, bytes] = figures(labels, from, to);
        self.text(
            x,
            y - 6.0,
            &format!("{INK} font-size=\"11.5\" font-weight=\"600\" text-anchor=\"{anchor}\""),
            &count,
        );
        let small = format!("class=\"muted\" fill=\"#566173\" font-size=\"10\" text-anchor=\"{anchor}\"");
        self.text(x, y + 14.0, &small, &bytes);
    }

    fn node(&mut self, card: &Card, place: Rect, colour: &str, spill_fraction: f64) {
        self.rect(place, &format!("class=\"card\" rx=\"6\" fill=\"#ffffff\" stroke=\"{colour}\" stroke-width=\"1.5\""));
        self.rect(Rect { height: NODE_HEADING, ..place }, &format!("rx=\"6\" fill=\"{colour}\""));
        let (left, inner, mut y) = (place.x + PADDING, place.width - 2.0 * PADDING, place.y + NODE_HEADING);
        self.text(left, y - 7.5, "fill=\"#ffffff\" font-weight=\"600\"", &card.stage);
        if !card.note.is_empty() {
            y += LINE;
            self.text(left, y, MUTED, &card.note);
        }
        if let Some(fill) = card.fill {
            let gauge = Rect { x: left, y: y + 6.0, width: inner, height: 7.0 };
            self.rect(gauge, "class=\"gauge\" fill=\"#dde3ec\"");
            self.rect(Rect { width: (inner * fill.min(1.0)).max(1.0), ..gauge }, "class=\"level\" fill=\"#e8871a\"");
            self.rect(Rect { x: left + inner * spill_fraction, y: y + 4.0, width: 1.5, height: 11.0 }, INK);
            y += GAUGE_HEIGHT;
        }
        let font =
            "font-family=\"ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace\" xml:space=\"preserve\"";
        for (partition, key, value) in &card.rows {
            y += LINE;
            if let Some(partition) = partition {
                self.partition_mark(place.x + 3.5, y, *partition);
            }
            self.text(left + 1.0, y, &format!("{INK} {font} font-weight=\"700\""), key);
            self.text(left + inner, y, &format!("{INK} {font} text-anchor=\"end\""), value);
        }
        if card.hidden_rows > 0 {
            self.text(left, y + LINE, MUTED, &format!("… +{}", card.hidden_rows));
        }
    }
}
