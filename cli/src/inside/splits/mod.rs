//! `minidfs splits`: a file's blocks against its splits.

mod draw;
pub mod layout;

use std::{ffi::OsString, process::ExitCode};

use clap::Parser;
use minidfs_formats::{Files, input::list_input};
use minidfs_protocol::{Result, Settings, bail};

use crate::{options, output::say};

/// A drawing has room for about so many.
const SPLITS_DRAWN: usize = 16;

/// Draw a file's blocks, the splits that a job would cut it into, and the records that straddle them.
#[derive(Parser)]
#[command(name = "minidfs splits", bin_name = "minidfs splits")]
struct Args {
    /// A job's setting, such as mapreduce.input.fileinputformat.split.maxsize=1m
    #[arg(short = 'D', value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// Files, folders or globs, as a job takes them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<String>,
    /// Print one line of JSON for each file, with all its splits
    #[arg(long)]
    json: bool,
    /// Draw all the splits, not just the first 16
    #[arg(long)]
    all: bool,
}

pub fn main(args: Vec<OsString>, mut settings: Settings) -> Result<ExitCode> {
    let args = options::take_generic(args, &mut settings)?;
    let args = Args::parse_from([OsString::from("splits")].into_iter().chain(args));
    args.settings.iter().try_for_each(|assignment| settings.assign(assignment))?;
    options::notice_unused(&settings);
    let files = Files::discover(settings)?;
    let settings = files.session().settings();
    let listed = list_input(&files, settings, &args.paths)?;
    if listed.is_empty() {
        bail!(NotFound, "a job would find no file in {}", args.paths.join(" "));
    }

    let limit = if args.json || args.all { usize::MAX } else { SPLITS_DRAWN };
    let layouts = layout::lay_out(&files, settings, &listed, 0..limit)?;
    for layout in &layouts {
        if args.json { say!("{}", serde_json::to_string(layout)?) } else { draw::draw(layout, limit.saturating_add(1)) }
    }
    if layouts.len() < listed.len() || layouts.iter().any(|layout| layout.splits.len() < layout.split_count) {
        say!("These are the first {SPLITS_DRAWN} splits. --all draws the rest.");
    }
    Ok(ExitCode::SUCCESS)
}
