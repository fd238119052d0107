//! `minidfs oiv`: the namespace as text, from a backup or from the running cluster.
//!
//! A backup is read by restoring it to a temporary folder and opening a NameNode there, so no second program has to
//! understand the stored format.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::Parser;
use jiff::tz::TimeZone;
use minidfs_client::Session;
use minidfs_namenode::{NameNode, NameNodeConfig};
use minidfs_protocol::{
    Context, DfsPath, Error, ErrorKind, Result, Settings,
    credentials::Secret,
    messages::namenode::{Inspect, InspectedEntry, Inspection},
    settings::storage,
};

use crate::{
    shell::{list::permissions, wait_until},
    times,
};

/// Print the namespace, from a backup or from the running cluster
#[derive(Parser)]
#[command(name = "minidfs oiv")]
struct Args {
    /// The format
    #[arg(short, long, value_enum, ignore_case = true, default_value_t = Processor::Delimited)]
    processor: Processor,
    /// A file from `dfsadmin -backup` or `-fetchImage` [default: the running cluster]
    #[arg(short, long = "inputFile", value_name = "FILE")]
    input: Option<PathBuf>,
    /// [default: standard output]
    #[arg(short, long = "outputFile", value_name = "FILE")]
    output: Option<PathBuf>,
    /// What separates the columns of Delimited [default: a tab]
    #[arg(long, default_value = "\t", hide_default_value = true)]
    delimiter: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Processor {
    Delimited,
    Xml,
    /// One object on each line
    Json,
}

const COLUMNS: [&str; 12] = [
    "Path",
    "Replication",
    "ModificationTime",
    "AccessTime",
    "PreferredBlockSize",
    "BlocksCount",
    "FileSize",
    "NSQUOTA",
    "DSQUOTA",
    "Permission",
    "UserName",
    "GroupName",
];

pub fn main(args: Vec<OsString>, settings: Settings) -> Result<ExitCode> {
    let args = args.into_iter().map(|word| if word == "-delimiter" { "--delimiter".into() } else { word });
    let args = Args::parse_from(["minidfs oiv".into()].into_iter().chain(args));
    crate::block_on(async {
        let Some(backup) = &args.input else {
            let session = Session::discover(settings).await?;
            return dump(&args, async |request| session.caller()?.call(request).await).await;
        };
        const READER: &str = "oiv";
        let folder = minidfs_protocol::os::private_temp_dir()?;
        let dir = folder.path().join("namenode");
        minidfs_namenode::restore(&dir, backup)?;
        // No worker will report to this NameNode, so it must not wait for any.
        let mut settings = settings;
        settings.set(storage::DEAD_AFTER, 0);
        let namenode =
            NameNode::open(NameNodeConfig { dir, settings, secret: Secret::generate(), superuser: READER.to_owned() })?;
        let running = namenode.clone();
        tokio::spawn(async move { running.run(Default::default()).await });
        let root = Inspect { path: DfsPath::root(), start_after: None, with_blocks: true };
        let is_waiting = |error: Error| error.kind == ErrorKind::Unavailable;
        wait_until(async || Ok(!namenode.call(READER, None, &root).await.is_err_and(is_waiting))).await?;
        dump(&args, async |request| namenode.call(READER, None, request).await).await
    })?;
    Ok(ExitCode::SUCCESS)
}

async fn dump(args: &Args, fetch: impl AsyncFn(&Inspect) -> Result<Inspection>) -> Result<()> {
    let mut out: BufWriter<Box<dyn Write>> =
        BufWriter::new(match args.output.as_deref().filter(|file| *file != Path::new("-")) {
            Some(file) => Box::new(File::create(file).context(|| format!("cannot write {}", file.display()))?),
            None => Box::new(io::stdout()),
        });
    let (head, foot) = match args.processor {
        Processor::Delimited => (COLUMNS.join(&args.delimiter) + "\n", ""),
        Processor::Xml => {
            ("<?xml version=\"1.0\"?>\n<fsimage><INodeSection>\n".to_owned(), "</INodeSection></fsimage>\n")
        }
        Processor::Json => (String::new(), ""),
    };
    out.write_all(head.as_bytes())?;
    let zone = times::local_zone();
    let write_page = |page: Vec<InspectedEntry>| {
        page.iter().try_for_each(|entry| match args.processor {
            Processor::Delimited => Ok(writeln!(out, "{}", delimited(entry, &args.delimiter, &zone))?),
            Processor::Xml => Ok(writeln!(out, "{}", xml(entry))?),
            Processor::Json => Ok(writeln!(out, "{}", serde_json::to_string(entry)?)?),
        })
    };
    super::inspect(fetch, &DfsPath::root(), !matches!(args.processor, Processor::Delimited), write_page).await?;
    out.write_all(foot.as_bytes())?;
    Ok(out.flush()?)
}

fn delimited(entry: &InspectedEntry, delimiter: &str, zone: &TimeZone) -> String {
    let status = &entry.status;
    let time = |milliseconds| times::time(milliseconds, zone, "%Y-%m-%d %H:%M");
    let quota = |quota: Option<u64>| {
        quota.map_or(if status.is_folder { "-1" } else { "0" }.to_owned(), |quota| quota.to_string())
    };
    let cells = [
        status.path.to_string(),
        status.replication.to_string(),
        time(status.modified_ms),
        time(status.accessed_ms),
        status.block_size.to_string(),
        entry.block_count.to_string(),
        status.length.to_string(),
        quota(entry.name_quota),
        quota(entry.space_quota),
        permissions(status.is_folder, status.mode) + if status.has_acl { "+" } else { "" },
        status.owner.to_string(),
        status.group.to_string(),
    ];
    let needs_quotes = |cell: &str| cell.contains(delimiter) || cell.contains(['"', '\n', '\r']);
    cells
        .map(|cell| if needs_quotes(&cell) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell })
        .join(delimiter)
}

