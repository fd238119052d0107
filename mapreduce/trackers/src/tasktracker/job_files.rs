//! Bringing a job's program and files to a worker, once, and laying them out for each attempt.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{BufReader, Read},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use futures_util::TryStreamExt;
use minidfs_protocol::{
    Context, Result, bail, error,
    limits::{self, ARCHIVE_ENTRIES, Limit},
    messages::jobs::{ArchiveFormat, JobSpec, Program, staged_path},
};
use reqwest::Method;
use tokio::sync::OnceCell;

use super::{TaskTracker, remove_tree};
use crate::blocking;

/// An attempt gets its own copy of a file up to this size, and may change it. A larger one is shared, and read-only.
const COPY_UP_TO_BYTES: u64 = 1 << 20;

pub struct LocalJob {
    pub dir: PathBuf,
    pub user: String,
    pub spec: JobSpec,
    program: OnceCell<PathBuf>,
    files: OnceCell<()>,
}

impl LocalJob {
    pub fn new(dir: PathBuf, user: String, spec: JobSpec) -> Self {
        Self { dir, user, spec, program: OnceCell::new(), files: OnceCell::new() }
    }

    /// The program to run, and its arguments.
    pub async fn program<'a>(&'a self, tracker: &'a TaskTracker) -> Result<(&'a Path, &'a [String])> {
        match &self.spec.program {
            Program::Minidfs { args } => Ok((&tracker.0.config.program, args)),
            Program::Staged { digest, args } => {
                let link = async || {
                    let path = self.dir.join("program");
                    fs::create_dir_all(&self.dir)?;
                    share(&fetch(tracker, digest).await?, &path).map(|()| path)
                };
                Ok((self.program.get_or_try_init(link).await?, args))
            }
        }
    }

    pub async fn fetch_files(&self, tracker: &TaskTracker) -> Result<()> {
        let fetch_all = async || {
            let dir = self.dir.join("files");
            for file in &self.spec.files {
                let (staged, path, archive) = (fetch(tracker, &file.digest).await?, dir.join(&file.name), file.archive);
                fs::create_dir_all(&dir)?;
                let placed = blocking(move || match archive {
                    Some(format) => unpack(&staged, format, &path, ARCHIVE_ENTRIES),
                    None => share(&staged, &path),
                });
                placed.await.context(|| format!("cannot unpack the job's file {}", file.name))?;
            }
            Ok(())
        };
        self.files.get_or_try_init(fetch_all).await.copied()
    }

    /// Puts the job's files in an attempt's folder. Hadoop puts symbolic links there. Ours are real files,
    /// so that a Python script finds the modules that were sent with it.
    pub fn lay_out(&self, folder: &Path) -> Result<()> {
        for file in &self.spec.files {
            let (shared, path) = (self.dir.join("files").join(&file.name), folder.join(&file.name));
            if file.archive.is_some() {
                symlink(shared, path)?;
            } else if shared.metadata()?.len() > COPY_UP_TO_BYTES {
                share(&shared, &path)?;
            } else {
                fs::copy(shared, &path)?;
                fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
            }
        }
        Ok(())
    }
}

async fn fetch(tracker: &TaskTracker, digest: &str) -> Result<PathBuf> {
    let (master, store) = (&tracker.0.master, tracker.0.staged.clone());
    if let Ok(path) = store.find(digest) {
        return Ok(path);
    }
    let reply = master.send(master.request(Method::GET, &staged_path(digest))).await?;
    let path = store.receive(digest, reply.bytes_stream().map_err(|cause| master.unreachable(&cause))).await?;
    // Running jobs hold links of their own, so nothing here is in use.
    if let Err(error) = blocking(move || store.trim(&BTreeSet::new())).await {
        tracing::warn!("cannot remove old staged files: {error}");
    }
    Ok(path)
}

/// Gives a file a second name. Some file systems, such as a virtual machine's shared folder, have no hard links.
fn share(file: &Path, name: &Path) -> Result<()> {
    let _ = fs::remove_file(name);
    Ok(fs::hard_link(file, name).or_else(|_| fs::copy(file, name).map(drop))?)
}

/// No entry is written outside `folder`, whether by `..` or through a link.
fn unpack(archive: &Path, format: ArchiveFormat, folder: &Path, most_entries: Limit) -> Result<()> {
    remove_tree(folder);
    fs::create_dir(folder)?;
    let file = BufReader::new(File::open(archive)?);
    match format {
        ArchiveFormat::Tar => untar(file, folder, most_entries),
        ArchiveFormat::TarGz => untar(flate2::bufread::MultiGzDecoder::new(file), folder, most_entries),
        ArchiveFormat::Zip => unzip(file, folder, most_entries),
    }
}

fn unzip(archive: BufReader<File>, folder: &Path, most_entries: Limit) -> Result<()> {
    let damaged = |cause| error!(Io, "{cause}");
    let (mut zip, mut bytes) = (zip::ZipArchive::new(archive).map_err(damaged)?, 0u64);
    most_entries.check(zip.len())?;
    // An entry that is longer than it says fails as it is read.
    for index in 0..zip.len() {
        bytes = bytes.saturating_add(zip.by_index_raw(index).map_err(damaged)?.size());
    }
    limits::ARCHIVE_SIZE.check(bytes)?;
    zip.extract(folder).map_err(damaged)
}

