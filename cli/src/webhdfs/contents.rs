//! Reading and writing a file's bytes. Each takes two requests: the first is answered with a redirect, and the second
//! carries the data. The redirect holds no state, so a client may use it again and again.

use axum::{
    Json,
    body::Body,
    extract::Request,
    http::{
        StatusCode,
        header::{CONTENT_LENGTH, CONTENT_TYPE, EXPECT, HOST, LOCATION},
    },
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use minidfs_client::dfs::{CreateOptions, FileReader, FileWriter};
use minidfs_protocol::{
    DfsPath, Error, ErrorKind, Result, bail, error,
    messages::namenode::{CheckAccess, Delete, RecoverLease, WRITE},
};
use serde_json::json;

use super::Web;

/// Marks the second request, as in Hadoop's HttpFS. A client that knows may send it first.
const DATA_PARAMETER: &str = "data";

pub async fn open(web: &Web, request: Request) -> Result<Response> {
    let offset = web.query.number::<u64>("offset")?.unwrap_or(0);
    let end = offset.saturating_add(web.query.number("length")?.unwrap_or(u64::MAX));
    // Some clients take whatever the second request brings for data, so the first one makes the same checks.
    let mut reader = web.client.open_range(&web.path, offset..end).await.map_err(|error| match error.kind {
        ErrorKind::NotFound if error.message.contains("does not exist") => {
            error!(NotFound, "File {} not found. {error}", web.path)
        }
        _ => error,
    })?;
    if offset >= reader.len().max(1) {
        bail!(Io, "Offset={offset} out of the range [0, {}); OPEN, path={}", reader.len(), web.path);
    }
    if !web.query.flag(DATA_PARAMETER, false)? {
        return redirect(web, request).await;
    }
    let end = end.min(reader.len());
    // Reading before the status goes out lets a lost first block be an error. Later, we can only hang up.
    let first = next_chunk(&mut reader, end).await?;
    let rest = stream::try_unfold(reader, move |mut reader| async move {
        Ok::<_, Error>(next_chunk(&mut reader, end).await?.map(|chunk| (chunk, reader)))
    });
    let headers = [(CONTENT_TYPE, "application/octet-stream".to_owned()), (CONTENT_LENGTH, (end - offset).to_string())];
    Ok((headers, Body::from_stream(stream::iter(first.map(Ok)).chain(rest))).into_response())
}

async fn next_chunk(reader: &mut FileReader, end: u64) -> Result<Option<axum::body::Bytes>> {
    Ok(if reader.position() < end { Some(reader.read_chunk().await?) } else { None })
}

pub async fn checksum(web: &Web, request: Request) -> Result<Response> {
    if !web.query.flag(DATA_PARAMETER, false)? {
        web.status().await?;
        return redirect(web, request).await;
    }
    let checksum = web.client.file_checksum(&web.path).await?;
    // HDFS sends the whole of the buffer that holds an MD5 checksum, and clients compare the text.
    let width = if checksum.algorithm.starts_with("MD5") { 64 } else { 0 };
    let bytes = format!("{:0<width$}", hex::encode(&checksum.bytes));
    let answer = json!({"algorithm": checksum.algorithm, "bytes": bytes, "length": checksum.bytes.len()});
    Ok(Json(json!({"FileChecksum": answer})).into_response())
}

pub async fn create(web: &Web, request: Request) -> Result<Response> {
    let (mode, umask) = web.query.creation_mode(0o644)?;
    let options = CreateOptions {
        overwrite: web.query.flag("overwrite", false)? || web.query.lists("createflag", "OVERWRITE"),
        create_parents: web.query.flag("createparent", true)?,
        mode,
        umask: Some(umask),
        replication: web.query.number("replication")?,
        block_size: web.query.number("blocksize")?,
        expect_data: request.headers().get(CONTENT_LENGTH).is_some_and(|length| length != "0"),
    };
    if !web.query.flag(DATA_PARAMETER, false)? {
        return redirect(web, request).await;
    }
    let location = format!("webhdfs://{}{}", host(&request)?, &request.uri().path()[super::PREFIX.len()..]);
    let writer = match web.client.create(&web.path, &options).await {
        Ok(writer) => writer,
        Err(error) => return discard(request).await.and(Err(error)),
    };
    let this_file = DfsPath::of_inode(writer.status().id);
    if let Err(error) = write(writer, request).await {
        // Part of an upload must not pass for the whole of it.
        let _ = web.call(Delete { path: this_file, recursive: false }).await;
        return Err(error);
    }
    Ok((StatusCode::CREATED, [(LOCATION, location)]).into_response())
}

pub async fn append(web: &Web, request: Request) -> Result<Response> {
    if !web.query.flag(DATA_PARAMETER, false)? {
        web.call(CheckAccess { path: web.path(), access: WRITE }).await?;
        return redirect(web, request).await;
    }
    let writer = match web.client.append(&web.path, false).await {
        Ok(writer) => writer,
        Err(error) => return discard(request).await.and(Err(error)),
    };
    let this_file = DfsPath::of_inode(writer.status().id);
    if let Err(error) = write(writer, request).await {
        // The next append should not have to wait for this one's lease to run out.
        let _ = web.call(RecoverLease { path: this_file }).await;
        return Err(error);
    }
    Ok(().into_response())
}

async fn write(mut writer: FileWriter, request: Request) -> Result<()> {
    let mut body = request.into_body().into_data_stream();
    while let Some(bytes) = body.next().await {
        writer.write_bytes(bytes.map_err(|cause| error!(Io, "the upload broke off: {cause}"))?).await?;
    }
    writer.close().await
}

async fn redirect(web: &Web, request: Request) -> Result<Response> {
    let (uri, as_json) = (request.uri(), web.query.flag("noredirect", false)?);
    // The path stays as it came, still encoded. Java's client expects `offset` not to be the first parameter.
    let location =
        format!("http://{}{}?{DATA_PARAMETER}=true&{}", host(&request)?, uri.path(), uri.query().unwrap_or_default());
    discard(request).await?;
    Ok(if as_json {
        Json(json!({"Location": location})).into_response()
    } else {
        (StatusCode::TEMPORARY_REDIRECT, [(LOCATION, location)]).into_response()
    })
}

/// Reads a body that is of no use. A client that is cut off while it sends would never see our answer.
async fn discard(request: Request) -> Result<()> {
    if !request.headers().contains_key(EXPECT) {
        let mut body = request.into_body().into_data_stream();
        while let Some(Ok(_)) = body.next().await {}
    }
    Ok(())
}

fn host(request: &Request) -> Result<&str> {
    let host = request.headers().get(HOST).and_then(|host| host.to_str().ok());
    host.ok_or_else(|| error!(InvalidArgument, "the request needs a Host header"))
}
