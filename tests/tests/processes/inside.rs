//! `splits`, `job trace`, `job check-combiner` and the lessons tell the truth about real jobs.

use minidfs_tests::Cluster;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::Value;

#[test]
fn splits_says_what_the_maps_of_a_real_job_read() {
    let cluster = Cluster::start();
    for seed in 0..12 {
        let mut random = StdRng::seed_from_u64(seed);
        let (line_end, delimiter) = [("\n", ""), ("\r\n", ""), ("\r", ""), ("##", "##")][seed as usize % 4];
        let mut text = String::new();
        for _ in 0..random.random_range(1..12) {
            let longest = if random.random_bool(0.15) { 60 } else { 6 };
            text.extend((0..random.random_range(0..longest)).map(|_| ['a', 'b', '中'][random.random_range(0..3)]));
            text += line_end;
        }
        if random.random_bool(0.5) {
            text += "last";
        }
        let (input, output) = (format!("/in{seed}"), format!("/out{seed}"));
        let mut size = || random.random_range(text.len() / 8 + 1..=text.len() / 2 + 1);
        cluster.put_with(&[&format!("-Ddfs.blocksize={}", size())], &input, &text);
        let is_streaming = seed % 3 == 0;
        let settings = [
            format!("-Dmapred.{}.split.size={}", ["min", "min", "max"][seed as usize % 3], size()),
            format!("-Dmapred.map.tasks={}", random.random_range(1..8)),
            format!("-Dmapred.mapper.new-api={}", !is_streaming),
            format!("-Dtextinputformat.record.delimiter={delimiter}"),
            "-Dmapred.reduce.tasks=0".to_owned(),
        ];
        let settings = settings.each_ref().map(String::as_str);

        // With no reduce, part N holds what map N was given: each line, or each line that is not empty.
        let streaming = ["streaming", "-input", &input, "-output", &output, "-mapper", "cat"];
        let (job, part): (&[&str], _) = if is_streaming {
            (&streaming, "part")
        } else {
            (&["jar", "examples", "wordcount", &input, &output], "part-m")
        };
        cluster.ok(&[&settings, job].concat());
        let layout = cluster.ok(&[&settings[..], &["splits", &input, "--json"]].concat());
        let layout: Value = serde_json::from_str(&layout).unwrap();
        let report: Value = serde_json::from_str(&cluster.ok(&["job", "status", "last", "--json"])).unwrap();
        cluster.ok(&["-get", &output, "."]);

        let splits = layout["splits"].as_array().unwrap();
        assert_eq!(splits.len(), report["splits"].as_array().unwrap().len(), "seed {seed}");
        for split in splits {
            let number = |name: &str| split[name].as_u64().unwrap() as usize;
            let (map, start, end) =
                (number("map"), number("records_offset"), number("records_offset") + number("records_length"));
            assert_eq!(report["splits"][map]["label"], format!("{input}:{}+{}", number("offset"), number("length")));
            let part = std::fs::read_to_string(cluster.local(format!("out{seed}/{part}-{map:05}"))).unwrap();
            let read: Vec<_> = part.lines().filter_map(|line| line.split('\t').next()).collect();
            let owned = text[start..end].split_terminator(line_end).filter(|line| is_streaming || !line.is_empty());
            assert_eq!(read, owned.collect::<Vec<_>>(), "seed {seed}: {split}");

            let reads = split["straddler"]["reads"].as_array().into_iter().flatten();
            let past: u64 = reads.map(|read| read["bytes"].as_u64().unwrap()).sum();
            let expected = if start == end { 0 } else { end - number("offset") - number("length") };
            assert_eq!(past as usize, expected, "seed {seed}: {split}");
        }
    }
}

