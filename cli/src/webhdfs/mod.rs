//! WebHDFS: the file system over plain HTTP, as `/webhdfs/v1/PATH?op=NAME`.
//!
//! It only translates. Each operation becomes a call to the NameNode, or a read or a write by our own client.
//!
//! HDFS redirects a read or a write to a DataNode, whose address a client outside a container often cannot reach.
//! Clients expect the redirect, so we send one too, but back to the address that the client has just used.

mod attributes;
mod contents;
mod files;
mod forms;
mod query;
mod snapshots;

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
    routing::any,
};
use minidfs_client::dfs::Client;
use minidfs_namenode::{NameNode, Operation};
use minidfs_protocol::{
    DfsPath, Error, Result, bail,
    credentials::Clearance,
    error,
    messages::namenode::{AclChange, FileStatus, GetFileStatus},
};
use percent_encoding::percent_decode_str;
use query::Query;
use serde_json::{Value, json};

const PREFIX: &str = "/webhdfs/v1";
/// Who a caller is that states no name, as in Hadoop.
const ANONYMOUS: &str = "dr.who";

/// One request.
struct Web {
    namenode: NameNode,
    /// Speaks for the caller.
    client: Client,
    path: DfsPath,
    query: Query,
}

/// `client` is a client of `namenode`, and moves the data.
pub fn router(namenode: NameNode, client: Client) -> Router {
    let routes = [PREFIX.to_owned(), format!("{PREFIX}/"), format!("{PREFIX}/{{*path}}")];
    routes.iter().fold(Router::new(), |router, route| router.route(route, any(serve))).with_state((namenode, client))
}

async fn serve(State((namenode, client)): State<(NameNode, Client)>, request: Request) -> Response {
    // A task of its own outlives a client that hangs up, so a broken upload is always cleared away.
    let outcome = tokio::spawn(async move { operate(namenode, &client, request).await }).await;
    outcome.unwrap_or_else(|cause| Err(error!(Io, "{cause}"))).unwrap_or_else(refusal)
}

async fn operate(namenode: NameNode, client: &Client, request: Request) -> Result<Response> {
    if request.extensions().get::<Clearance>().is_none() {
        bail!(Unauthenticated, "not admitted");
    }
    let query = Query::parse(request.uri())?;
    let path = percent_decode_str(&request.uri().path()[PREFIX.len()..]).decode_utf8();
    let path = DfsPath::root().join(&path.map_err(|_| error!(InvalidArgument, "the path is not UTF-8"))?);
    let user = query.text("doas").or(query.text("user.name")).unwrap_or(ANONYMOUS);
    let operation = query.required("op")?.to_ascii_uppercase();
    let web = &Web { namenode, client: client.as_user(user), path: path?, query };
    let method = request.method().clone();
    let answer = match (&method, operation.as_str()) {
        (&Method::GET, "OPEN") => return contents::open(web, request).await,
        (&Method::GET, "GETFILECHECKSUM") => return contents::checksum(web, request).await,
        (&Method::PUT, "CREATE") => return contents::create(web, request).await,
        (&Method::POST, "APPEND") => return contents::append(web, request).await,
        (&Method::GET, "LISTSTATUS") => return files::list(web).await,
        (&Method::GET, "LISTSTATUS_BATCH") => return files::list_batch(web).await,
        (&Method::GET, operation) => get(web, operation).await?,
        (&Method::PUT, operation) => put(web, operation).await?,
        (&Method::POST, "CONCAT") => files::concat(web).await?,
        (&Method::POST, "TRUNCATE") => files::truncate(web).await?,
        (&Method::DELETE, "DELETE") => files::delete(web).await?,
        (&Method::DELETE, "DELETESNAPSHOT") => snapshots::delete(web).await?,
        _ => return Err(unknown(&operation, &method)),
    };
    Ok(answer.map(Json).map_or_else(|| ().into_response(), IntoResponse::into_response))
}

/// The JSON of a reply, if it has a body.
type Answer = Result<Option<Value>>;

