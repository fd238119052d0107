//! What the master and the workers do alike: folders, ports, logs, and knowing when to stop.

use std::{
    fs::{self, File},
    io::{self, Write},
    net::{IpAddr, SocketAddr},
    os::unix::fs::DirBuilderExt,
    path::Path,
    thread,
    time::Duration,
};

use minidfs_client::home::{Home, ProcessLock};
use minidfs_protocol::{
    Context, Result, bail,
    credentials::Secret,
    error,
    gate::{Gate, IpNet},
    os,
};
use tokio::{
    net::{TcpListener, TcpSocket},
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

/// A job's many reducers, or a copy's many files, connect all at once.
const BACKLOG: u32 = 4096;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Let everyone on this network use the files without the secret
    #[arg(long, value_name = "CIDR", value_parser = parse_network)]
    pub trust: Vec<IpNet>,
    /// Another host name that means this machine
    #[arg(long, value_name = "HOST")]
    pub alias: Vec<String>,
    #[arg(long, hide = true, value_enum, default_value_t = Lifetime::Foreground)]
    pub lifetime: Lifetime,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Lifetime {
    Foreground,
    /// Outlives the terminal that started it.
    Detached,
    /// Ends when its standard input closes.
    Throwaway,
}

pub fn parse_network(text: &str) -> Result<IpNet, &'static str> {
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "expected a network such as 10.0.0.0/24")
}

pub fn parse_user(name: &str) -> Result<String, &'static str> {
    let is_plain = name.starts_with(char::is_alphanumeric) && !name.contains(['/', ':', ' ']);
    is_plain.then(|| name.to_owned()).ok_or("expected a name such as hadoop")
}

impl Args {
    pub fn gate(&self, secret: &Secret) -> Gate {
        Gate::new(secret.clone()).trusting(&self.trust).known_as(&self.alias)
    }

    /// Runs a server with `dir` to itself. The server is handed the token that tells it to stop.
    pub fn run(&self, dir: &Path, server: impl AsyncFnOnce(CancellationToken) -> Result<()>) -> Result<()> {
        if self.lifetime != Lifetime::Foreground {
            let _ = nix::unistd::setsid();
        }
        // A log that cannot be written, as on a full disk, is no reason to stop.
        tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).log_internal_errors(false).init();
        os::raise_open_file_limit();
        create_private_dir(dir)?;
        let Some(lock) = ProcessLock::acquire(dir)? else {
            let holder = ProcessLock::holder(dir)?.unwrap_or_default();
            bail!(AlreadyExists, "{} is in use by process {holder}; `minidfs stop` ends it", dir.display());
        };
        // The lock must last until the process is gone, and its ports and files with it.
        std::mem::forget(lock);
        let threads = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8));
        crate::block_on_threads(threads, async {
            let shutdown = crate::signals::on_interrupt()?;
            // Past `ulimit -f`, a write then fails as on a full disk, instead of ending the process.
            let _file_too_large = signal(SignalKind::from_raw(nix::libc::SIGXFSZ))?;
            match self.lifetime {
                Lifetime::Foreground => {}
                Lifetime::Detached => {
                    let name = dir.file_name().unwrap_or_default().to_string_lossy();
                    tokio::spawn(super::logs::keep_short(Home::find()?.log_file(&name)));
                }
                Lifetime::Throwaway => {
                    let (home, shutdown) = (Home::find()?, shutdown.clone());
                    thread::spawn(move || {
                        super::throwaway::await_end(&home);
                        shutdown.cancel();
                    });
                }
            }
            server(shutdown).await
        })
    }
}

/// `option` is the one that chooses another port.
pub async fn listen(ip: IpAddr, port: u16, option: &str) -> Result<TcpListener> {
    let address = SocketAddr::new(ip, port);
    let bind = || {
        let socket = if ip.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    let mut outcome = bind();
    // A process that was just killed lets go of its lock a moment before its ports.
    for _ in 0..10 {
        if outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse) {
            tokio::time::sleep(Duration::from_millis(10)).await;
            outcome = bind();
        }
    }
    outcome.map_err(|cause| match cause.kind() {
        io::ErrorKind::AddrInUse => {
            error!(AlreadyExists, "port {port} is in use by another program; choose one with {option}, or 0 for any")
        }
        _ => error!(Io, "cannot listen on {address}: {cause}; check --bind and {option}"),
    })
}

/// Other users of the machine must not read blocks or the secret straight from the disk.
pub fn create_private_dir(dir: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    builder.recursive(true).mode(0o700).create(dir).context(|| format!("cannot make the folder {}", dir.display()))
}

/// Replaces a file whole and durably. Only its owner can read it.
pub fn publish(file: &Path, contents: &[u8]) -> Result<()> {
    let dir = file.parent().expect("a file is in a folder");
    let write = || -> io::Result<()> {
        let mut partial = tempfile::NamedTempFile::new_in(dir)?;
        partial.write_all(contents)?;
        partial.as_file().sync_data()?;
        partial.persist(file)?;
        File::open(dir)?.sync_all()
    };
    write().context(|| format!("cannot write {}", file.display()))
}
