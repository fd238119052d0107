//! Streaming jobs on a real cluster, with commands that every Unix has.

use minidfs_tests::{Cluster, Ran, wait_until};

/// Runs `minidfs streaming` with options as a shell would split them.
fn streaming(cluster: &Cluster, options: &str) -> Ran {
    let line = format!("exec \"$0\" streaming {options}");
    Ran::of(cluster.program("sh").args(["-c", &line]).arg(minidfs_tests::binary()))
}

/// The part files of a job that must succeed, end to end, and its log.
#[track_caller]
fn output_of(cluster: &Cluster, options: &str) -> (String, String) {
    let ran = streaming(cluster, &format!("-output /out {options}"));
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    let parts = String::from_utf8(cluster.cat("/out/*")).unwrap();
    cluster.ok(&["-rm", "-r", "-skipTrash", "/out"]);
    (parts, ran.stderr)
}

fn numbers(count: u32) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

#[test]
fn scripts_saved_on_windows_count_words_through_many_spills() {
    let cluster = Cluster::start();
    cluster.put("/in", "a\na b\na b c\n".repeat(100));
    let map = "\u{feff}#!/bin/sh\r\necho reporter:counter:Mine,Maps,1 >&2\r\ntr ' ' '\\n' | sed 's/$/\t1/'\r\n";
    cluster.write_local("map.sh", map);
    cluster
        .write_local("sum.awk", "{ sums[$1] += $2 }\r\nEND { for (word in sums) print word \"\\t\" sums[word] }\r\n");
    // A combiner may print its keys in any order.
    cluster.write_local("backwards.sh", "awk '{ s[$1] += $2 } END { for (w in s) print w \"\\t\" s[w] }' | sort -r");
    let job = "-input /in -file *.sh *.awk -mapper map.sh -combiner backwards.sh -reducer 'awk -f sum.awk'";
    let (parts, log) = output_of(&cluster, &format!("{job} -D minidfs.task.sort.bytes=1000 -numReduceTasks 2"));
    let mut lines: Vec<_> = parts.lines().collect();
    lines.sort();
    assert_eq!(lines, ["a\t300", "b\t200", "c\t100"]);
    assert!(log.contains("Maps=2") && log.contains("Map output records=600"), "{log}");
}

#[test]
fn no_way_of_using_the_pipes_stalls_a_task() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/in", numbers(300_000));
    let last_line = |mapper: &str| {
        let (parts, _) =
            output_of(&cluster, &format!("-input /in -D mapred.map.tasks=1 -reducer NONE -mapper \"{mapper}\""));
        (parts.lines().count(), parts.lines().last().unwrap_or_default().trim().to_owned())
    };
    assert_eq!(last_line("head -n 1"), (1, "1".into()));
    assert_eq!(last_line("sh -c 'seq 300000; seq 300000 >&2; wc -l'"), (300_001, "300000".into()));
    assert_eq!(last_line("sh -c 'printf done; exec >&-; cat >/dev/null'"), (1, "done".into()));
    assert_eq!(last_line("sh -c 'wc -l; sleep 600 >/dev/null &'"), (1, "300000".into()));
}

#[test]
fn a_failing_script_is_reported_in_its_own_words_and_leaves_nothing() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/job/numbers.txt", numbers(1000));
    cluster.write_local("bad.sh", "echo no such column >&2\nsleep 600 &\nexit 37\n");
    let failures = [
        ("-files bad.sh -mapper bad.sh", &["no such column", "exit code 37", "/job/numbers.txt:"][..]),
        ("-mapper cat -combiner false", &["the combiner `false` failed"]),
        ("-mapper cat -reducer \"sh -c 'kill -9 \\$\\$'\"", &["the reducer", "SIGKILL"]),
        ("-mapper bad.sh", &["add -files bad.sh"]),
        ("-mapper 'cat | sort'", &["no shell runs a command"]),
        ("-mapper cat -reducer aggregate", &["names no function"]),
        ("-mapper cat -partitioner com.example.Mine", &["com.example.Mine"]),
    ];
    for (options, words) in failures {
        let ran =
            streaming(&cluster, &format!("-D mapreduce.map.maxattempts=1 -input /job -output /job/out {options}"));
        assert!(ran.code == Some(1) && words.iter().all(|word| ran.stderr.contains(word)), "{options}: {ran:?}");
        assert_eq!(cluster.ok(&["-ls", "-C", "/job"]), "/job/numbers.txt\n");
    }
    assert_eq!(streaming(&cluster, "-input /nothing -output /out").code, Some(5));
}

#[test]
fn javas_classes_and_the_other_framings_work() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/in", "b\t<p>10</p>\nc\t<p>9</p>\na\t<p>9</p>\n");
    let by_number =
        "-D mapred.output.key.comparator.class=KeyFieldBasedComparator -D mapred.text.key.comparator.options=-k2.4n";
    let jobs = [
        ("", "0\tb\t<p>10</p>\n12\tc\t<p>9</p>\n23\ta\t<p>9</p>\n"),
        ("-inputformat KeyValueTextInputFormat -mapper InverseMapper", "<p>10</p>\tb\n<p>9</p>\tc\n<p>9</p>\ta\n"),
        ("-mapper FieldSelectionMapReduce -D map.output.key.value.fields.spec=0:0", "a\ta\nb\tb\nc\tc\n"),
        ("-inputreader 'StreamXmlRecord,begin=<p>,end=</p>' -mapper cat -reducer uniq", "<p>10</p>\t\n<p>9</p>\t\n"),
        ("-io typedbytes -mapper cat -reducer cat", "0\tb\t<p>10</p>\n12\tc\t<p>9</p>\n23\ta\t<p>9</p>\n"),
        ("-D stream.map.output=keyonlytext -mapper 'cut -c 1'", "a\nb\nc\n"),
        ("-mapper 'printenv A' -cmdenv 'A=b  c' -reducer uniq", "b  c\t\n"),
        ("-mapper true -reducer 'wc -l'", ""),
        (
            &format!("{by_number} -D stream.num.map.output.key.fields=2 -mapper cat -reducer 'cut -f 1'"),
            "a\t\nc\t\nb\t\n",
        ),
    ];
    for (options, expected) in jobs {
        assert_eq!(output_of(&cluster, &format!("-input /in {options}")).0, expected, "{options}");
    }
}

#[test]
fn a_job_in_the_background_with_lazy_output_leaves_no_empty_part() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/in", "a\n");
    let mapper = format!("sh -c 'until [ -e {} ]; do sleep 0.01; done; cat'", cluster.local("go").display());
    let ran = streaming(
        &cluster,
        &format!("-input /in -output /out -mapper \"{mapper}\" -numReduceTasks 3 -lazyOutput -background"),
    );
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    cluster.write_local("go", "");
    wait_until("the job ends", || cluster.run(&["-test", "-e", "/out"]).code == Some(0));
    assert_eq!(cluster.ok(&["-ls", "-C", "/out"]), "/out/_SUCCESS\n/out/part-00002\n");
}
