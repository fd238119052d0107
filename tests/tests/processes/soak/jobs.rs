//! The soak's jobs, run one after another from the command line. Each counts the words of one file.

use std::{collections::BTreeMap, thread, time::Duration};

use minidfs_tests::{Cluster, noise};
use rand::RngExt;
use serde_json::Value;

use super::Soak;

const LONGEST_REST: Duration = Duration::from_secs(3);
/// Its tasks dawdle, so that faults find it half done.
const SLOW_JOB: [&str; 4] =
    ["-mapper", "sh -c 'sleep 0.3; cat'", "-reducer", r#"sh -c 'sleep 0.5; uniq -c | awk "{ print \$2 \"\t\" \$1 }"'"#];

pub struct Jobs {
    input_bytes: u64,
    expected: Vec<String>,
    pub done: u64,
}

impl Jobs {
    pub fn prepare(cluster: &Cluster, seed: u64) -> Self {
        let words = Vec::from_iter(noise(seed, 4000).into_iter().map(|number| format!("word-{number:019}")));
        let mut counts = BTreeMap::<&str, u32>::new();
        words.iter().for_each(|word| *counts.entry(word).or_default() += 1);
        let input = words.join("\n");
        cluster.put("/jobs/in", &input);
        let expected = counts.into_iter().map(|(word, count)| format!("{word}\t{count}")).collect();
        Self { input_bytes: input.len() as u64, expected, done: 0 }
    }

    pub fn input_bytes(&self) -> u64 {
        self.input_bytes
    }

    pub fn work(&mut self, soak: &Soak) {
        let (cluster, mut random) = (&soak.cluster, soak.random(100));
        while soak.goes_on() {
            let name = format!("number {}", self.done);
            let options = ["-D", &format!("mapreduce.job.name={name}"), "-D", "mapreduce.job.reduces=2"];
            let job = match random.random_bool(0.3) {
                true => [&["jar", "examples", "wordcount"][..], &options, &["/jobs/in", "/jobs/out"]].concat(),
                false => {
                    [&["streaming"][..], &options, &["-input", "/jobs/in", "-output", "/jobs/out"], &SLOW_JOB].concat()
                }
            };
            once_the_master_runs(cluster, &job);
            let output = once_the_master_runs(cluster, &["-cat", "/jobs/out/*"]);
            let mut lines = Vec::from_iter(output.lines());
            lines.sort_unstable();
            assert!(lines == self.expected, "job {name} gave:\n{output}");
            let listed = once_the_master_runs(cluster, &["job", "list", "--json"]);
            let listed: Vec<Value> = serde_json::from_str(&listed).unwrap();
            assert_eq!(listed.iter().filter(|job| job["name"] == name).count(), 1, "job {name}: {listed:?}");
            once_the_master_runs(cluster, &["-rm", "-r", "/jobs/out"]);
            self.done += 1;
            soak.rest(&mut random, LONGEST_REST);
        }
    }

    pub fn check_nothing_is_left(&self, cluster: &Cluster) {
        assert_eq!(cluster.ok(&["-ls", "-C", "/jobs"]), "/jobs/in\n");
        assert_eq!(cluster.ok(&["job", "list", "--running", "--json"]).trim(), "[]");
    }
}

/// A command that starts while the master is down says so at once. One that has started must succeed.
fn once_the_master_runs(cluster: &Cluster, args: &[&str]) -> String {
    for _ in 0..600 {
        let ran = cluster.run(args);
        if !ran.stderr.contains("no cluster is running") {
            assert_eq!(ran.code, Some(0), "minidfs {}\n{}", args.join(" "), ran.stderr);
            return ran.stdout;
        }
        thread::sleep(Duration::from_millis(200));
    }
    panic!("the master stayed away");
}
