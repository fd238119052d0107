//! Past a limit there is a quick, clear refusal, and the cluster works on.
//!
//! Every process here, the servers and their tasks too, runs under a cap on its memory and on its CPU time.

use std::{
    fs::File,
    io::{Read, Write},
    net::TcpStream,
    time::Duration,
};

use minidfs_protocol::limits::{self, Limit};
use minidfs_tests::{Cluster, Ran, binary, wait_until};

/// 1 GiB of data, and 30 seconds.
const CAPS: &str = "ulimit -d 1048576; ulimit -t 30";

struct Capped {
    cluster: Cluster,
    caps: String,
}

impl Capped {
    /// `caps` are `ulimit` commands on top of the usual ones.
    fn start(workers: &str, caps: &str) -> Self {
        let capped = Self { cluster: Cluster::not_started(), caps: format!("{caps}\n") };
        capped.ok(&["start", "--http-port", "0", "--rpc-port", "0", "--workers", workers]);
        capped.cluster.put("/in", "a\n");
        capped
    }

    fn run(&self, args: &[&str]) -> Ran {
        let mut bash = self.cluster.program("bash");
        Ran::of(bash.args(["-c", &format!("{CAPS}; {} exec \"$0\" \"$@\"", self.caps)]).arg(binary()).args(args))
    }

    #[track_caller]
    fn ok(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        ran.stdout
    }

    /// The command must fail briefly, with these words.
    #[track_caller]
    fn refuses(&self, args: &[&str], words: &str) {
        let Ran { code, stderr, .. } = self.run(args);
        assert!(code.is_some_and(|code| code != 0) && stderr.len() < 10_000, "{code:?}: {stderr:.2000}");
        assert!(stderr.contains(words), "no \"{words}\" in {stderr}");
    }

    #[track_caller]
    fn is_over(&self, limit: Limit, args: &[&str]) {
        self.refuses(args, &limit.refusal().message);
    }

    fn connect(&self, scheme: &str) -> TcpStream {
        let port = self.cluster.status()[scheme].as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap();
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    }

    #[track_caller]
    fn still_works(&self) {
        self.ok(&["jar", "examples", "wordcount", "/in", "/counted"]);
        assert_eq!(self.cluster.cat("/counted/part*"), b"a\t1\n");
    }
}

fn streaming<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [&["streaming", "-Dmapreduce.map.maxattempts=1", "-input", "/in", "-output", "/out"], options].concat()
}

/// Sends the bytes, and reads until the answer has these words.
#[track_caller]
fn assert_answer(mut stream: TcpStream, sent: &[u8], words: &str) {
    stream.write_all(sent).unwrap();
    let (mut heard, mut more) = (String::new(), [0; 1024]);
    while !heard.contains(words) {
        let length = stream.read(&mut more).unwrap_or(0);
        assert!(length > 0, "no \"{words}\" in {heard:?}");
        heard += &String::from_utf8_lossy(&more[..length]);
    }
}

