//! What the shell does beyond the recorded cases: many files, odd files, interruptions and tutorials.

use std::{
    ffi::OsStr,
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::{ffi::OsStrExt, fs::symlink},
    process::Stdio,
};

use minidfs_tests::{Cluster, Ran, noise, wait_until};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

#[test]
fn a_tree_of_awkward_names_goes_in_and_comes_out_the_same() {
    let cluster = Cluster::start_with(&["-D", "dfs.ls.limit=7"]);
    let long = "长".repeat(84);
    let mut names = ["a b", "[1].txt", "x", "x._COPYING_", "-f", "new\nline", "成绩/表"].map(str::to_owned).to_vec();
    names.extend([format!("{long}1"), format!("{long}2")]);
    names.extend((0..100).map(|number| format!("many/{number}")));
    for (index, name) in names.iter().enumerate() {
        cluster.write_local(format!("tree/{name}"), noise(index as u64, index * 37));
    }
    fs::create_dir(cluster.local("tree/empty")).unwrap();
    cluster.ok(&["-put", "tree", "/"]);
    cluster.ok(&["-cp", "/tree", "/copy"]);
    cluster.ok(&["-moveToLocal", "/copy", "back"]);
    for (index, name) in names.iter().enumerate() {
        assert_eq!(fs::read(cluster.local(format!("back/{name}"))).unwrap(), noise(index as u64, index * 37), "{name}");
    }
    assert!(cluster.local("back/empty").is_dir());
    assert_eq!(cluster.ok(&["-ls", "-C", "/"]), "/tree\n");
    assert_eq!(cluster.ok(&["-count", "/tree"]).split_whitespace().nth(1), Some("109"));
}

#[test]
fn get_keeps_times_and_writes_hadoops_checksum_file() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/a", "123456789");
    cluster.ok(&["-touch", "-t", "20200102:030405", "/a"]);
    cluster.ok(&["-get", "-p", "-crc", "/a"]);
    assert_eq!(fs::read(cluster.local(".a.crc")).unwrap(), b"crc\0\0\0\x02\0\xcb\xf4\x39\x26");
    let local = format!("file://{}", cluster.local("a").display());
    assert_eq!(cluster.ok(&["-stat", "%Y %a", &local]), cluster.ok(&["-stat", "%Y %a", "/a"]));
}

#[test]
fn text_prints_the_records_of_a_sequence_file() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/in", "b\na\n");
    let job = "streaming -input /in -output /out -mapper cat -reducer cat \
        -outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat";
    cluster.ok(&job.split_whitespace().collect::<Vec<_>>());
    assert_eq!(cluster.ok(&["-text", "/out/*"]), "a\t\nb\t\n");
}

#[test]
fn env_leaves_a_real_hadoop_alone() {
    let cluster = Cluster::not_started();
    let real = cluster.write_local("../home/hadoop/bin/hadoop", "real");
    assert!(cluster.fails(&["env"]).contains("real Hadoop"));
    assert_eq!(fs::read(real).unwrap(), b"real");
}

#[test]
fn two_sources_of_one_name_do_not_overwrite_each_other() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.write_local("a/x", "first");
    cluster.write_local("b/x", "second");
    assert_eq!(cluster.fails(&["-moveFromLocal", "a/x", "b/x", "/"]), "moveFromLocal: `/x': File exists\n");
    assert_eq!(cluster.cat("/x"), b"first");
    assert!(cluster.local("b/x").exists() && !cluster.local("a/x").exists());
    assert!(cluster.fails(&["-cp", "-f", "-d", "/x", "/x"]).contains("same file"));
    assert_eq!(cluster.ok(&["-ls", "-C", "/"]), "/x\n");
}

#[test]
fn a_local_tree_that_cannot_be_copied_says_why() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.write_local("loop/a", "a");
    symlink(".", cluster.local("loop/self")).unwrap();
    assert!(cluster.fails(&["-put", "loop", "/"]).contains("`loop/self': is a link to a folder above itself"));
    assert_eq!(cluster.cat("/loop/a"), b"a");
    cluster.write_local(OsStr::from_bytes(b"gbk/\xb3\xc9\xbc\xa8"), "a");
    assert!(cluster.fails(&["-put", "gbk", "/"]).contains("not UTF-8"));
}

