//! The worst moment for a master to die: after it has made a change, and before the client hears so.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::Duration,
};

use minidfs_protocol::{
    DfsPath, Settings,
    call::{Call, Caller},
    messages::{
        jobs::{JobSpec, Program, SubmitJob},
        namenode::{Append, Complete, Create, Delete, OpenFile, Rename, RenameMode},
    },
    os,
};
use minidfs_tests::Cluster;
use tokio::runtime::Runtime;

use super::{assert_says, await_no_running_job};

/// Makes a call through a relay that swallows the first reply to it, and then has the master killed and restarted.
fn call_across_a_crash<C: Call>(cluster: &Cluster, call: &C) -> C::Reply {
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, master) = (relay.local_addr().unwrap(), cluster.http().replace("http://", ""));
    let caller = Caller::new(&format!("http://{address}"), &os::login_name(), Some(&cluster.secret()));
    let (caller, runtime) = (caller.with_patience(Duration::from_secs(60)), Runtime::new().unwrap());
    let (has_crashed, is_over) = (AtomicBool::new(false), AtomicBool::new(false));
    let pass_on = |client: TcpStream| -> io::Result<()> {
        let (server, is_the_call) = (TcpStream::connect(&master)?, AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                copy_while(&client, &server, |bytes| {
                    is_the_call.fetch_or(String::from_utf8_lossy(bytes).contains(C::NAME), SeqCst);
                    true
                })
            });
            copy_while(&server, &client, |_| {
                let crashes = is_the_call.load(SeqCst) && !has_crashed.swap(true, SeqCst);
                if crashes {
                    await_no_running_job(cluster);
                    cluster.kill("master");
                    cluster.revive();
                }
                !crashes
            });
        });
        Ok(())
    };
    let reply = thread::scope(|scope| {
        scope.spawn(|| {
            for client in relay.incoming().flatten().take_while(|_| !is_over.load(SeqCst)) {
                scope.spawn(|| pass_on(client));
            }
        });
        let reply = runtime.block_on(caller.call(call));
        is_over.store(true, SeqCst);
        drop((runtime, TcpStream::connect(address)));
        reply
    });
    assert!(has_crashed.into_inner());
    reply.unwrap()
}

/// Hangs up on both ends afterwards.
fn copy_while(mut from: &TcpStream, mut to: &TcpStream, mut may_pass: impl FnMut(&[u8]) -> bool) {
    let mut buffer = [0; 1 << 16];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        if !may_pass(&buffer[..count]) || to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    let _ = [from, to].map(|end| end.shutdown(Shutdown::Both));
}

fn path(text: &str) -> DfsPath {
    text.parse().unwrap()
}

/// Made a second time, each of these calls would fail or say that it did nothing.
#[test]
fn a_change_whose_reply_is_lost_takes_effect_once() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    let client = "writer".to_owned();
    let create = Create {
        path: path("/a"),
        client: client.clone(),
        mode: 0o644,
        umask: 0,
        overwrite: false,
        create_parents: false,
        replication: None,
        block_size: None,
        first_block: None,
    };
    let id = Some(call_across_a_crash(&cluster, &create).status.id);
    let close = Complete { file: OpenFile { path: path("/a"), id, client: client.clone() }, last: None };
    call_across_a_crash(&cluster, &close);
    call_across_a_crash(&cluster, &Append { path: path("/a"), client, new_block: false });
    assert!(call_across_a_crash(&cluster, &Rename { source: path("/a"), target: path("/b"), mode: RenameMode::Exact }));
    assert_eq!(cluster.ok(&["-ls", "-C", "/b"]), "/b\n");
    assert!(call_across_a_crash(&cluster, &Delete { path: path("/b"), recursive: false }));
    cluster.fails(&["-ls", "/b"]);
}

/// The job has even ended by the time of the crash.
#[test]
fn a_job_whose_submission_is_repeated_runs_once() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    let mut settings = Settings::default();
    settings.assign("mapreduce.output.fileoutputformat.outputdir=/out").unwrap();
    let program = Program::Minidfs { args: ["task", "streaming"].map(str::to_owned).into() };
    let spec =
        JobSpec { name: "once".to_owned(), program, files: Vec::new(), settings, reduces: 1, may_abort_late: true };
    let id = call_across_a_crash(&cluster, &SubmitJob { spec, splits: Vec::new() });
    let jobs: Vec<serde_json::Value> = serde_json::from_str(&cluster.ok(&["job", "list", "--json"])).unwrap();
    assert_eq!(Vec::from_iter(jobs.iter().map(|job| job["id"].as_str().unwrap())), [id.to_string()]);
    assert_says(&cluster.ok(&["job", "status", "last"]), &["SUCCEEDED"]);
}
