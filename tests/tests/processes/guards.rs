//! Who gets in, under the default settings.

use std::{
    fs,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::{fs::MetadataExt, process::CommandExt},
};

use minidfs_protocol::{
    credentials::Secret,
    messages::{jobs::staged_path, namenode::BACKUP_PATH},
};
use minidfs_tests::{Cluster, Ran, binary, wait_until};

fn request(call: &str, body: &str, headers: &str) -> String {
    format!(
        "POST /api/v1/{call} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn status_of(cluster: &Cluster, request: &str) -> u16 {
    let mut stream = TcpStream::connect(cluster.http().trim_start_matches("http://")).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

const OWN_HOST: &str = "Host: localhost\r\n";

#[test]
fn a_page_from_another_site_gets_nothing() {
    let cluster = Cluster::start_with(&["--workers", "0", "--alias", "hadoop102"]);
    let status = |headers| status_of(&cluster, &request("GetServerDefaults", "null", headers));
    assert_eq!(status(OWN_HOST), 200);
    assert_eq!(status("Host: hadoop102:9870\r\nOrigin: http://hadoop102:9870\r\n"), 200);
    assert_eq!(status("Host: site.example\r\n"), 401);
    assert_eq!(status("Host: localhost\r\nOrigin: http://site.example\r\n"), 401);
    assert_eq!(status("Host: localhost\r\nSec-Fetch-Site: cross-site\r\n"), 401);
}

#[test]
fn joining_and_submitting_take_the_secret_even_from_the_owner() {
    let cluster = Cluster::start_with(&["--workers", "0"]);
    let with_secret = format!("{OWN_HOST}Authorization: Bearer {}\r\n", cluster.secret());
    for call in ["Register", "SubmitJob"] {
        assert_eq!(status_of(&cluster, &request(call, "", OWN_HOST)), 401, "{call}");
        // With it, the call gets as far as being read.
        assert_eq!(status_of(&cluster, &request(call, "", &with_secret)), 400, "{call}");
    }
}

#[test]
fn another_user_of_the_machine_is_kept_out_unless_trusted() {
    const NOBODY: u32 = 65534;
    let cluster = Cluster::start_with(&["--workers", "0"]);
    let [home, secret] = [cluster.home(), cluster.home().join("secret")].map(|path| fs::metadata(path).unwrap());
    assert_eq!((home.mode() & 0o077, secret.mode() & 0o077), (0, 0));
    if home.uid() != 0 {
        writeln!(std::io::stderr(), "NOT TESTED: only root can connect as another user").unwrap();
        return;
    }
    let as_nobody = |cluster: &Cluster| {
        let port = cluster.http().rsplit(':').next().unwrap().to_owned();
        let script = "exec 3<>/dev/tcp/127.0.0.1/$0; printf %s \"$1\" >&3; cat <&3";
        let mut bash = cluster.program("/bin/bash");
        bash.args(["-c", script, &port, &request("GetServerDefaults", "null", OWN_HOST)]);
        Ran::of(bash.current_dir("/").uid(NOBODY).gid(NOBODY)).stdout
    };
    let refusal = as_nobody(&cluster);
    assert!(refusal.starts_with("HTTP/1.1 401") && refusal.contains("--trust"), "{refusal}");
    cluster.ok(&["stop"]);
    cluster.ok(&["start", "--trust", "127.0.0.1"]);
    assert!(as_nobody(&cluster).starts_with("HTTP/1.1 200"));
}

#[test]
fn cluster_traffic_ignores_proxy_settings() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let cluster = Cluster::not_started();
    cluster.write_local("a", "a");
    for args in [&["start", "--workers", "1", "--http-port", "0", "--rpc-port", "0"][..], &["-put", "a", "/"]] {
        let mut command = cluster.command(args);
        command.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &url)));
        assert_eq!(Ran::of(command.env_remove("no_proxy").env_remove("NO_PROXY")).code, Some(0));
    }
    assert!(proxy.accept().is_err());
}

#[test]
fn the_secret_goes_to_no_other_server_and_into_no_log() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = cluster.command(&["-fs", &format!("http://{}", other.local_addr().unwrap()), "-ls", "/"]);
    let client = std::thread::spawn(move || Ran::of(&mut command));
    let mut heard = [0; 4096];
    let length = other.accept().unwrap().0.read(&mut heard).unwrap();
    let heard = String::from_utf8_lossy(&heard[..length]);
    assert!(heard.starts_with("POST") && !heard.contains(&cluster.secret()), "{heard}");
    assert!(client.join().unwrap().stderr.contains("cannot reach"));
    for log in fs::read_dir(cluster.home().join("logs")).unwrap() {
        assert!(!fs::read_to_string(log.unwrap().path()).unwrap().contains(&cluster.secret()));
    }
}

