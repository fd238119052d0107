//! Where each part of a dataflow's picture goes: maps on the left, reduces on the right, and the shuffle between them.
//!
//! A node's column is its distance from its lane's start, and nodes that share a column are stacked.

use std::collections::HashSet;

use minidfs_protocol::messages::jobs::TaskKind;

use super::flow::Flow;

pub const MARGIN: f64 = 12.0;
const LANE_HEADING: f64 = 30.0;
pub const PADDING: f64 = 10.0;
/// Room for edges to bend, where they fan out or in.
const BEND: f64 = 24.0;
const SHUFFLE_BEND: f64 = 70.0;

#[derive(Clone, Copy, Default)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub fn right(self) -> f64 {
        self.x + self.width
    }

    pub fn middle(self) -> f64 {
        self.y + self.height / 2.0
    }
}

/// Gives each node its place, and returns those of the lanes. `flat` is the length of edge that figures need.
pub fn arrange(flow: &Flow, nodes: &mut [Rect], flat: f64) -> Vec<Rect> {
    let mut columns = vec![0; nodes.len()];
    for (index, node) in flow.nodes.iter().enumerate() {
        let in_lane = node.inputs.iter().filter(|input| flow.nodes[**input].lane == node.lane);
        columns[index] = in_lane.map(|input| columns[*input] + 1).max().unwrap_or(0);
    }
    let mut members = vec![Vec::new(); flow.lanes.len()];
    flow.nodes.iter().enumerate().for_each(|(index, node)| members[node.lane].push(index));

    let (mut lanes, mut left, mut sides) = (vec![Rect::default(); flow.lanes.len()], MARGIN, Vec::new());
    for kind in [TaskKind::Map, TaskKind::Reduce] {
        let side: Vec<usize> = (0..lanes.len()).filter(|lane| flow.lanes[*lane].kind == kind).collect();
        let (mut widths, mut is_stacked, mut seen) = (Vec::<f64>::new(), HashSet::new(), HashSet::new());
        for &index in side.iter().flat_map(|lane| &members[*lane]) {
            widths.resize(widths.len().max(columns[index] + 1), 0.0);
            widths[columns[index]] = widths[columns[index]].max(nodes[index].width);
            if !seen.insert((flow.nodes[index].lane, columns[index])) {
                is_stacked.insert(columns[index]);
            }
        }
        let bends = |column| is_stacked.contains(&column) != is_stacked.contains(&(column + 1));
        let step = |column: usize| widths[column] + flat + if bends(column) { BEND } else { 0.0 };
        let start_of = |column: usize| (0..column).map(step).sum::<f64>();
        let width = (start_of(widths.len()) - flat + 2.0 * PADDING).max(300.0);
        let mut top = 0.0;
        for &lane in &side {
            let mut stacks = vec![Vec::new(); widths.len()];
            members[lane].iter().for_each(|&index| stacks[columns[index]].push(index));
            let heights: Vec<f64> =
                stacks.iter().map(|stack| stack.iter().map(|index| nodes[*index].height + PADDING).sum()).collect();
            let tallest = heights.iter().copied().fold(0.0, f64::max);
            for (column, stack) in stacks.iter().enumerate() {
                let mut y = top + LANE_HEADING + (tallest - heights[column]) / 2.0;
                for &index in stack {
                    nodes[index] =
                        Rect { x: left + PADDING + start_of(column), y, width: widths[column], ..nodes[index] };
                    y += nodes[index].height + PADDING;
                }
            }
            lanes[lane] = Rect { x: left, y: top, width, height: LANE_HEADING + tallest };
            top += lanes[lane].height + PADDING;
        }
        left += width + flat + SHUFFLE_BEND;
        sides.push((side, top));
    }

    let tallest = sides.iter().map(|(_, height)| *height).fold(0.0, f64::max);
    for (side, height) in sides {
        let shift = MARGIN + (tallest - height) / 2.0;
        for lane in side {
            lanes[lane].y += shift;
            members[lane].iter().for_each(|&index| nodes[index].y += shift);
        }
    }
    lanes
}
