//! Finding the cluster, and reading the paths that users type.

use std::{env, path::Path, sync::Arc};

use minidfs_protocol::{
    Context, DfsPath, Error, Result, Settings, bail,
    call::Caller,
    credentials::Secret,
    error,
    messages::{
        jobs::{LAUNCH_VARIABLE, TaskLaunch},
        namenode::GetServerDefaults,
    },
    os,
    settings::cluster,
};

use crate::{
    FsPath,
    address::{Address, FsUrl},
    dfs::{Client, LocalWorker},
    home::{Endpoint, Home},
    site::with_site_settings,
};

const USUAL_HTTP_PORT: u16 = 9870;
/// The ports that tutorials print. On this machine they mean our cluster, whichever ports it really has.
const USUAL_HDFS_PORTS: [u16; 2] = [9000, 8020];

/// One user's view of one cluster and of the local disk. Clones share their connections.
#[derive(Clone)]
pub struct Session(Arc<Inner>);

struct Inner {
    settings: Settings,
    user: String,
    /// Whether a path that names no file system is a local one.
    local_by_default: bool,
    /// The error is for whoever needs a cluster in a session that has none.
    cluster: Result<Cluster>,
}

struct Cluster {
    caller: Caller,
    client: Client,
    /// What stands before a path in its URI, such as `hdfs://localhost:9000`.
    uri: String,
    /// Known when the cluster is the one on this machine.
    endpoint: Option<Endpoint>,
}

pub fn no_cluster(home: &Home) -> Error {
    error!(Unavailable, "no cluster is running in {}; start one with `minidfs start`", home.dir().display())
}

impl Session {
    /// Finds the cluster that `fs.defaultFS` names, or else the one in `MINIDFS_HOME`. `settings` override those of
    /// `HADOOP_CONF_DIR`, which override those that the cluster was started with.
    pub async fn discover(settings: Settings) -> Result<Self> {
        Self::in_home(&Home::find()?, settings).await
    }

    pub async fn in_home(home: &Home, settings: Settings) -> Result<Self> {
        let given = with_site_settings(&settings)?;
        let named: Option<FsUrl> = given.get(cluster::DEFAULT_FS)?.map(|url| url.parse()).transpose()?;
        let endpoint = home.endpoint()?.filter(|endpoint| named.as_ref().is_none_or(|url| serves(endpoint, url)));
        let mut settings = endpoint.as_ref().map(|endpoint| endpoint.settings.clone()).unwrap_or_default();
        settings.extend(&given);
        let stated_user = env::var("HADOOP_USER_NAME").ok().filter(|name| !name.is_empty());
        let user = stated_user.or_else(|| Some(endpoint.as_ref()?.user.clone())).unwrap_or_else(os::login_name);

        let local_by_default = named == Some(FsUrl::Local);
        let cluster = match (endpoint, named) {
            (Some(endpoint), _) => {
                let caller = Caller::new(&endpoint.http, &user, home.secret()?.map(|it| it.reveal()).as_deref());
                Ok(Cluster::new(caller, &settings, None, endpoint.hdfs.clone(), Some(endpoint))?)
            }
            (None, Some(FsUrl::Local)) => Err(no_cluster(home)),
            (None, Some(FsUrl::Http(address))) => {
                Ok(reach(home, &settings, &user, &address, format!("webhdfs://{address}")).await?)
            }
            (None, Some(FsUrl::Hdfs(Some(address)))) if !address.is_loopback() => {
                let http = settings.get(cluster::HTTP_ADDRESS)?.map(|text| text.parse::<Address>()).transpose()?;
                let http = Address { host: address.host.clone(), port: http.and_then(|http| http.port) };
                Ok(reach(home, &settings, &user, &http, format!("hdfs://{address}")).await?)
            }
            (None, Some(FsUrl::Hdfs(Some(address)))) if home.endpoint()?.is_some() => bail!(
                InvalidArgument,
                "fs.defaultFS is hdfs://{address}, which is not the cluster in {}; check -fs and HADOOP_CONF_DIR",
                home.dir().display()
            ),
            (None, _) => return Err(no_cluster(home)),
        };
        if let (Ok(cluster), false) = (&cluster, local_by_default) {
            settings.set(cluster::DEFAULT_FS, &cluster.uri);
        }
        Ok(Self(Arc::new(Inner { settings, user, local_by_default, cluster })))
    }

