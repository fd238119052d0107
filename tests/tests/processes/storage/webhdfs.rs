//! WebHDFS, beyond the recorded cases.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use minidfs_protocol::os;
use minidfs_tests::{Cluster, transcript, wait_until};

#[test]
fn the_recorded_cases_pass() {
    for case in ["webhdfs/files", "webhdfs/redirects-errors", "webhdfs/attributes"] {
        transcript::check(case);
    }
}

fn send(cluster: &Cluster, request: &str, rest: &str) -> TcpStream {
    let mut socket = TcpStream::connect(cluster.http().trim_start_matches("http://")).unwrap();
    let user = os::login_name();
    write!(socket, "{request}&user.name={user} HTTP/1.1\r\nHost: localhost:1234\r\nConnection: close\r\n{rest}")
        .unwrap();
    socket
}

#[test]
fn a_redirect_leads_back_through_a_forwarded_port() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    let mut reply = String::new();
    send(&cluster, "PUT /webhdfs/v1/f?op=CREATE", "\r\n").read_to_string(&mut reply).unwrap();
    assert!(reply.contains("location: http://localhost:1234/webhdfs/v1/f?"), "{reply}");
}

#[test]
fn an_upload_that_breaks_off_leaves_no_partial_file_and_no_lease() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    let half = "Content-Length: 100\r\n\r\nonly this";
    let exists = || cluster.run(&["-test", "-e", "/f"]).code == Some(0);
    let socket = send(&cluster, "PUT /webhdfs/v1/f?op=CREATE&data=true", half);
    wait_until("the file is created", exists);
    drop(socket);
    wait_until("the file is removed", || !exists());

    cluster.put("/f", "first ");
    let socket = send(&cluster, "POST /webhdfs/v1/f?op=APPEND&data=true", half);
    wait_until("the file is open", || cluster.ok(&["dfsadmin", "-listOpenFiles"]).contains("/f"));
    drop(socket);
    cluster.write_local("more", "second");
    wait_until("another may append", || cluster.run(&["-appendToFile", "more", "/f"]).code == Some(0));
    assert_eq!(cluster.cat("/f"), b"first second");
}