#[test]
fn names_paths_and_attributes() {
    let capped = Capped::start("1", "");
    let (name, deepest) = ("n".repeat(255), "/d".repeat(1000));
    let longest = format!("/{}", "长".repeat(79)).repeat(100);
    capped.ok(&["-mkdir", "-p", &format!("/{name}"), &deepest, &longest]);
    capped.is_over(limits::NAME, &["-mkdir", &format!("/{name}n")]);
    capped.is_over(limits::PATH_DEPTH, &["-mkdir", &format!("{deepest}/d")]);
    capped.is_over(limits::PATH, &["-mkdir", &format!("{longest}n")]);

    // A move may not put what is in a folder out of reach.
    let top = longest.split_inclusive('/').take(2).collect::<String>();
    capped.is_over(limits::PATH_DEPTH, &["-mv", "/d", &format!("/{name}")]);
    capped.is_over(limits::PATH, &["-mv", &top, &format!("/{}", "n".repeat(80))]);
    capped.ok(&["-mv", "/d", "/longer"]);
    assert_eq!(capped.ok(&["-ls", "-R", "/longer"]).lines().count(), 999);
    assert!(capped.ok(&["fsck", "/"]).contains("HEALTHY"));

    let user = "u".repeat(1025);
    capped.is_over(limits::USER_NAME, &["-chown", &user, "/in"]);
    capped.is_over(limits::USER_NAME, &["-setfacl", "-m", &format!("user:{user}:r--"), "/in"]);
    let as_user = Ran::of(capped.cluster.command(&["-ls", "/"]).env("HADOOP_USER_NAME", &user));
    assert!(as_user.stderr.contains(&limits::USER_NAME.refusal().message), "{as_user:?}");
    let entries: Vec<_> = (0..29).map(|number| format!("user:u{number}:r--")).collect();
    capped.ok(&["-setfacl", "-m", &entries[1..].join(","), "/in"]);
    capped.refuses(&["-setfacl", "-m", &entries[0], "/in"], "maximum of 32");
    capped.refuses(&["-setfattr", "-n", "user.a", "-v", &"v".repeat(16_384), "/in"], "is 16384");
    for number in 0..32 {
        capped.ok(&["-setfattr", "-n", &format!("user.{number}"), "/in"]);
    }
    capped.refuses(&["-setfattr", "-n", "user.more", "/in"], "limit of 32");
    capped.refuses(&["-setrep", "513", "/in"], "maximum of 512");
    capped.refuses(&["-Ddfs.blocksize=2p", "-cp", "/in", "/copy"], "above the limit");
    capped.still_works();
}

#[test]
fn blocks_of_a_file() {
    let cluster = Cluster::start_with(&["--workers", "1", "-Ddfs.namenode.fs-limits.max-blocks-per-file=3"]);
    cluster.put_with(&["-Ddfs.blocksize=2"], "/six", "123456");
    cluster.write_local("seven", "1234567");
    assert!(cluster.fails(&["-Ddfs.blocksize=2", "-put", "seven", "/"]).contains("max-blocks-per-file"));
    assert_eq!(cluster.ok(&["-ls", "-C", "/"]), "/six\n");
    cluster.put("/more", "7");
    cluster.put("/none", "");
    assert!(cluster.fails(&["-concat", "/none", "/six", "/more"]).contains("max-blocks-per-file"));
}

#[test]
fn patterns_and_settings() {
    let capped = Capped::start("1", "");
    capped.is_over(limits::GLOB_ALTERNATIVES, &["-ls", &"{0,1,2,3,4,5,6,7,8,9}".repeat(6)]);
    capped.is_over(limits::GLOB_TEXT, &["-ls", &format!("{{{}}}{}", ",".repeat(50_000), "n".repeat(50_000))]);
    capped.is_over(limits::SETTINGS_FILE, &["-conf", "/dev/zero", "-ls", "/"]);
    let doubling = "<property><name>a</name><value>a${a}${a}</value></property>".repeat(60);
    capped.cluster.write_local("doubling.xml", format!("<configuration>{doubling}</configuration>"));
    capped.is_over(limits::SETTINGS_FILE, &["-conf", "doubling.xml", "-ls", "/"]);
    capped.cluster.write_local("nested.xml", "<a>".repeat(200_000));
    capped.refuses(&["-conf", "nested.xml", "-ls", "/"], "bad XML");
    capped.refuses(&["start", "--workers", "257"], "256");
    capped.still_works();
}

