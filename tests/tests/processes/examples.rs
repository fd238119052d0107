//! The drivers of the built-in examples, on a real cluster. Their mappers and reducers have unit tests of their own.

use minidfs_tests::Cluster;

/// What the example prints, and its part files in `/work/out`. Nothing else may be left in `/work`.
#[track_caller]
fn example(cluster: &Cluster, args: &str) -> (String, String) {
    let printed = cluster.ok(&["jar", "examples"].into_iter().chain(args.split(' ')).collect::<Vec<_>>());
    assert_eq!(cluster.ok(&["-ls", "-C", "/work"]), "/work/out\n");
    let parts = String::from_utf8(cluster.cat("/work/out/part*")).unwrap();
    cluster.ok(&["-rm", "-r", "-skipTrash", "/work"]);
    (printed, parts)
}

#[test]
fn hadoops_examples_take_its_arguments() {
    let cluster = Cluster::start();
    cluster.put("/in", "b\tx=1\nccc\tx=2\na\tx=2\n");
    assert_eq!(example(&cluster, "grep /in /work/out x=(.) 1").1, "2\t2\n1\t1\n");
    assert_eq!(example(&cluster, "wordmean /in /work/out").0, "The mean is: 2.3333333333333335\n");
    let formats = "-inFormat org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat -outKey org.apache.hadoop.io.Text -outValue org.apache.hadoop.io.Text";
    cluster.ok(&["jar", "examples", "sort"]
        .into_iter()
        .chain(formats.split(' '))
        .chain(["/in", "/typed"])
        .collect::<Vec<_>>());
    let sorted = example(&cluster, "sort -r 2 -totalOrder 0.1 100 10 -outFormat TextOutputFormat /typed /work/out").1;
    assert_eq!(sorted, "a\tx=2\nb\tx=1\nccc\tx=2\n");
    assert!(cluster.ok(&["jar", "examples", "pi", "4", "1000"]).ends_with("Pi is 3.14000000000000000000\n"));
    assert_eq!(cluster.run(&["jar", "examples", "pi", "0", "1"]).code, Some(2));

    cluster.put("/mean1/part-r-00000", "count\t1\nlength\t9\n");
    assert_eq!(cluster.ok(&["jar", "examples", "wordmean", "/in", "/mean[1]"]), "The mean is: 2.3333333333333335\n");
    let unwatched = cluster.run(&["jar", "examples", "grep", "-Dminidfs.job.background=true", "/in", "/never", "x"]);
    assert!(unwatched.stderr.contains("cannot run with minidfs.job.background"), "{}", unwatched.stderr);
}

#[test]
fn both_joins_read_tables_as_users_save_them() {
    let cluster = Cluster::start();
    cluster.put("/left/a.csv", "\u{feff}1,ann\r\n2,bob");
    cluster.put("/left/b.csv", "\u{feff}3,cy\r\n");
    cluster.put("/right.csv", "1,tea\n3,jam\n4,egg\n");
    for join in ["mapjoin", "reducejoin"] {
        let joined = example(&cluster, &format!("{join} -D join.separator=, /left /right.csv /work/out")).1;
        assert_eq!(joined, "1,ann,tea\n3,cy,jam\n");
    }
}

#[test]
fn pagerank_settles_on_the_exact_ranks() {
    let cluster = Cluster::start();
    cluster.put("/links", "a b c\nb c\n");
    let (printed, ranks) = example(&cluster, "pagerank /links /work/out");
    let rounded = |line: &str| format!("{} {:.3}", &line[..1], line[2..].parse::<f64>().unwrap());
    // The equations give ranks that are as 1 to 1.425 to 2.63625.
    assert_eq!(ranks.lines().map(rounded).collect::<Vec<_>>(), ["c 0.521", "b 0.282", "a 0.198"]);
    assert!(printed.lines().count() < 20, "{printed}");
}
