//! How a JVM reaches the cluster. It uses Hadoop's own client, which needs an `hdfs://` address that is right on its
//! host, and from another host than the master's a token.

use minidfs_client::{address::Address, home::Home};
use minidfs_formats::Files;
use minidfs_protocol::{Result, Settings, messages::namenode::GetRpcPort, settings::cluster};

/// `Bridge.java` reads these.
const CLUSTER: &str = "minidfs.java.cluster";
const ALIASES: &str = "minidfs.java.aliases";
pub const TOKEN: &str = "minidfs.java.token";

/// The settings that lead a driver to the cluster.
pub fn describe(files: &Files) -> Result<Settings> {
    let (session, mut settings) = (files.session(), Settings::default());
    let mut uri = session.cluster_uri()?.to_owned();
    if uri.starts_with("webhdfs:") {
        uri = hdfs_uri(files)?;
        settings.set(cluster::DEFAULT_FS, &uri);
    }
    let endpoint = Home::find()?.endpoint()?.filter(|endpoint| endpoint.hdfs == uri);
    settings.set_text(CLUSTER, uri);
    settings.set_text(ALIASES, endpoint.map(|endpoint| endpoint.aliases.join(",")).unwrap_or_default());
    Ok(settings)
}

/// The driver's name for the master, such as `localhost`, may mean something else on a task's host. It becomes an
/// alias of the name that the worker uses.
pub fn redirect(files: &Files, job: &mut Settings) -> Result<()> {
    let Some(drivers) = job.text(CLUSTER).and_then(|uri| Address::of_url(uri).ok()) else { return Ok(()) };
    let ours = master(files)?;
    if drivers.host != ours.host && !(drivers.is_loopback() && ours.is_loopback()) {
        let aliases = format!("{},{}", drivers.host, job.text(ALIASES).unwrap_or_default());
        job.set_text(ALIASES, aliases);
        job.set_text(CLUSTER, hdfs_uri(files)?);
    }
    Ok(())
}

/// It is empty on the master's host, which admits a JVM by its user. It goes by pipe, and never into a setting.
pub fn token(files: &Files) -> String {
    let credential = files.session().caller().ok().and_then(|caller| caller.credential());
    let is_needed = master(files).is_ok_and(|master| !master.is_loopback());
    credential.filter(|_| is_needed).map(|credential| credential.files_token()).unwrap_or_default()
}

fn master(files: &Files) -> Result<Address> {
    Address::of_url(files.session().caller()?.url())
}

fn hdfs_uri(files: &Files) -> Result<String> {
    let port = files.block_on(files.session().caller()?.call(&GetRpcPort))?;
    Ok(format!("hdfs://{}:{port}", master(files)?.host))
}