#[test]
fn jobs() {
    let capped = Capped::start("1", "");
    capped.cluster.put("/large", vec![b'\n'; 1_000_001]);
    capped.is_over(limits::SPLITS, &["jar", "examples", "wordcount", "-Dmapred.max.split.size=1", "/large", "/out"]);
    capped.refuses(&streaming(&["-numReduceTasks", "65536"]), &limits::REDUCES.most.to_string());
    let counting = |names: &str| format!("sh -c '{names} | sed \"s/.*/reporter:counter:g,&,1/\" >&2'");
    capped.is_over(limits::TASK_COUNTERS, &streaming(&["-mapper", &counting("seq 10001")]));
    capped.is_over(limits::COUNTER_NAME, &streaming(&["-mapper", &counting("printf \"%05000d\\n\" 0")]));
    capped.refuses(&streaming(&["-Dmapreduce.task.io.sort.mb=2048"]), "2047 MiB");

    capped.ok(&["jar", "examples", "wordcount", &format!("-Dmapred.job.name={}", "n".repeat(70_000)), "/in", "/named"]);
    assert!(capped.ok(&["job", "list"]).contains(&format!(" {}\n", "n".repeat(1024))));
    capped.cluster.put("/damaged", b"SEQ\x06\x8b\x01\0\0\0\0");
    capped.is_over(limits::SEQUENCE_RECORD, &["-text", "/damaged"]);

    // Its header alone says how large an entry is.
    let mut header = tar::Header::new_gnu();
    header.set_path("huge").unwrap();
    header.set_size(limits::ARCHIVE_SIZE.most + 1);
    header.set_cksum();
    capped.cluster.write_local("huge.tar", header.as_bytes());
    capped.is_over(limits::ARCHIVE_SIZE, &streaming(&["-archives", "huge.tar", "-mapper", "cat"]));
    capped.still_works();
}

#[test]
fn settings_of_a_job() {
    let capped = Capped::start("1", "");
    // Each file is within its own limit.
    for name in ["a", "b"] {
        let property = |value| format!("<property><name>{name}</name><value>{value}</value></property>");
        let properties = [property("v".repeat(32 << 10)), property(format!("${{{name}}}").repeat(1025))].concat();
        capped.cluster.write_local(name, format!("<configuration>{properties}</configuration>"));
    }
    capped.is_over(limits::JOB_SETTINGS, &["jar", "examples", "wordcount", "-conf", "a", "-conf", "b", "/in", "/out"]);
    capped.still_works();
}

#[test]
fn a_file_with_no_line_end() {
    // The line is held until it proves too long, so this one has more memory.
    let cluster = Cluster::not_started();
    File::create(cluster.local("zeros")).unwrap().set_len(64 << 30).unwrap();
    let script = "ulimit -d 3145728; ulimit -t 30; exec \"$MINIDFS\" run examples wordcount \
        -Dmapreduce.map.maxattempts=1 -Dmapred.min.split.size=1t zeros out";
    let ran = Ran::of(cluster.program("bash").args(["-c", script]));
    assert!(ran.code == Some(1) && ran.stderr.contains(&format!("over {} long", limits::LINE)), "{ran:?}");
}

#[test]
fn a_script_that_never_ends_its_line() {
    let cluster = Cluster::not_started();
    cluster.write_local("in", "a\n");
    let script = "ulimit -d 4194304; ulimit -t 60; exec \"$MINIDFS\" run streaming -Dmapreduce.map.maxattempts=1 \
        -Dmapred.map.tasks=1 -input in -output out -mapper 'cat /dev/zero'";
    let ran = Ran::of(cluster.program("bash").args(["-c", script]));
    assert!(ran.code != Some(0) && ran.stderr.contains(&limits::SCRIPT_RECORD.refusal().message), "{ran:?}");
}

#[test]
fn a_task_that_prints_without_end_keeps_only_the_end_of_its_log() {
    let capped = Capped::start("1", "");
    let ran = capped.run(&streaming(&[
        "-Dmapred.map.tasks=1",
        "-mapper",
        "sh -c 'head -c 50000000 /dev/zero >&2; echo THE END >&2'",
    ]));
    let job = ran.stderr.split_whitespace().find(|word| word.starts_with("job_")).unwrap();
    let logs = capped.ok(&["job", "logs", job]);
    assert!(logs.contains("THE END") && logs.len() < 300 << 10, "{} bytes", logs.len());
}