    /// The session of a task attempt: its job's settings, its user and its token.
    pub fn for_task(launch: &TaskLaunch) -> Result<Self> {
        let settings = launch.spec.settings.clone();
        let named = settings.get(cluster::DEFAULT_FS)?;
        let local_by_default = named.as_ref().is_some_and(|url| url.parse() == Ok(FsUrl::Local));
        let uri = named.filter(|_| !local_by_default).unwrap_or_else(|| "hdfs://".to_owned());
        let caller = Caller::new(&launch.master_url, &launch.user, Some(&launch.token));
        let worker = LocalWorker { node: launch.worker.clone(), datanode_dir: launch.datanode_dir.clone() };
        let cluster = Ok(Cluster::new(caller, &settings, Some(worker), uri, None)?);
        Ok(Self(Arc::new(Inner { settings, user: launch.user.clone(), local_by_default, cluster })))
    }

    /// A session with the local disk alone.
    pub fn local(settings: Settings) -> Self {
        let cluster = Err(error!(Unsupported, "only local paths can be used here"));
        Self(Arc::new(Inner { settings, user: os::login_name(), local_by_default: true, cluster }))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub fn user(&self) -> &str {
        &self.0.user
    }

    /// For calls to the master. They ride out its restart.
    pub fn caller(&self) -> Result<&Caller> {
        Ok(&self.cluster()?.caller)
    }

    pub fn dfs(&self) -> Result<&Client> {
        Ok(&self.cluster()?.client)
    }

    /// Such as `hdfs://localhost:9000`.
    pub fn cluster_uri(&self) -> Result<&str> {
        Ok(&self.cluster()?.uri)
    }

    fn cluster(&self) -> Result<&Cluster> {
        self.0.cluster.as_ref().map_err(Clone::clone)
    }

    /// Reads a URI or a path. A relative one starts at `/user/NAME` in the cluster, or at the current local folder.
    pub fn path(&self, text: &str) -> Result<FsPath> {
        let (start, path) = self.starting_point(text, self.0.local_by_default)?;
        start.join(path)
    }

    /// The same, but a path that names no file system is a local one, as the source of `-put` is.
    pub fn local_path(&self, text: &str) -> Result<FsPath> {
        let (start, path) = self.starting_point(text, true)?;
        start.join(path)
    }

    pub fn cluster_path(&self, path: DfsPath) -> FsPath {
        FsPath::in_cluster(self, path)
    }

    pub fn home_folder(&self) -> Result<DfsPath> {
        DfsPath::root().join(&format!("user/{}", self.0.user))
    }

    pub(crate) fn is_local_by_default(&self) -> bool {
        self.0.local_by_default
    }

    /// The folder that `text` starts from, and the rest of it.
    pub(crate) fn starting_point<'a>(&self, text: &'a str, local_by_default: bool) -> Result<(FsPath, &'a str)> {
        if text.is_empty() {
            bail!(InvalidPath, "Can not create a Path from an empty string");
        }
        let (url, path) = FsUrl::split(text)?;
        let is_absolute = path.starts_with('/');
        if url.as_ref().map_or(local_by_default, |url| *url == FsUrl::Local) {
            let start = if is_absolute { "/".into() } else { env::current_dir().context(|| "no current folder")? };
            return Ok((FsPath::on_disk(self, &start)?, path));
        }
        let cluster = self.cluster()?;
        if url.is_some_and(|url| !cluster.answers_to(&url)) {
            bail!(
                InvalidPath,
                "Wrong FS: {text}, expected: {}; `minidfs start --alias HOST` gives this cluster another name",
                cluster.uri
            );
        }
        Ok((self.cluster_path(if is_absolute { DfsPath::root() } else { self.home_folder()? }), path))
    }
}

