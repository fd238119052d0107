//! Who gets in, under the default settings.

use std::{
    fs,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::{fs::MetadataExt, process::CommandExt},
};

use minidfs_tests::{Cluster, Ran};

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
