//! Replays the transcripts in `tests/cases`, whose format `tests/cases/run --help` describes.

use std::{fs, path::Path};

use crate::{Cluster, Ran};

const MARK: &str = "@@exit ";

/// Runs a case such as `core/shell` on a new cluster, and fails at the first command whose output differs.
pub fn check(case: &str) {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases");
    let file = cases.join(format!("{case}.t"));
    let steps = parse(&fs::read_to_string(&file).unwrap());
    let script: String = steps.iter().map(|step| format!("{}echo \"{MARK}$?\"\n", step.command)).collect();

    let cluster = Cluster::start();
    cluster.write_local(".script", format!(". '{}/prelude.sh'\n{script}", cases.display()));
    let mut bash = cluster.program("bash");
    bash.arg(".script").env("D", format!("/cases/{}", case.replace('/', "-"))).env("HERE", file.parent().unwrap());
    let ran = Ran::of(bash.env("HTTP", cluster.http()).env("LC_ALL", "C.UTF-8"));

    let mut rest = ran.stdout.as_str();
    for step in &steps {
        let (printed, after) = rest.split_once(MARK).unwrap_or((rest, "did not finish\n"));
        let (code, after) = after.split_once('\n').unwrap();
        let mut actual: String = printed.split_terminator('\n').map(|line| format!("{line}\n")).collect();
        if code != "0" {
            actual += &format!("[{code}]\n");
        }
        let Step { command, expected } = step;
        assert!(actual == *expected, "$ {command}expected:\n{expected}actual:\n{actual}stderr:\n{}", ran.stderr);
        rest = after;
    }
}

struct Step {
    command: String,
    expected: String,
}

fn parse(transcript: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for line in transcript.lines().filter_map(|line| line.strip_prefix("  ")) {
        if let Some(command) = line.strip_prefix("$ ") {
            steps.push(Step { command: format!("{command}\n"), expected: String::new() });
            continue;
        }
        let step = steps.last_mut().expect("output follows a command");
        match line.strip_prefix("> ").or((line == ">").then_some("")) {
            Some(more) => step.command += &format!("{more}\n"),
            None => step.expected += &format!("{line}\n"),
        }
    }
    assert!(!steps.is_empty());
    steps
}
