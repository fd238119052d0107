//! `-getmerge` and `-appendToFile`: many files into one.

use bytes::Bytes;
use minidfs_client::{Writer, dfs::CreateOptions};
use minidfs_protocol::{Result, error};

use super::{
    destination::Destination,
    progress::Progress,
    transfer::{Source, Transfers},
};
use crate::shell::{
    Outcome, Shell,
    args::Args,
    items::{IS_A_DIRECTORY, Side, path_error},
};

pub async fn getmerge(shell: &Shell, mut args: Args) -> Outcome {
    let target = Destination::take_from(shell, &mut args, Side::Local).await?.item;
    if target.is_folder() {
        return Err(path_error(&target.shown, IS_A_DIRECTORY).into());
    }
    let mut files = Vec::new();
    for item in shell.expand(&args.operands, Side::Cluster).await {
        let entry = item.existing()?;
        files.extend(if entry.status.is_folder { entry.children().await? } else { vec![entry] });
    }
    if shell.failed.get() {
        return Ok(());
    }
    files.retain(|file| !file.status.is_folder && (file.status.length > 0 || !args.has("skip-empty-file")));
    let sources: Vec<Source> = files.into_iter().map(Source::File).collect();
    let transfers = Transfers::new(shell, &args, CreateOptions::default(), false)?.overwriting();
    let after_each = if args.has("nl") { "\n" } else { "" };
    Ok(transfers.publish(&target, true, async |writer| pour_all(&sources, after_each, writer).await).await?)
}

pub async fn append_to_file(shell: &Shell, mut args: Args) -> Outcome {
    let target = Destination::take_from(shell, &mut args, Side::Cluster).await?.item;
    let mut sources = Vec::new();
    for operand in &args.operands {
        if operand == "-" {
            sources.push(Source::StandardInput);
            continue;
        }
        for item in shell.expand(std::slice::from_ref(operand), Side::Local).await {
            let entry = item.existing()?;
            entry.require_file()?;
            if *entry.path() == target.path {
                return Err(entry.error("cannot be appended to itself").into());
            }
            sources.push(Source::File(entry));
        }
    }
    if shell.failed.get() {
        return Ok(());
    }
    let interrupted = crate::signals::on_interrupt()?;
    let mut writer = match target.status {
        Some(_) => target.path.append(args.has("n")).await?,
        None => target.path.create_with(&CreateOptions { expect_data: false, ..CreateOptions::default() }).await?,
    };
    let poured = interrupted.run_until_cancelled(pour_all(&sources, "", &mut writer)).await;
    // Closed whatever happened, or the next writer would have to wait for this one's lease to run out.
    let closed = writer.close().await;
    Ok(poured.unwrap_or_else(|| Err(error!(Io, "interrupted; what was read has been appended"))).and(closed)?)
}

async fn pour_all(sources: &[Source], after_each: &'static str, writer: &mut Writer) -> Result<()> {
    let progress = Progress::new(sources.iter().map(Source::length).sum());
    for source in sources {
        source.open().await?.pour_into(writer, &progress).await?;
        writer.write(Bytes::from_static(after_each.as_bytes())).await?;
    }
    progress.finish();
    Ok(())
}