async fn get(web: &Web, operation: &str) -> Answer {
    Ok(Some(match operation {
        "GETFILESTATUS" | "GETFILELINKSTATUS" => json!({"FileStatus": forms::status(&web.status().await?, "")}),
        "GETCONTENTSUMMARY" => files::content_summary(web).await?,
        "GETQUOTAUSAGE" => files::quota_usage(web).await?,
        "GETFILEBLOCKLOCATIONS" => forms::block_locations(&files::locate(web).await?),
        "GET_BLOCK_LOCATIONS" => files::located_blocks(web).await?,
        "GETHOMEDIRECTORY" => json!({"Path": web.home()}),
        "GETTRASHROOT" => json!({"Path": format!("{}/.Trash", web.home())}),
        "GETTRASHROOTS" => files::trash_roots(web).await?,
        "GETSERVERDEFAULTS" => files::server_defaults(web).await?,
        "GETSTATUS" => files::capacity(web).await?,
        "GETDELEGATIONTOKEN" => json!({"Token": null}),
        "GETECPOLICY" => web.status().await.map(|_| Value::Null)?,
        "GETLINKTARGET" => bail!(Io, "Path {} is not a symbolic link", web.status().await?.path),
        "CHECKACCESS" => return attributes::check_access(web).await,
        "GETACLSTATUS" => attributes::acl_status(web).await?,
        "GETXATTRS" => attributes::get_xattrs(web).await?,
        "LISTXATTRS" => attributes::list_xattrs(web).await?,
        "GETSNAPSHOTDIFF" => snapshots::diff(web).await?,
        "GETSNAPSHOTLIST" => snapshots::list(web).await?,
        "GETSNAPSHOTTABLEDIRECTORYLIST" => snapshots::list_snapshottable(web).await?,
        // Java's client falls back to GETSNAPSHOTDIFF on this answer.
        "GETSNAPSHOTDIFFLISTING" | "GETSTORAGEPOLICY" | "GETALLSTORAGEPOLICY" | "GETECPOLICIES" | "GETECCODECS" => {
            return Err(unsupported(operation));
        }
        _ => return Err(unknown(operation, &Method::GET)),
    }))
}

async fn put(web: &Web, operation: &str) -> Answer {
    match operation {
        "MKDIRS" => files::mkdirs(web).await,
        "RENAME" => files::rename(web).await,
        "SETREPLICATION" => files::set_replication(web).await,
        "SETTIMES" => files::set_times(web).await,
        "SETOWNER" => attributes::set_owner(web).await,
        "SETPERMISSION" => attributes::set_permission(web).await,
        "SETQUOTA" => attributes::set_quota(web).await,
        "MODIFYACLENTRIES" => attributes::change_acl(web, AclChange::Modify(web.query.acl(true)?)).await,
        "REMOVEACLENTRIES" => attributes::change_acl(web, AclChange::Remove(web.query.acl(false)?)).await,
        "SETACL" => attributes::change_acl(web, AclChange::Set(web.query.acl(true)?)).await,
        "REMOVEDEFAULTACL" => attributes::change_acl(web, AclChange::RemoveDefault).await,
        "REMOVEACL" => attributes::change_acl(web, AclChange::RemoveAll).await,
        "SETXATTR" => attributes::set_xattr(web).await,
        "REMOVEXATTR" => attributes::remove_xattr(web).await,
        "ALLOWSNAPSHOT" => snapshots::allow(web, true).await,
        "DISALLOWSNAPSHOT" => snapshots::allow(web, false).await,
        "CREATESNAPSHOT" => snapshots::create(web).await,
        "RENAMESNAPSHOT" => snapshots::rename(web).await,
        "CREATESYMLINK"
        | "SETSTORAGEPOLICY"
        | "SATISFYSTORAGEPOLICY"
        | "SETQUOTABYSTORAGETYPE"
        | "SETECPOLICY"
        | "ENABLEECPOLICY"
        | "DISABLEECPOLICY"
        | "RENEWDELEGATIONTOKEN"
        | "CANCELDELEGATIONTOKEN" => Err(unsupported(operation)),
        _ => Err(unknown(operation, &Method::PUT)),
    }
}

impl Web {
    async fn call<C: Operation>(&self, message: C) -> Result<C::Reply> {
        self.namenode.call(self.client.caller().user(), None, &message).await
    }

    /// For an operation whose reply has no body.
    async fn change<C: Operation<Reply = ()>>(&self, message: C) -> Answer {
        self.call(message).await.map(|()| None)
    }

    /// For an operation that answers `{"boolean": ..}`.
    async fn attempt<C: Operation<Reply = bool>>(&self, message: C) -> Answer {
        Ok(Some(json!({"boolean": self.call(message).await?})))
    }

    fn path(&self) -> DfsPath {
        self.path.clone()
    }

    fn home(&self) -> String {
        format!("/user/{}", self.client.caller().user())
    }

    async fn status(&self) -> Result<FileStatus> {
        let status = self.call(GetFileStatus { path: self.path(), with_locations: false }).await?;
        status.ok_or_else(|| error!(NotFound, "File does not exist: {}", self.path))
    }
}

/// Java's client recognises an older server by these words.
fn unknown(operation: &str, method: &Method) -> Error {
    error!(
        InvalidArgument,
        "Invalid value for webhdfs parameter \"op\": {operation} is not a valid {method} operation."
    )
}

fn unsupported(operation: &str) -> Error {
    error!(Unsupported, "op={operation} is not supported")
}

fn refusal(error: Error) -> Response {
    let class = error.kind.java_class();
    let exception = json!({"exception": class.rsplit('.').next(), "javaClassName": class, "message": error.message});
    let status = StatusCode::from_u16(error.kind.http_status()).expect("each kind has a valid status");
    (status, Json(json!({"RemoteException": exception}))).into_response()
}