impl Cluster {
    fn new(
        caller: Caller,
        settings: &Settings,
        worker: Option<LocalWorker>,
        uri: String,
        endpoint: Option<Endpoint>,
    ) -> Result<Self> {
        let caller = caller.with_patience(settings.get(cluster::PATIENCE)?);
        Ok(Self { client: Client::new(caller.clone(), settings, worker)?, caller, uri, endpoint })
    }

    fn answers_to(&self, url: &FsUrl) -> bool {
        match (&self.endpoint, url) {
            (Some(endpoint), _) => serves(endpoint, url),
            (None, FsUrl::Hdfs(Some(address)) | FsUrl::Http(address)) => match Address::of_url(&self.uri) {
                Ok(ours) => ours.host == address.host || address.is_loopback() && ours.is_loopback(),
                Err(_) => true,
            },
            (None, _) => true,
        }
    }
}

/// Whether a session whose default file system is `url` should use the local cluster.
fn serves(endpoint: &Endpoint, url: &FsUrl) -> bool {
    let (address, our_url, usual_ports) = match url {
        FsUrl::Local | FsUrl::Hdfs(None) => return true,
        FsUrl::Hdfs(Some(address)) => (address, &endpoint.hdfs, &USUAL_HDFS_PORTS[..]),
        FsUrl::Http(address) => (address, &endpoint.http, &[][..]),
    };
    let Ok(ours) = Address::of_url(our_url) else { return false };
    let mut names = endpoint.aliases.iter().cloned().chain([ours.host, os::host_name()]);
    (address.is_loopback() || names.any(|name| name.eq_ignore_ascii_case(&address.host)))
        && address.port.is_none_or(|port| Some(port) == ours.port || usual_ports.contains(&port))
}

/// Checks that a master elsewhere answers, so that a mistyped address fails at once.
async fn reach(home: &Home, settings: &Settings, user: &str, http: &Address, uri: String) -> Result<Cluster> {
    let url = format!("http://{}:{}", http.host, http.port.unwrap_or(USUAL_HTTP_PORT));
    let credential = match secret_for_another_host(home, settings) {
        Ok(Some(secret)) => Some(secret.reveal()),
        Ok(None) => token_of_our_task(&url),
        Err(unreadable) => Some(token_of_our_task(&url).ok_or(unreadable)?),
    };
    let caller = Caller::new(&url, user, credential.as_deref());
    match caller.call(&GetServerDefaults).await {
        Ok(defaults) => {
            let mut cluster = Cluster::new(caller, settings, None, uri, None)?;
            // Whoever reaches the master through a published port must reach the DataNodes that way too.
            if http.is_loopback() || defaults.published.names(&http.host) {
                cluster.client = cluster.client.through(defaults.published.resolve().await);
            }
            Ok(cluster)
        }
        Err(error) => Err(Error::new(error.kind, format!("{error} (the cluster was named by -fs or fs.defaultFS)"))),
    }
}

/// A command that a task runs cannot read the secret, and has the task's own access to the task's master.
fn token_of_our_task(master_url: &str) -> Option<String> {
    let launch: TaskLaunch = serde_json::from_slice(&std::fs::read(env::var_os(LAUNCH_VARIABLE)?).ok()?).ok()?;
    (launch.master_url == master_url).then_some(launch.token)
}

/// The secret of a master in this home would mean nothing to another master.
fn secret_for_another_host(home: &Home, settings: &Settings) -> Result<Option<Secret>> {
    match settings.get(cluster::SECRET_FILE)? {
        Some(file) => crate::home::read_secret(Path::new(&file)).map(Some),
        None if home.master_dir().exists() => Ok(None),
        None => home.secret(),
    }
}