fn xml(entry: &InspectedEntry) -> String {
    let status = &entry.status;
    let mut fields = vec![
        element("id", status.id),
        element("type", if status.is_folder { "DIRECTORY" } else { "FILE" }),
        element("name", status.path.name()),
        element("path", &status.path),
        element("mtime", status.modified_ms),
        element("permission", format!("{}:{}:{:04o}", status.owner, status.group, status.mode)),
    ];
    if status.is_folder {
        let quota = |quota: Option<u64>| quota.map_or(-1, i128::from);
        fields.extend([element("nsquota", quota(entry.name_quota)), element("dsquota", quota(entry.space_quota))]);
    } else {
        let blocks = entry.blocks.iter().map(|health| health.block).map(|block| {
            let fields =
                [element("id", block.id.0), element("genstamp", block.stamp), element("numBytes", block.length)];
            format!("<block>{}</block>", fields.concat())
        });
        fields.extend([
            element("replication", status.replication),
            element("atime", status.accessed_ms),
            element("preferredBlockSize", status.block_size),
            format!("<blocks>{}</blocks>", blocks.collect::<String>()),
        ]);
    }
    format!("<inode>{}</inode>", fields.concat())
}

/// XML cannot hold most control characters even escaped, so they are spelled as Hadoop spells them.
fn element(name: &str, value: impl ToString) -> String {
    let escape = |c: char| match c {
        '<' | '>' | '&' => format!("&#{};", u32::from(c)),
        _ if c.is_control() || matches!(c, '\\' | '\u{fffe}' | '\u{ffff}') => format!("\\{:04x};", u32::from(c)),
        _ => c.to_string(),
    };
    format!("<{name}>{}</{name}>", value.to_string().chars().map(escape).collect::<String>())
}

#[test]
fn any_name_can_stand_in_xml() {
    assert_eq!(element("name", "<中\u{1}\\\u{ffff}"), r"<name>&#60;中\0001;\005c;\ffff;</name>");
}
