//! Files that every task finds in its folder: Hadoop's distributed cache.
//!
//! The driver uploads each to the master under the hash of its contents, so a file that has not changed since the last
//! job is neither sent nor copied again.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    path::Path,
};

use minidfs_formats::Files;
use minidfs_protocol::{
    Context, Result, bail,
    messages::jobs::{ArchiveFormat, StagedFile, staged_path},
};
use reqwest::{Body, Method};
use tokio_util::io::ReaderStream;

const UPLOAD_CHUNK_BYTES: usize = 1 << 20;
const ARCHIVE_ENDINGS: &[(&str, ArchiveFormat)] = &[
    (".tar", ArchiveFormat::Tar),
    (".tar.gz", ArchiveFormat::TarGz),
    (".tgz", ArchiveFormat::TarGz),
    (".zip", ArchiveFormat::Zip),
    (".jar", ArchiveFormat::Zip),
];

#[derive(Clone, Debug, PartialEq)]
pub struct SideFile {
    /// Its name in the task's folder.
    pub name: String,
    pub source: SideFileSource,
    pub archive: Option<ArchiveFormat>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SideFileSource {
    /// A local file or folder, or a URI.
    Path(String),
    Bytes(Vec<u8>),
}

impl SideFile {
    /// `PATH`, or `PATH#NAME` to give it another name.
    pub fn parse(spec: &str) -> Result<Self> {
        let own_name = spec.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let (path, name) = spec.rsplit_once('#').filter(|_| !Path::new(spec).exists()).unwrap_or((spec, own_name));
        if matches!(name, "" | "." | "..") || name.contains('/') {
            bail!(InvalidArgument, "{spec} needs a name for the task's folder, as in {path}#NAME");
        }
        Ok(Self { name: name.to_owned(), source: SideFileSource::Path(path.to_owned()), archive: None })
    }

    /// The same for an archive, which is unpacked into a folder of that name. As in Hadoop, a file of any other kind is
    /// shipped as it is.
    pub fn archive(spec: &str) -> Result<Self> {
        let file = Self::parse(spec)?;
        let path = file.origin().to_ascii_lowercase();
        let archive = ARCHIVE_ENDINGS.iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, format)| *format);
        Ok(Self { archive, ..file })
    }

    pub fn from_bytes(name: &str, contents: Vec<u8>) -> Self {
        Self { name: name.to_owned(), source: SideFileSource::Bytes(contents), archive: None }
    }

    /// Its contents as a local file, and their format if they are to be unpacked. A local folder is packed.
    fn open(&self, files: &Files) -> Result<(File, Option<ArchiveFormat>)> {
        let contents = match &self.source {
            SideFileSource::Bytes(bytes) => temporary(|file| file.write_all(bytes))?,
            SideFileSource::Path(path) => match files.session().local_path(path)? {
                path if !path.is_local() => temporary(|file| io::copy(&mut files.open(&path)?, file).map(drop))?,
                path if fs::metadata(path.as_str())?.is_dir() => {
                    let packed = temporary(|file| tar::Builder::new(file).append_dir_all(".", path.as_str()))?;
                    return Ok((packed, Some(ArchiveFormat::Tar)));
                }
                path => File::open(path.as_str())?,
            },
        };
        Ok((contents, self.archive))
    }

    /// Puts a copy in a local folder, for a mapper that runs outside any task. An archive stays packed.
    pub fn copy_into(&self, files: &Files, dir: &Path) -> Result<()> {
        let ((mut contents, packed_as), path) = (self.open(files)?, dir.join(&self.name));
        let is_folder = packed_as != self.archive;
        if is_folder {
            tar::Archive::new(contents).unpack(path)?;
        } else {
            io::copy(&mut contents, &mut File::create(path)?)?;
        }
        Ok(())
    }

    fn stage(&self, files: &Files) -> Result<StagedFile> {
        let (contents, archive) = self.open(files)?;
        Ok(StagedFile { digest: upload(files, contents)?, name: self.name.clone(), archive })
    }

    fn origin(&self) -> &str {
        match &self.source {
            SideFileSource::Path(path) => path,
            SideFileSource::Bytes(_) => &self.name,
        }
    }
}

pub fn stage_all(files: &Files, side_files: &[SideFile]) -> Result<Vec<StagedFile>> {
    let mut staged: Vec<StagedFile> = Vec::new();
    for side_file in side_files {
        let file = side_file.stage(files).context(|| format!("cannot ship {}", side_file.origin()))?;
        match staged.iter().find(|other| other.name == file.name) {
            None => staged.push(file),
            Some(other) if other.digest == file.digest => {}
            Some(_) => bail!(InvalidArgument, "two shipped files are called {}; rename one with PATH#NAME", file.name),
        }
    }
    Ok(staged)
}

pub fn stage_path(files: &Files, path: &Path) -> Result<String> {
    upload(files, File::open(path).context(|| format!("cannot ship {}", path.display()))?)
}

fn temporary(fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    fill(&mut file)?;
    file.rewind()?;
    Ok(file)
}

/// Gives the digest.
fn upload(files: &Files, mut contents: File) -> Result<String> {
    let digest = blake3::Hasher::new().update_reader(&mut contents)?.finalize().to_string();
    contents.rewind()?;
    let (caller, path) = (files.session().caller()?, staged_path(&digest));
    files.block_on(async {
        if caller.send(caller.request(Method::HEAD, &path)).await.is_err() {
            let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(contents), UPLOAD_CHUNK_BYTES);
            caller.send(caller.request(Method::PUT, &path).body(Body::wrap_stream(chunks))).await?;
        }
        Ok(digest)
    })
}

#[test]
fn a_folder_is_copied_as_a_folder() {
    let (from, to) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(from.path().join("stop"), "the").unwrap();
    let folder = SideFile::parse(&format!("{}#lists", from.path().display())).unwrap();
    folder.copy_into(&Files::local(Default::default()).unwrap(), to.path()).unwrap();
    assert_eq!(fs::read_to_string(to.path().join("lists/stop")).unwrap(), "the");
}
