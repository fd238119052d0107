//! Hadoop's generic options, which stand before a job's own arguments: `-D`, `-conf`, `-fs`, `-files`, `-archives`.

use minidfs_client::options;
use minidfs_protocol::{Result, Settings, error};

use super::{SideFile, log};

#[derive(Default)]
pub struct GenericOptions {
    pub settings: Settings,
    pub files: Vec<SideFile>,
    /// What is left for the job.
    pub args: Vec<String>,
}

impl GenericOptions {
    /// Takes options up to the first argument that is not one, and applies them over `settings`.
    pub fn parse(settings: Settings, args: &[String]) -> Result<Self> {
        let mut options = Self { settings, ..Self::default() };
        let mut args = args.iter().cloned();
        while let Some(arg) = args.next() {
            if !options.take(&arg, &mut args)? {
                options.args = std::iter::once(arg).chain(args).collect();
                break;
            }
        }
        Ok(options)
    }

    /// If `option` is a generic one, applies it, taking its value from `rest`.
    pub fn take(&mut self, option: &str, rest: &mut impl Iterator<Item = String>) -> Result<bool> {
        let mut value = || rest.next().ok_or_else(|| error!(InvalidArgument, "{option} needs a value"));
        match option {
            _ if options::apply(option, &mut value, &mut self.settings)? => {}
            // A slip in a setting must not pass for the job's input.
            _ if option.starts_with("-D") => self.settings.assign(&option[2..])?,
            "-files" | "-archives" => {
                for spec in value()?.split(',').filter(|spec| !spec.is_empty()) {
                    self.files.push(if option == "-files" { SideFile::parse(spec)? } else { SideFile::archive(spec)? });
                }
            }
            "-libjars" | "-jt" => log("WARN minidfs", format_args!("{option} {} has no effect on this job", value()?)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Tells the user, once, of settings that look like Hadoop's and that nothing here reads.
    pub fn notice_unused(&self) {
        options::notice_unused(&self.settings);
    }
}