#[test]
fn requests_that_are_too_large() {
    let capped = Capped::start("1", "");
    let post = |call: &str, headers: &str| format!("POST /api/v1/{call} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n");
    let huge = "Content-Length: 1000000000000\r\n";
    assert_answer(capped.connect("http"), post("Mkdirs", huge).as_bytes(), &limits::FILE_CALL.refusal().message);
    let with_secret = format!("{huge}Authorization: Bearer {}\r\n", capped.cluster.secret());
    assert_answer(capped.connect("http"), post("SubmitJob", &with_secret).as_bytes(), &limits::CALL.refusal().message);
    let unmeasured = post("Mkdirs", "Transfer-Encoding: chunked\r\n") + "ffffffff\r\n" + &" ".repeat((16 << 20) + 1);
    assert_answer(capped.connect("http"), unmeasured.as_bytes(), &limits::FILE_CALL.refusal().message);
    assert_answer(capped.connect("http"), format!("GET /{} HTTP/1.1\r\n\r\n", "a".repeat(65_534)).as_bytes(), "414");
    assert_answer(capped.connect("hdfs"), b"hrpc\x09\0\0\xff\xff\xff\xff", "limit");
    capped.still_works();
}

#[test]
fn many_files_are_copied_with_few_file_handles() {
    let capped = Capped::start("4", "ulimit -n 256");
    for number in 0..300 {
        capped.cluster.write_local(format!("many/{number}"), number.to_string());
    }
    capped.ok(&["-put", "-t", "500", "many", "/many"]);
    capped.ok(&["-cp", "/many", "/copy"]);
    capped.ok(&["-get", "/copy", "back"]);
    for number in 0..300 {
        assert_eq!(
            std::fs::read_to_string(capped.cluster.local(format!("back/{number}"))).unwrap(),
            number.to_string()
        );
    }
}

#[test]
fn servers_outlive_more_connections_than_they_have_handles_for() {
    let capped = Capped::start("1", "ulimit -n 128");
    let before = capped.cluster.status();
    let [http, hdfs] = ["http", "hdfs"].map(|scheme| capped.connect(scheme).peer_addr().unwrap());
    let mut idle: Vec<_> = (0..120).map(|_| TcpStream::connect(http).unwrap()).collect();
    assert_answer(TcpStream::connect(http).unwrap(), b"GET / HTTP/1.1\r\n\r\n", "limit of 96 connections");
    idle.extend((0..10).map(|_| TcpStream::connect(hdfs).unwrap()));
    assert_answer(TcpStream::connect(hdfs).unwrap(), b"hrpc\x09\0\0", "limit of 96 connections");
    capped.refuses(&["-Dminidfs.client.patience=300ms", "-ls", "/"], "ulimit -n");
    drop(idle);

    wait_until("the file can be read again", || capped.run(&["-cat", "/in"]).stdout == "a\n");
    capped.still_works();
    let after = capped.cluster.status();
    assert_eq!(
        [&before["master"]["pid"], &before["workers"][0]["pid"]],
        [&after["master"]["pid"], &after["workers"][0]["pid"]]
    );
}

#[test]
fn a_flooded_datanode_refuses_connections_and_keeps_handles_for_its_files() {
    let capped = Capped::start("1", "ulimit -n 256");
    let (report, worker) = (capped.ok(&["dfsadmin", "-report"]), capped.cluster.pid("worker1"));
    let datanode = report.lines().find_map(|line| line.strip_prefix("Name: ")?.split(' ').next()).unwrap();
    let handles = || std::fs::read_dir(format!("/proc/{worker}/fd")).map_or(0, Iterator::count);
    let idle: Vec<_> = (0..60).map(|_| TcpStream::connect(datanode).unwrap()).collect();
    assert_answer(TcpStream::connect(datanode).unwrap(), b"\0\x1cQ", "limit of 38 connections");
    assert!(handles() < 240, "{} handles", handles());
    drop(idle);

    wait_until("the idle transfer threads have ended", || handles() < 64);
    capped.still_works();
    assert_eq!(capped.cluster.pid("worker1"), worker);
}
