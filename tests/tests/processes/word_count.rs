//! The main job on a real cluster, against a plain count.

use std::collections::BTreeMap;

use minidfs_tests::Cluster;
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};

fn plain_count(text: &str) -> Vec<String> {
    let mut counts = BTreeMap::<&str, u64>::new();
    text.split_ascii_whitespace().for_each(|word| *counts.entry(word).or_default() += 1);
    counts.iter().map(|(word, count)| format!("{word}\t{count}")).collect()
}

/// The job's log, and the lines of all its part files in order.
fn count(cluster: &Cluster, settings: &[String]) -> (String, Vec<String>) {
    cluster.ok(&["-rm", "-r", "-f", "/out"]);
    let options = settings.iter().flat_map(|setting| ["-D", setting]);
    let args: Vec<&str> = ["jar", "examples", "wordcount"].into_iter().chain(options).chain(["/in", "/out"]).collect();
    let ran = cluster.run(&args);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    let output = String::from_utf8(cluster.cat("/out/part-r-*")).unwrap();
    let mut lines: Vec<String> = output.lines().map(str::to_owned).collect();
    lines.sort();
    (ran.stderr, lines)
}

fn counter(log: &str, name: &str) -> u64 {
    log.lines().find_map(|line| line.trim_start().strip_prefix(name)?.strip_prefix('=')?.parse().ok()).expect(name)
}

#[test]
fn any_text_and_any_sizes_give_the_plain_count() {
    let cluster = Cluster::start();
    let text = vec("([ab中]{1,3}|x{14,18})(| |\t|\n|\r\n|\r|\n\n)", 0..60).prop_map(|words| words.concat());
    let sizes = (16..400u32, 30..500u32, 1..600u32, 1..2000u32, 1..5u32, any::<[bool; 2]>());
    let config = Config { cases: 25, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&(text, sizes), |(text, sizes)| {
        let (block, split, buffer, reduce_memory, reduces, [combiner, compress]) = sizes;
        cluster.ok(&["-rm", "-f", "/in"]);
        cluster.put_with(&["-D", &format!("dfs.blocksize={block}")], "/in", &text);
        let settings = [
            format!("mapreduce.input.fileinputformat.split.minsize={split}"),
            format!("mapreduce.input.fileinputformat.split.maxsize={split}"),
            format!("minidfs.task.sort.bytes={buffer}"),
            format!("mapreduce.reduce.memory.totalbytes={reduce_memory}"),
            format!("mapreduce.job.reduces={reduces}"),
            format!("minidfs.combiner={combiner}"),
            format!("mapreduce.map.output.compress={compress}"),
            "mapreduce.task.io.sort.factor=3".to_owned(),
        ];
        prop_assert_eq!(count(&cluster, &settings).1, plain_count(&text));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_reduce_spills_only_what_does_not_fit() {
    let cluster = Cluster::start();
    let text: String = (0..4000).map(|number| format!("w{}\n", number % 50)).collect();
    cluster.put_with(&["-D", "dfs.blocksize=1024"], "/in", &text);

    let (log, lines) = count(&cluster, &[]);
    assert_eq!(lines, plain_count(&text));
    let from_maps = counter(&log, "Combine output records");
    assert_eq!(counter(&log, "Spilled Records"), from_maps);
    assert_eq!(counter(&log, "Reduce input records"), from_maps);

    let (log, lines) = count(&cluster, &["mapreduce.reduce.memory.totalbytes=8k".to_owned()]);
    assert_eq!(lines, plain_count(&text));
    assert!(counter(&log, "Spilled Records") > from_maps);
    assert!(counter(&log, "Combine input records") > 4000, "the reduce combined what it spilled");
}

#[test]
fn auto_takes_just_under_the_reduce_slots() {
    let cluster = Cluster::start_with(&["-D", "mapreduce.tasktracker.reduce.tasks.maximum=2"]);
    cluster.put("/in", "a b");
    let (log, _) = count(&cluster, &["mapreduce.job.reduces=auto".to_owned()]);
    assert_eq!(counter(&log, "Launched reduce tasks"), 7);
}
