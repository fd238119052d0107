"""WebHDFS: operations on the namespace with 1 and 32 clients, a large write and read, and small appends."""

import getpass
import http.client
import selectors
import socket
import time
from collections.abc import Iterator
from functools import partial
from urllib.parse import urlsplit

from .frame import Bench, System, inputs
from .frame.systems import digest_of_file

#: Each operation's request, for the folder with a given number.
OPERATIONS = {
    "mkdir": "PUT {root}/{group}/d{number}?op=MKDIRS",
    "stat": "GET {root}/{group}/d{number}?op=GETFILESTATUS",
    "list": "GET {root}/{group}?op=LISTSTATUS",
    "rename": "PUT {root}/{group}/d{number}?op=RENAME&destination={path}/{group}/r{number}",
    "delete": "DELETE {root}/{group}/r{number}?op=DELETE",
}
FOLDERS_IN_A_GROUP = 10
USER = f"user.name={getpass.getuser()}"


def run(bench: Bench) -> None:
    namespace(bench)
    large_file(bench)
    appends = bench.row("WebHDFS: 100 appends of 100 bytes", {"Hadoop": 2})
    for system in bench.systems:
        url = f"{system.status()['http']}/webhdfs/v1{bench.root}/log?{USER}&op="
        appends.time(system.name, partial(append, url), prepare=partial(upload, "PUT", url + "CREATE&overwrite=true"))
        appends.agree(system.name, system.digest(f"{bench.root}/log"))


def namespace(bench: Bench) -> None:
    count = bench.scaled(2000)
    for clients in (1, 32):
        title = f"with {clients} client{'s' * (clients > 1)}"
        rows = {name: bench.row(f"WebHDFS: {name}, {title}", {"Hadoop": 2}, "/s", True) for name in OPERATIONS}
        for system in bench.systems:
            http = system.status()["http"]
            # The first round warms the server up.
            rounds = [{name: rate(http, clients, requests(bench, name, count)) for name in rows} for _ in range(3)]
            for name, row in rows.items():
                row.record(system.name, *(rates[name] for rates in rounds[1:]))


def requests(bench: Bench, operation: str, count: int) -> list[bytes]:
    fill = partial(OPERATIONS[operation].format, root=f"/webhdfs/v1{bench.root}", path=bench.root)
    lines = (fill(group=number // FOLDERS_IN_A_GROUP, number=number) for number in range(count))
    return [f"{line}&{USER} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\n\r\n".encode() for line in lines]


def rate(http: str, clients: int, requests: list[bytes]) -> float:
    """Requests a second. It uses bare sockets, since an HTTP library in Python is slower than either server."""
    address, waiting = urlsplit(http), iter(requests)
    with selectors.DefaultSelector() as selector:
        start = time.perf_counter()
        for _ in range(clients):
            connection = socket.create_connection((address.hostname, address.port or 80))
            selector.register(connection, selectors.EVENT_READ, (connection, bytearray()))
            send_next(selector, connection, waiting)
        while selector.get_map():
            for key, _ in selector.select():
                connection, reply = key.data
                reply += (more := connection.recv(1 << 16))
                if not more or not reply.startswith(b"HTTP/1.1 200") or b'"boolean":false' in reply:
                    raise RuntimeError(f"unexpected reply: {reply[:500]!r}")
                if is_whole(reply):
                    reply.clear()
                    send_next(selector, connection, waiting)
        return len(requests) / (time.perf_counter() - start)


def send_next(selector: selectors.BaseSelector, connection: socket.socket, waiting: Iterator[bytes]) -> None:
    if request := next(waiting, None):
        connection.sendall(request)
    else:
        selector.unregister(connection)
        connection.close()


def is_whole(reply: bytearray) -> bool:
    head, _, body = reply.partition(b"\r\n\r\n")
    _, counted, length = head.lower().partition(b"content-length:")
    return len(body) == int(length.split()[0]) if counted else body.endswith(b"0\r\n\r\n")


def large_file(bench: Bench) -> None:
    write = bench.row("WebHDFS: write 1 GiB", {"Hadoop": 2})
    read = bench.row("WebHDFS: read 1 GiB", {"Hadoop": 2})
    large, stored = inputs.words(bench.scaled(1 << 30)), f"{bench.root}/large"
    read.agree("the original", digest_of_file(large))
    for system in bench.systems:
        url = f"{system.status()['http']}/webhdfs/v1{stored}?{USER}&op="
        write.time(system.name, partial(curl, system, url + "CREATE", "-T", str(large)), partial(system.remove, stored))
        read.time(system.name, partial(curl, system, url + "OPEN", "-o", "/dev/null"))
        curl(system, url + "OPEN", "-o", str(fetched := bench.work / "fetched"))
        read.agree(system.name, digest_of_file(fetched))
        fetched.unlink()


def curl(system: System, url: str, *options: str) -> None:
    system.run("curl", "--silent", "--show-error", "--fail", "--location", "--noproxy", "*", *options, url)


def append(url: str) -> None:
    for number in range(100):
        upload("POST", url + "APPEND", b"%99d\n" % number)


def upload(method: str, url: str, data: bytes = b"") -> None:
    for body in (b"", data):
        address = urlsplit(url)
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(method, f"{address.path}?{address.query}", body)
        reply = connection.getresponse()
        if reply.status >= 400:
            raise RuntimeError(reply.read().decode())
        url = reply.headers.get("Location", "")
        connection.close()