#[test]
fn an_interrupted_put_leaves_the_old_file_and_no_partial_one() {
    let cluster = Cluster::start();
    cluster.put("/a", "old");
    let mut put =
        cluster.command(&["-put", "-f", "-", "/a"]).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = put.stdin.take().unwrap();
    input.write_all(&noise(3, 2 << 20)).unwrap();
    wait_until("the copy has begun", || cluster.ok(&["-ls", "/"]).contains("_COPYING_"));
    kill(Pid::from_raw(put.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(put.wait().unwrap().code(), Some(130));
    assert_eq!(cluster.ok(&["-ls", "-C", "/"]), "/a\n");
    assert_eq!(cluster.cat("/a"), b"old");
}

#[test]
fn a_put_that_loses_every_worker_leaves_no_partial_file() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    let mut put =
        cluster.command(&["-put", "/dev/stdin", "/a"]).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    put.stdin.as_mut().unwrap().write_all(&noise(5, 2 << 20)).unwrap();
    cluster.kill("worker1");
    let ended = put.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr.lines().count()), (Some(1), 1));
    assert_eq!(cluster.ok(&["-ls", "/"]), "");
}

#[test]
fn many_files_are_changed_and_deleted_in_order() {
    let cluster = Cluster::start_with(&["--workers", "0"]);
    let paths: Vec<String> = (100..170).map(|number| format!("/d/{number}")).collect();
    cluster.ok(&["-mkdir", "/d"]);
    cluster.ok(&["-touchz"].into_iter().chain(paths.iter().map(String::as_str)).collect::<Vec<_>>());
    cluster.ok(&["-chmod", "-R", "go=", "/d"]);
    assert_eq!(cluster.ok(&["-stat", "%a", "/d", "/d/*"]), format!("700\n{}", "600\n".repeat(70)));
    assert_eq!(cluster.ok(&["-rm", "/d/*"]), paths.iter().map(|path| format!("Deleted {path}\n")).collect::<String>());
}

#[test]
fn tail_follows_appends_and_ends_quietly_with_its_reader() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/log", "one\n");
    cluster.write_local("more", "two\n");
    let mut tail = cluster.command(&["-tail", "-f", "-s", "10", "/log"]);
    let mut tail = tail.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "one");
    cluster.ok(&["-appendToFile", "more", "/log"]);
    assert_eq!(lines.next().unwrap().unwrap(), "two");
    drop(lines);
    cluster.ok(&["-appendToFile", "more", "/log"]);
    assert_eq!(tail.wait_with_output().unwrap().stderr, b"");
}

#[test]
fn the_trash_keeps_every_version_until_it_is_emptied() {
    let cluster = Cluster::start_with(&["--workers", "1", "--user", "ann", "-D", "fs.trash.interval=60"]);
    for contents in ["1", "2"] {
        cluster.put("/d/a", contents);
        cluster.ok(&["-rm", "/d/a"]);
    }
    assert_eq!(cluster.cat(".Trash/Current/d/*"), b"12");
    assert!(cluster.fails(&["-rm", "-r", "/user"]).contains("contains the trash"));
    cluster.ok(&["-expunge"]);
    assert_eq!(cluster.cat(".Trash/[0-9]*/d/*"), b"12");
    cluster.ok(&["-expunge", "-immediate"]);
    assert_eq!(cluster.ok(&["-ls", ".Trash"]), "");
}

#[test]
fn the_trash_keeps_its_time_east_of_greenwich() {
    let cluster = Cluster::not_started();
    let start = "start --workers 0 --http-port 0 --rpc-port 0 --user ann \
        -D fs.trash.interval=60 -D fs.trash.checkpoint.interval=0.01";
    let mut start = cluster.command(&start.split_whitespace().collect::<Vec<_>>());
    assert_eq!(Ran::of(start.env("TZ", "CST-8")).code, Some(0));
    // A checkpoint as `-expunge` would have named it just now.
    let checkpoint = format!(".Trash/{}-9", jiff::Timestamp::now().strftime("%y%m%d%H%M%S"));
    cluster.ok(&["-mkdir", "-p", &checkpoint, ".Trash/Current"]);
    wait_until("the NameNode has made its round", || cluster.run(&["-test", "-e", ".Trash/Current"]).code == Some(1));
    cluster.ok(&["-test", "-d", &checkpoint]);
}