#[test]
fn splits_draws_the_records_that_straddle() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put_with(&["-Ddfs.blocksize=8"], "/in/a", "alpha\nb中\x1bo\ncharlie");
    cluster.put("/in/empty", "");
    cluster.put("/in/z.gz", "never opened");
    let drawing = cluster.ok(&["splits", "/in"]);
    for expected in [
        "b\\xe4|\\xb8\\xad␛o↵  belongs to map 1, which reads 5 B past its split",
        "5 B of block 1, on worker1 (a local read)",
        "/in/empty: 0 B in 0 blocks",
        "(compressed)",
    ] {
        assert!(drawing.contains(expected), "{expected} is not in\n{drawing}");
    }
    cluster.put("/long", "x".repeat(100));
    assert!(cluster.ok(&["splits", "/long", "-Dmapred.max.split.size=2"]).contains("the first 16 splits"));
    assert!(cluster.fails(&["splits", "/nothing"]).contains("does not exist"));
}

/// The records on each of a DOT file's edges, with the first word of the label at either end.
fn edges(dot: &str) -> Vec<(&str, &str, u64)> {
    let stage =
        |node: &str| dot.split_once(&format!("    {node} [label=\"")).unwrap().1.split([' ', '\\']).next().unwrap();
    let words =
        dot.lines().filter(|line| line.contains(" -> ")).map(|line| line.split_whitespace().collect::<Vec<_>>());
    words.map(|words| (stage(words[0]), stage(words[2]), words[3][8..].replace(',', "").parse().unwrap())).collect()
}

#[test]
fn a_trace_accounts_for_every_record_however_much_is_added_together() {
    let cluster = Cluster::start();
    cluster.put_with(&["-Ddfs.blocksize=300"], "/in", "a b c d e\n".repeat(180));
    let settings =
        ["-Dminidfs.combiner=false", "-Dminidfs.task.sort.bytes=600", "-Dio.sort.factor=3", "-Dmapred.reduce.tasks=3"];
    cluster.ok(&[&["jar", "examples", "wordcount"], &settings[..], &["/in", "/out"]].concat());
    for show in ["1", "2", "100"] {
        let dot = cluster.ok(&["job", "trace", "last", "--format=dot", "--lang=en", "--show", show]);
        let into = |stage| edges(&dot).iter().filter(|edge| edge.1 == stage).map(|edge| edge.2).sum::<u64>();
        assert_eq!(["map", "spill", "fetch", "reduce", "output"].map(into), [180, 900, 900, 900, 5], "{dot}");
    }
}