fn untar(archive: impl Read, folder: &Path, most_entries: Limit) -> Result<()> {
    let mut bytes = 0u64;
    for (earlier, entry) in tar::Archive::new(archive).entries()?.enumerate() {
        let mut entry = entry?;
        bytes = bytes.saturating_add(entry.size());
        limits::ARCHIVE_SIZE.check(bytes)?;
        most_entries.check(earlier + 1)?;
        if !entry.unpack_in(folder)? {
            bail!(InvalidPath, "its entry {} leads out of its folder", entry.path()?.display());
        }
        if entry.header().entry_type().is_dir() {
            // A read-only folder would refuse the entries that follow.
            let name = entry.path()?;
            let made = folder.join(name.strip_prefix("/").unwrap_or(&name));
            if made.symlink_metadata()?.is_dir() {
                fs::set_permissions(made, fs::Permissions::from_mode(0o755))?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use super::*;

    /// Entries are files, except that `name -> target` is a symbolic link.
    fn archive(format: ArchiveFormat, entries: &[&str]) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default();
        for entry in entries {
            let (name, target) = entry.split_once(" -> ").unwrap_or((entry, ""));
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_mode(0o644);
            let text = if target.is_empty() {
                zip.start_file(name, options).unwrap();
                zip.write_all(b"text").unwrap();
                "text"
            } else {
                zip.add_symlink(name, target, options).unwrap();
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_link_name(target).unwrap();
                ""
            };
            header.set_size(text.len() as u64);
            header.set_cksum();
            tar.append(&header, text.as_bytes()).unwrap();
        }
        if format == ArchiveFormat::Zip { zip.finish().unwrap().into_inner() } else { tar.into_inner().unwrap() }
    }

    #[test]
    fn a_hard_link_or_a_folder_entry_cannot_reach_what_is_outside() {
        use tar::EntryType::{Directory, Link, Regular, Symlink};
        let dir = tempfile::tempdir().unwrap();
        let (folder, private) = (dir.path().join("box"), dir.path().join("private"));
        fs::create_dir(&private).unwrap();
        fs::set_permissions(&private, fs::Permissions::from_mode(0o700)).unwrap();
        fs::write(private.join("file"), "mine").unwrap();
        for entries in [
            &[(Link, "a", "../private/file"), (Regular, "a", "")][..],
            &[(Symlink, "a", "../private"), (Link, "b", "a/file")],
            &[(Symlink, "a", "../private"), (Directory, "a/", "")],
            &[(Symlink, "a", "../private"), (Directory, "a/.", "")],
        ] {
            let mut tar = tar::Builder::new(File::create(dir.path().join("tar")).unwrap());
            for (kind, name, target) in entries {
                let mut header = tar::Header::new_ustar();
                header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
                header.set_link_name_literal(target).unwrap();
                header.set_entry_type(*kind);
                header.set_mode(0o777);
                header.set_size(0);
                header.set_cksum();
                tar.append(&header, &[][..]).unwrap();
            }
            tar.finish().unwrap();
            assert!(
                unpack(&dir.path().join("tar"), ArchiveFormat::Tar, &folder, ARCHIVE_ENTRIES).is_err(),
                "{entries:?}"
            );
            assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o700, "{entries:?}");
            assert_eq!(fs::read_to_string(private.join("file")).unwrap(), "mine");
        }
    }

    #[test]
    fn one_entry_too_many_is_refused_before_it_is_written() {
        // A million entries would take a debug build a minute.
        let mut two = ARCHIVE_ENTRIES;
        two.most = 2;
        for format in [ArchiveFormat::Tar, ArchiveFormat::Zip] {
            let dir = tempfile::tempdir().unwrap();
            let (file, folder) = (dir.path().join("archive"), dir.path().join("box"));
            for (entries, outcome) in [(&["a", "b"][..], Ok(())), (&["a", "b", "c"], Err(two.refusal()))] {
                fs::write(&file, archive(format, entries)).unwrap();
                assert_eq!(unpack(&file, format, &folder, two), outcome);
            }
            assert!(!folder.join("c").exists());
        }
    }

    #[test]
    fn no_entry_leaves_its_folder() {
        for format in [ArchiveFormat::Tar, ArchiveFormat::Zip] {
            let dir = tempfile::tempdir().unwrap();
            let (file, folder, outside) = (dir.path().join("archive"), dir.path().join("box"), dir.path().join("out"));
            fs::write(&file, archive(format, &["a/b.txt"])).unwrap();
            unpack(&file, format, &folder, ARCHIVE_ENTRIES).unwrap();
            assert_eq!(fs::read_to_string(folder.join("a/b.txt")).unwrap(), "text");

            let (to_file, to_folder) =
                (format!("a -> {}", outside.display()), format!("a -> {}", dir.path().display()));
            for entries in [
                &["../out"][..],
                &["a/../../out"],
                &[outside.to_str().unwrap()],
                &["up -> ..", "up/out"],
                &["up -> ..", "up/out/deeper"],
                &["here -> .", "here/up -> ..", "up/out"],
                &[&to_folder, "a/out"],
                &[&to_file, "./a"],
            ] {
                fs::write(&file, archive(format, entries)).unwrap();
                let result = unpack(&file, format, &folder, ARCHIVE_ENTRIES);
                assert!(!outside.exists(), "{format:?} {entries:?} gave {result:?}");
            }
        }
    }
}