#[test]
fn a_courses_user_host_and_site_files_are_ours() {
    let cluster = Cluster::not_started();
    let script = r#"set -e; eval "$("$MINIDFS" env)"
        echo '<configuration><property><name>dfs.replication</name><value>1</value></property>
          <property><name>dfs.datanode.data.dir</name><value>real</value></property></configuration>' \
          > "$HADOOP_CONF_DIR/hdfs-site.xml"
        hdfs namenode -format > /dev/null
        minidfs start --workers 1 --http-port 0 --rpc-port 0 --user atguigu --alias hadoop102 > /dev/null
        stop-all.sh > /dev/null; start-dfs.sh > /dev/null 2>&1
        echo hi | hadoop fs -put - a.txt
        hdfs dfs -stat '%u %r' hdfs://hadoop102:8020/user/atguigu/a.txt
        hdfs dfs -ls -C hdfs:///user hdfs://localhost:9000/user
        hdfs getconf -confKey dfs.replication
        PATH="$HADOOP_HOME/bin" jps | cut -d ' ' -f 2"#;
    let ran = Ran::of(cluster.program("bash").args(["-c", script]));
    let expected = "atguigu 1\nhdfs:///user/atguigu\nhdfs://localhost:9000/user/atguigu\n1\n\
        DataNode\nNodeManager\nNameNode\nResourceManager\n";
    assert_eq!(ran.stdout, expected, "{}", ran.stderr);
    assert_eq!(ran.stderr, "minidfs: note: no effect here: dfs.datanode.data.dir\n");
    assert!(cluster.fails(&["-ls", "hdfs://elsewhere:9000/"]).contains("--alias"));
}

#[test]
fn a_mistyped_command_gets_a_suggestion_and_every_command_has_help() {
    let cluster = Cluster::not_started();
    for (typed, meant) in [("strat", "start"), ("ls", "-ls"), ("-mkdri", "-mkdir"), ("—put", "-put")] {
        assert!(cluster.fails(&[typed]).contains(&format!("Did you mean {meant}?")), "{typed}");
    }
    let help = cluster.ok(&["help"]);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    for command in listed.map(|line| line.split_whitespace().next().unwrap()).chain(["put", "setfacl"]) {
        let ran = cluster.run(&["help", command]);
        assert!(ran.code == Some(0) && ran.stdout.contains(command), "{command}: {ran:?}");
    }
    let script = cluster.ok(&["completions", "bash"])
        + "\nCOMP_WORDS=(minidfs -getm) COMP_CWORD=1
        _minidfs minidfs -getm minidfs; echo $COMPREPLY";
    assert_eq!(Ran::of(cluster.program("bash").arg(cluster.write_local("script", script))).stdout, "-getmerge\n");
}

#[test]
fn a_pipe_in_a_folder_is_named_and_the_rest_is_copied() {
    let cluster = Cluster::start();
    std::fs::create_dir(cluster.local("folder")).unwrap();
    cluster.write_local("folder/z", "kept");
    nix::unistd::mkfifo(&cluster.local("folder/pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert!(cluster.fails(&["-put", "folder", "/"]).contains("folder/pipe': is a pipe"));
    assert_eq!(cluster.cat("/folder/*"), b"kept");
}

#[test]
fn a_mode_may_start_with_a_minus() {
    let cluster = Cluster::start_with(&["--workers", "0"]);
    cluster.ok(&["-mkdir", "-p", "/d/e"]);
    cluster.ok(&["-chmod", "-R", "-w", "/d"]);
    cluster.ok(&["-chmod", "--", "-x", "/d/e"]);
    assert_eq!(cluster.ok(&["-stat", "%a", "/d", "/d/e"]), "555\n444\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_in_shared_memory_is_no_device_but_standard_output_is() {
    let (cluster, file) = (Cluster::not_started(), tempfile::NamedTempFile::new_in("/dev/shm").unwrap());
    fs::write(&file, "kept").unwrap();
    let uri = format!("file://{}", file.path().display());
    cluster.ok(&["-cp", "-f", &uri, &uri]);
    let redirected = fs::File::create(cluster.local("out")).unwrap();
    assert!(cluster.command(&["-cp", "-f", &uri, "file:///dev/fd/1"]).stdout(redirected).status().unwrap().success());
    assert_eq!(fs::read_to_string(cluster.local("out")).unwrap(), "kept");
}