#[test]
fn a_task_or_an_admitted_user_can_neither_run_code_nor_play_a_worker() {
    let cluster = Cluster::start_with(&["--workers", "0"]);
    let token = cluster.secret().parse::<Secret>().unwrap().task_token("attempt_1_0001_m_000000_0");
    let staged = staged_path(&"0".repeat(64));
    let calls = "SubmitJob KillJob Register Heartbeat BlockReport ReplicaStopped DeclareDataNodeDead RegisterTracker \
                 AwaitOrders ReportAttemptEnd";
    let calls = calls.split(' ').map(|call| format!("POST /api/v1/{call}"));
    for line in calls.chain([format!("PUT {staged}"), format!("GET {staged}"), format!("GET {BACKUP_PATH}")]) {
        for credential in [String::new(), format!("Authorization: Bearer {token}\r\n")] {
            let request = format!("{line} HTTP/1.1\r\n{OWN_HOST}{credential}Content-Length: 0\r\n\r\n");
            assert_eq!(status_of(&cluster, &request), 401, "{request}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn whoever_takes_a_dead_masters_port_is_told_nothing_and_is_not_obeyed() {
    // While a socket is bound to the port, Linux gives it only to those who ask for it by number.
    let reserved = tokio::net::TcpSocket::new_v4().unwrap();
    reserved.set_reuseaddr(true).unwrap();
    reserved.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = reserved.local_addr().unwrap();
    let cluster = Cluster::not_started();
    cluster.ok(&["start", "--workers", "1", "--http-port", &address.port().to_string(), "--rpc-port", "0"]);
    cluster.put("/in", "a\n");
    let (url, worker) = (cluster.http(), cluster.status()["workers"][0]["pid"].clone());
    cluster.kill("master");
    let mut impostor = None;
    wait_until("the dead master's socket has closed", || {
        impostor = TcpListener::bind(address).ok();
        impostor.is_some()
    });
    let impostor = impostor.unwrap();
    let secret_file = format!("-Dminidfs.secret.file={}", cluster.home().join("secret").display());
    let mut command = cluster.command(&[&secret_file, "-fs", &url, "-ls", "/private"]);
    let command = std::thread::spawn(move || Ran::of(&mut command));
    impostor.set_nonblocking(true).unwrap();
    let mut heard = Vec::new();
    wait_until("the worker and the command have called", || {
        if let Ok((mut caller, _)) = impostor.accept() {
            let mut request = [0; 4096];
            caller.set_nonblocking(false).unwrap();
            let length = caller.read(&mut request).unwrap_or(0);
            heard.push(String::from_utf8_lossy(&request[..length]).into_owned());
            // A real master answers `RegisterTracker` so, and is then asked for orders.
            let _ = caller.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 1\r\n\r\n7");
        }
        command.is_finished() && heard.len() >= 8
    });
    drop(impostor);
    for request in heard.iter().filter(|request| !request.is_empty()) {
        assert!(request.starts_with("GET /api/v1/Greeting ") && !request.contains(&cluster.secret()), "{request}");
    }
    assert!(command.join().unwrap().stderr.contains("does not know our secret"));
    cluster.revive();
    cluster.ok(&["jar", "examples", "wordcount", "/in", "/out"]);
    assert_eq!(cluster.status()["workers"][0]["pid"], worker);
}

/// The task also uses a temporary file and runs a command of the shell, which hiding must not break.
#[cfg(target_os = "linux")]
#[test]
fn a_task_cannot_read_the_secrets_file() {
    const USER: u32 = 4321;
    let script = r#"
        cd "$0"; export MINIDFS_HOME=$PWD/home; trap './minidfs stop' EXIT
        ./minidfs "$@" start --workers 1 --http-port 0 --rpc-port 0; echo shared | ./minidfs -put - /in
        master=$(sed -n 's/.*"pid": \([0-9]*\).*/\1/p' home/master/endpoint.json)
        cat > task.sh <<END
cat $MINIDFS_HOME/secret; t=\$(mktemp); echo temporary > \$t; cat \$t; rm \$t
MINIDFS_HOME=$MINIDFS_HOME $PWD/minidfs -cat /in
[ \$(id -u) = 0 ] || { umount $MINIDFS_HOME/secret; cat /proc/$master/root$MINIDFS_HOME/secret; true; }
END
        ./minidfs streaming -files task.sh -input /in -output /out -mapper 'sh task.sh' -reducer NONE
        ./minidfs -cat '/out/part*' > seen; cp home/logs/worker1.log log"#;
    let run = |user: Option<u32>, options: &[&str]| {
        let folder = tempfile::tempdir().unwrap();
        let (dir, read) = (folder.path(), |name| fs::read_to_string(folder.path().join(name)).unwrap());
        let program = dir.join("minidfs");
        fs::hard_link(binary(), &program).or_else(|_| fs::copy(binary(), &program).map(drop)).unwrap();
        let mut shell = std::process::Command::new("sh");
        shell.args(["-ec", script]).arg(dir).args(options).current_dir(dir).env_remove("HADOOP_CONF_DIR");
        if let Some(user) = user {
            std::os::unix::fs::chown(dir, Some(user), Some(user)).unwrap();
            shell.uid(user).gid(user);
        }
        let ran = Ran::of(&mut shell);
        assert_eq!(ran.code, Some(0), "{ran:?}");
        assert!(read("seen").contains("temporary") && read("seen").contains("shared"), "{}", read("seen"));
        (read("seen").contains(read("home/secret").trim()), read("log").contains("tasks can read the cluster's secret"))
    };
    let can_hide = |user: Option<u32>| {
        let mut probe = std::process::Command::new("unshare");
        user.map(|user| probe.uid(user).gid(user));
        let is_root = user.is_none() && nix::unistd::Uid::effective().is_root();
        probe.args((!is_root).then_some("--map-root-user")).args(["--mount", "true"]).current_dir("/");
        Ran::of(&mut probe).code == Some(0)
    };
    let other = nix::unistd::Uid::effective().is_root().then_some(Some(USER));
    for user in [None].into_iter().chain(other) {
        // Where the system forbids it, the worker must say so.
        let is_open = !can_hide(user);
        assert_eq!(run(user, &[]), (is_open, is_open), "as {user:?}");
    }
    assert_eq!(run(None, &["-Dminidfs.secret.hide-from-tasks=false"]), (true, false));
}

#[test]
fn a_task_that_changes_a_staged_file_does_not_change_it_for_the_next_job() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/in", "a\n");
    cluster.write_local("table", "original\n".repeat(200_000));
    let job = |output: &str, mapper: &str| {
        let options = ["-files", "table", "-input", "/in", "-output", output, "-reducer", "NONE", "-mapper", mapper];
        cluster.ok(&[&["streaming"][..], &options].concat());
        String::from_utf8(cluster.cat(&format!("{output}/part*"))).unwrap()
    };
    assert!(job("/first", "sh -c 'chmod u+w table; echo changed > table; head -1 table'").starts_with("changed"));
    assert!(job("/second", "head -1 table").starts_with("original"));
}

#[test]
fn no_name_leads_out_of_its_folder() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    for name in ["...", "..\\out", "%2e%2e%2fout", "~", "-rf", "a\nb"] {
        cluster.put(&format!("/odd/{name}"), "x");
    }
    cluster.ok(&["dfsadmin", "-allowSnapshot", "/odd"]);
    for name in ["..", "../out", "/out"] {
        cluster.fails(&["-createSnapshot", "/odd", name]);
        let alias = format!("file#{name}");
        cluster.write_local("box/file", "x");
        let job =
            ["streaming", "-files", &format!("box/{alias}"), "-input", "/odd/~", "-output", "/o", "-mapper", "cat"];
        assert!(cluster.fails(&job).contains("needs a name"));
    }
    let made = format!("PUT /webhdfs/v1/odd/%2e%2e%2f%2e%2e%2fout?op=MKDIRS HTTP/1.1\r\n{OWN_HOST}\r\n");
    assert_eq!(status_of(&cluster, &made), 400);
    assert_eq!(status_of(&cluster, &format!("GET /../secret HTTP/1.1\r\n{OWN_HOST}\r\n")), 404);
    cluster.ok(&["-get", "/odd", "box"]);
    let count = |folder| fs::read_dir(cluster.local(folder)).unwrap().count();
    assert_eq!([count(""), count("box"), count("box/odd")], [1, 2, 6]);
}

#[test]
fn a_throwaway_cluster_is_closed_to_other_users() {
    let cluster = Cluster::not_started();
    let shared = cluster.write_local("tmp/in", "a\n").with_file_name("");
    let mapper = format!("sh -c 'ls -ld {}minidfs-* | cut -c1-10'", shared.display());
    let job = ["run", "streaming", "-input", "tmp/in", "-output", "out", "-mapper", &mapper, "-reducer", "NONE"];
    assert_eq!(Ran::of(cluster.command(&job).env("TMPDIR", &shared)).code, Some(0));
    assert_eq!(fs::read_to_string(cluster.local("out/part-00000")).unwrap().trim(), "drwx------");
}
