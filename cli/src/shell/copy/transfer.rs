//! Moving the bytes of files.
//!
//! A file is written as `NAME._COPYING_` and renamed when it is whole, so nobody takes half a file for all of it, and
//! a failed `-put -f` leaves the old one as it was. On failure or Ctrl-C the partial file is removed.

use std::{collections::BTreeSet, fs::File, num::NonZero, path::Path, sync::Arc, time::Duration};

use bytes::BytesMut;
use minidfs_client::{FsPath, Reader, Writer, dfs::CreateOptions};
use minidfs_protocol::{ErrorKind, Result, bail, error, limits, os, settings::cluster, transfer::PACKET_BYTES};
use tokio::{io::AsyncReadExt, sync::Semaphore, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::{
    attributes::{Preserve, write_crc_file},
    progress::Progress,
};
use crate::{
    output::is_device,
    shell::{
        Shell, Stop,
        args::Args,
        items::{Entry, FILE_EXISTS, Item, path_error},
    },
};

const PARTIAL_SUFFIX: &str = "._COPYING_";
/// If the trouble is that the master is gone, we have waited for it long enough already.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(5);
/// More large files at a time would only take more memory.
const LARGE_FILES_AT_ONCE: u32 = 4;
/// With room to spare. A DataNode needs more for each than we do, and one that was started here has our limit too.
const HANDLES_PER_TRANSFER: u64 = 16;

pub enum Source {
    File(Entry),
    StandardInput,
}

pub struct Transfer {
    pub source: Source,
    pub target: Item,
}

/// The options that all of one command's transfers share.
#[derive(Clone)]
pub struct Transfers {
    at_once: u32,
    create: CreateOptions,
    overwrite: bool,
    /// Writes under the final name from the start.
    direct: bool,
    preserve: Preserve,
    with_crc_file: bool,
    remove_source: bool,
    interrupted: CancellationToken,
}

impl Transfers {
    pub fn new(shell: &Shell, args: &Args, create: CreateOptions, remove_source: bool) -> Result<Self, Stop> {
        let at_once: NonZero<usize> = args.number("t")?.unwrap_or(shell.session.settings().get(cluster::TRANSFERS)?);
        os::raise_open_file_limit();
        let affordable = limits::file_handles() / HANDLES_PER_TRANSFER;
        let preserve = args.value("p").map(|letters| if letters.is_empty() { "top" } else { letters });
        Ok(Self {
            at_once: (at_once.get() as u64).min(1024).min(affordable).max(1) as u32,
            create,
            overwrite: args.has("f"),
            direct: args.has("d"),
            preserve: Preserve(preserve.unwrap_or_default().to_owned()),
            with_crc_file: args.has("crc"),
            remove_source,
            interrupted: crate::signals::on_interrupt()?,
        })
    }

    pub fn preserve(&self) -> &Preserve {
        &self.preserve
    }

    pub async fn run(&self, shell: &Shell, transfers: Vec<Transfer>) {
        let progress = Progress::new(transfers.iter().map(|transfer| transfer.source.length()).sum());
        let report = |outcome: Result<()>| {
            if outcome.is_err() {
                progress.aside(|| shell.check(outcome));
            }
        };
        // Two transfers that would use one name must not overlap, so the later one waits until the end.
        let mut names = BTreeSet::new();
        let (together, one_by_one): (Vec<_>, Vec<_>) =
            transfers.into_iter().partition(|Transfer { target, .. }| {
                names.insert(target.path.as_str().to_owned()) && !target.path.name().ends_with(PARTIAL_SUFFIX)
            });
        let room = Arc::new(Semaphore::new(self.at_once as usize));
        let mut running = JoinSet::new();
        for transfer in together {
            let mebibytes = transfer.source.length().unwrap_or(0) >> 20;
            let share = mebibytes.min((self.at_once / LARGE_FILES_AT_ONCE).into()).max(1);
            let permit = room.clone().acquire_many_owned(share as u32).await;
            while let Some(finished) = running.try_join_next() {
                report(finished.expect("a transfer does not panic"));
            }
            if self.interrupted.is_cancelled() {
                break;
            }
            let (this, progress) = (self.clone(), progress.clone());
            running.spawn(async move {
                let _permit = permit;
                this.run_one(transfer, &progress).await
            });
        }
        running.join_all().await.into_iter().for_each(report);
        for transfer in one_by_one {
            if !self.interrupted.is_cancelled() {
                report(self.run_one(transfer, &progress).await);
            }
        }
        progress.finish();
        if self.interrupted.is_cancelled() {
            std::process::exit(crate::signals::INTERRUPTED_EXIT);
        }
    }

    async fn run_one(&self, Transfer { source, target }: Transfer, progress: &Progress) -> Result<()> {
        let would_lose_it = self.direct || self.remove_source;
        if would_lose_it && matches!(&source, Source::File(entry) if is_same_file(entry.path(), &target.path)) {
            return Err(path_error(&target.shown, "the source and the target are the same file"));
        }
        let input = source.open().await?;
        let expect_data = source.length() != Some(0);
        self.publish(&target, expect_data, async |writer| input.pour_into(writer, progress).await).await?;
        if let Source::File(entry) = source {
            self.preserve.apply(&entry.status, &target.path).await?;
            if self.with_crc_file && target.path.is_local() {
                write_crc_file(Path::new(target.path.as_str()))?;
            }
            if self.remove_source {
                sync_if_local(&target.path)?;
                entry.path().delete(false).await?;
            }
        }
        Ok(())
    }

    /// Makes `target` from what `fill` writes: all of it, or nothing.
    pub async fn publish(
        &self,
        target: &Item,
        expect_data: bool,
        fill: impl AsyncFnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        let is_device = target.path.is_local() && target.status.is_some() && is_device(Path::new(target.path.as_str()));
        let direct = self.direct || is_device;
        let partial = if direct { target.path.clone() } else { partial_path(&target.path)? };
        let options = CreateOptions { expect_data, overwrite: self.overwrite || !direct, ..self.create.clone() };
        let mut writer = partial.create_with(&options).await?;
        let write = async {
            self.interrupted.run_until_cancelled(fill(&mut writer)).await.transpose()?;
            if !self.interrupted.is_cancelled() {
                writer.close().await?;
            }
            // Ctrl-C also ends whatever feeds our input, which looks like the end of a whole file.
            if self.interrupted.is_cancelled() {
                bail!(Io, "interrupted, so {} was not written", target.shown);
            }
            match (direct, self.overwrite) {
                (true, _) => Ok(()),
                (false, true) => partial.rename_over(&target.path).await,
                (false, false) => partial.rename_to(&target.path).await,
            }
        };
        let Err(error) = write.await else { return Ok(()) };
        if !is_device {
            let _ = tokio::time::timeout(CLEAN_UP_TIMEOUT, partial.delete(false)).await;
        }
        Err(if error.kind == ErrorKind::AlreadyExists { path_error(&target.shown, FILE_EXISTS) } else { error })
    }

    pub fn overwriting(self) -> Self {
        Self { overwrite: true, ..self }
    }
}

fn partial_path(target: &FsPath) -> Result<FsPath> {
    const MAX_STEM_BYTES: usize = limits::NAME.as_usize() - PARTIAL_SUFFIX.len();
    let (folder, name) = (target.parent().expect("a file is in a folder"), target.name());
    if name.len() <= MAX_STEM_BYTES {
        return folder.join(&format!("{name}{PARTIAL_SUFFIX}"));
    }
    let stem = &name[..name.floor_char_boundary(MAX_STEM_BYTES - 8)];
    folder.join(&format!("{stem}{:08x}{PARTIAL_SUFFIX}", crc32fast::hash(name.as_bytes())))
}

fn is_same_file(source: &FsPath, target: &FsPath) -> bool {
    let real = |path: &FsPath| path.is_local().then(|| std::fs::canonicalize(path.as_str()).ok()).flatten();
    source == target || target.is_local() && real(source).is_some_and(|source| Some(source) == real(target))
}

/// The only copy of a file must be on the disk before the other is deleted.
fn sync_if_local(path: &FsPath) -> Result<()> {
    if path.is_local() {
        Path::new(path.as_str()).ancestors().take(2).try_for_each(|path| File::open(path)?.sync_all())?;
    }
    Ok(())
}

impl Source {
    pub fn length(&self) -> Option<u64> {
        match self {
            Self::File(entry) => Some(entry.status.length),
            Self::StandardInput => None,
        }
    }

    pub async fn open(&self) -> Result<Input> {
        match self {
            Self::File(entry) => entry.path().open().await.map(Input::File),
            Self::StandardInput => Ok(Input::Standard),
        }
    }
}

pub enum Input {
    File(Reader),
    Standard,
}

impl Input {
    pub async fn pour_into(self, writer: &mut Writer, progress: &Progress) -> Result<()> {
        let Self::File(mut reader) = self else { return pour_standard_input(writer, progress).await };
        while let Some(chunk) = reader.read_chunk().await? {
            progress.advance(chunk.len());
            writer.write(chunk).await?;
        }
        Ok(())
    }
}

async fn pour_standard_input(writer: &mut Writer, progress: &Progress) -> Result<()> {
    os::enlarge_pipe(std::io::stdin());
    let is_typed = std::io::IsTerminal::is_terminal(&std::io::stdin());
    let mut stdin = tokio::io::stdin();
    loop {
        let mut chunk = BytesMut::with_capacity(PACKET_BYTES);
        match stdin.read_buf(&mut chunk).await.map_err(|cause| error!(Io, "cannot read standard input: {cause}"))? {
            0 => return Ok(()),
            _ if is_typed => {}
            bytes => progress.advance(bytes),
        }
        writer.write(chunk.freeze()).await?;
    }
}
