//! The driver: the part of a program that reads its arguments, runs its jobs one after another, and looks at the results.

mod run;

use std::{
    cell::OnceCell,
    fmt,
    io::{Read, Write},
    str::FromStr,
};

use minidfs_engine::driver::{GenericOptions, JobProgram};
use minidfs_formats::{Codec, Files, input::list_output};
use minidfs_protocol::Settings;
pub use run::Run;
pub(crate) use run::copy_side_files;

use crate::{Error, Job, Result, TextBuf, context::parse_setting, hadoop};

pub struct Driver {
    options: GenericOptions,
    job_names: Vec<String>,
    program: JobProgram,
    /// Whether jobs and files go to a real Hadoop cluster instead.
    export: bool,
    /// Found when first needed, so that a usage message needs no cluster.
    files: OnceCell<Files>,
}

/// The program was given the wrong arguments. It exits with 2, as Hadoop's examples do.
#[derive(Debug)]
pub(crate) struct Usage(String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Usage: {}", self.0)
    }
}

impl std::error::Error for Usage {}

impl Driver {
    pub(crate) fn new(
        job_names: Vec<String>,
        program: JobProgram,
        settings: Settings,
        args: &[String],
        export: bool,
    ) -> Result<Self> {
        let options = GenericOptions::parse(settings, args)?;
        if !export {
            options.notice_unused();
        }
        Ok(Self { options, job_names, program, export, files: OnceCell::new() })
    }

    /// The program's arguments, after Hadoop's generic options such as `-D` and `-files`.
    pub fn args(&self) -> Vec<&str> {
        self.options.args.iter().map(String::as_str).collect()
    }

    /// Exactly `N` arguments, or else [`Self::usage`].
    pub fn expect_args<const N: usize>(&self, usage: &str) -> Result<[&str; N]> {
        self.args().try_into().map_err(|_| self.usage(usage))
    }

    /// An error that prints `Usage: …` and exits with 2.
    pub fn usage(&self, usage: &str) -> Error {
        Box::new(Usage(usage.to_owned()))
    }

    /// A setting from `-D name=value`.
    pub fn setting<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        parse_setting(&self.options.settings, name)
    }

    /// Prepares a run of one of the program's jobs.
    pub fn job(&self, job: fn() -> Job) -> Run<'_> {
        Run::new(self, job())
    }

    /// The contents of a small file, or of all in a job's output folder, end to end and decompressed.
    pub fn read(&self, path: &str) -> Result<TextBuf> {
        if self.export {
            return hadoop::read(path);
        }
        let (files, mut contents) = (self.files()?, Vec::new());
        for file in list_output(files, files.session().settings(), path)? {
            let mut stored = files.open(&files.session().path(&file.uri)?)?;
            match Codec::of_file(&file.uri).filter(|_| file.length > 0) {
                Some(codec) => codec.decoder(stored)?.read_to_end(&mut contents)?,
                None => stored.read_to_end(&mut contents)?,
            };
        }
        Ok(TextBuf(contents))
    }

    /// Writes a new file.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> Result {
        if self.export {
            return hadoop::shell(&["-put", "-", path], contents.as_ref()).map(drop);
        }
        let files = self.files()?;
        let mut file = files.create(&files.session().path(path)?)?;
        file.write_all(contents.as_ref())?;
        Ok(file.close().map(drop)?)
    }

    pub fn exists(&self, path: &str) -> Result<bool> {
        if self.export {
            return hadoop::exists(path);
        }
        let files = self.files()?;
        Ok(files.block_on(files.session().path(path)?.status())?.is_some())
    }

    /// Deletes a file, or a folder with all that is in it, if it is there.
    pub fn delete(&self, path: &str) -> Result {
        if self.export {
            return hadoop::shell(&["-rm", "-r", "-f", "-skipTrash", path], &[]).map(drop);
        }
        let files = self.files()?;
        Ok(files.block_on(files.session().path(path)?.delete(true)).map(drop)?)
    }

    /// The whole file-system client, for whatever the methods above do not do.
    pub fn files(&self) -> Result<&Files> {
        if self.export {
            return Err(hadoop::cannot_carry("Driver::files; use read, write, exists and delete"));
        }
        if let Some(files) = self.files.get() {
            return Ok(files);
        }
        let files = Files::discover(self.options.settings.clone())?;
        Ok(self.files.get_or_init(|| files))
    }
}