#[test]
fn a_trace_shows_the_records_of_each_kind_of_job() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    let trace = |format| cluster.ok(&["job", "trace", "last", "--lang=en", "--format", format]);
    cluster.put("/in", "a\na b\na b c\n");
    cluster.ok(&["jar", "examples", "wordcount", "/in", "/counted"]);
    let stages = [("split", "map", 3), ("map", "combine", 6), ("combine", "spill", 3), ("spill", "fetch", 3)];
    assert_eq!(edges(&trace("dot"))[..4], stages);
    assert!(trace("text").contains("(a, 1) (a, 1) (b, 1) (a, 1) (b, 1) (c, 1)"));

    cluster.put("/odd", "</script>\"\\&lt;\x01中文\n");
    cluster.ok(&[
        "streaming",
        "-Dmapred.map.tasks=1",
        "-input",
        "/odd",
        "-output",
        "/copied",
        "-mapper",
        "cat",
        "-reducer",
        "NONE",
    ]);
    assert_eq!(edges(&trace("dot")), [("split", "map", 1), ("map", "output", 1)]);
    assert!(trace("dot").contains(r#"</script>\"\\&amp;lt;␁中文"#));
    assert!(trace("svg").contains(r#"&lt;/script&gt;"\&amp;lt;␁中文"#));
    assert_eq!(trace("html").matches("</script>").count(), 2);

    cluster.fails(&[
        "streaming",
        "-Dmapred.map.max.attempts=1",
        "-input",
        "/odd",
        "-output",
        "/failed",
        "-mapper",
        "false",
    ]);
    assert!(trace("text").contains("· failed"));
}

#[test]
fn check_combiner_allows_for_rounding_and_order_but_not_for_counters() {
    let cluster = Cluster::start_with(&["--workers", "2"]);
    // Map 0 has the longer file. (0.3 + 0.1) + 0.2 + 0.3 is not (0.3 + 0.1) + (0.2 + 0.3).
    cluster.put("/in/1", "k\t0.30\nk\t0.10\n");
    cluster.put("/in/2", "k\t0.2\nk\t0.3\n");
    let check = |program: &str| {
        cluster.write_local("job.awk", program);
        let job = ["-files", "job.awk", "-input", "/in", "-output", "/new/folder/out", "-mapper", "cat"];
        let code = ["-combiner", "awk -f job.awk", "-reducer", "awk -f job.awk"];
        let ran =
            cluster.run(&[&["job", "check-combiner", "streaming", "-Dmapred.map.tasks=1"], &job[..], &code].concat());
        assert_eq!(cluster.ok(&["-ls", "-C", "/"]), "/in\n", "{ran:?}");
        (ran.code, ran.stdout + &ran.stderr)
    };
    for (program, code, said) in [
        (r#"{ s += $2 } END { if (NR) printf "k\t%.17g\n", s }"#, 0, "apart from rounding"),
        (
            r#"{ rest = rest last; last = "," $2 } END { if (NR) print "k\t" substr(last rest, 2) }"#,
            0,
            "apart from the order of values",
        ),
        (r#"{ print; print "reporter:counter:mine,seen,1" > "/dev/stderr" }"#, 1, "counter mine / seen differs"),
        ("{ exit 3 }", 1, "the job failed without its combiner"),
    ] {
        let (exit, output) = check(program);
        assert!(exit == Some(code) && output.contains(said), "{program}: {exit:?}\n{output}");
    }
}

#[test]
fn check_combiner_follows_a_chain_and_keeps_what_was_there() {
    let cluster = Cluster::start_with(&["--workers", "2"]);
    cluster.put("/in", "a b a\n");
    let said = cluster.ok(&["job", "check-combiner", "jar", "examples", "grep", "/in", "/out", "[ab]"]);
    assert!(said.contains("the same results for 2 keys"), "{said}");
    cluster.fails(&["-test", "-e", "/out"]);

    cluster.put("/out/mine", "precious");
    assert!(
        cluster.fails(&["job", "check-combiner", "jar", "examples", "wordcount", "/in", "/out"]).contains("exists")
    );
    assert_eq!(cluster.cat("/out/mine"), b"precious");

    // The job moves old data to a path that its command line names and that was free.
    let (home, minidfs) = (cluster.home(), minidfs_tests::binary());
    let mover = format!("MINIDFS_HOME='{}' '{}' -mv /out /archive; cat", home.display(), minidfs.display());
    cluster.write_local("move.sh", mover);
    let job = ["-files", "move.sh", "-input", "/in", "-output", "/new", "-mapper", "sh move.sh"];
    cluster.ok(&[
        &["job", "check-combiner", "streaming", "-Dmapred.map.tasks=1"],
        &job[..],
        &["-mapdebug", "/archive"],
    ]
    .concat());
    assert_eq!(cluster.cat("/archive/mine"), b"precious");
}

/// Each lesson runs, and its commands print what its prose says that they do.
macro_rules! lessons {
    ($($name:ident in $language:literal: $expected:expr,)*) => {
        mod lesson {$(
            #[test]
            fn $name() {
                let said = minidfs_tests::Cluster::not_started().ok(&["lesson", stringify!($name), "--lang", $language]);
                for expected in $expected {
                    assert!(said.contains(expected), "{expected} is not in\n{said}");
                }
            }
        )*}
    };
}

lessons! {
    blocks in "en": ["len=12", "44  132", "44  88", ":fox jumps over t"],
    splits in "zh": ["数据块与分片", "br|avo↵", "(0, alpha) (6, bravo)", "(12, charlie)"],
    shuffle in "en": ["% full", "2 runs", "from map 1", "red\t3"],
    combiner in "zh": ["Reduce input records=6", "Reduce input records=3", "different results for 1 of 1", "is sound"],
    partitioners in "en": ["==> ranges/part-r-00001 <==\npeach\t1\n"],
    locality in "en": ["Data-local map tasks=12", "node-local"],
    failure in "en": ["100 ab cd", "worker2", "cd\t100", "Started worker1"],
}
