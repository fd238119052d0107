//! Streaming's command line. Nearly every option becomes a setting, which is how it reaches the tasks.
//!
//! Hadoop insists that generic options such as `-D` come first. Here they may stand anywhere.

use std::iter::Peekable;

use minidfs_engine::driver::{GenericOptions, SideFile, log};
use minidfs_protocol::{
    Result, Settings, bail, error,
    settings::{Setting, engine, streaming},
};

use crate::classes::INPUT_READERS;

pub const USAGE: &str = "\
Usage: minidfs streaming -input PATH -output FOLDER [OPTION]...

  -input PATH...         files, folders or globs to read; may be repeated
  -output FOLDER         where the part files go; it must not exist
  -mapper COMMAND        reads lines on standard input, and prints KEY<TAB>VALUE lines
  -combiner COMMAND      a reducer that also runs on each map's sorted output
  -reducer COMMAND       reads KEY<TAB>VALUE lines, sorted by key; or `aggregate`, or NONE
  -numReduceTasks N      1 by default; with 0 the maps write the output; or `auto`
  -files A,B#NAME        ships files or folders to each task's folder; -file takes one at a time
  -archives A.tgz#NAME   the same for archives, which are unpacked
  -cmdenv NAME=VALUE     sets a variable for the commands
  -partitioner CLASS     KeyFieldBasedPartitioner
  -inputformat CLASS     TextInputFormat, KeyValueTextInputFormat, NLineInputFormat, CombineTextInputFormat,
                         FixedLengthInputFormat, SequenceFileInputFormat or SequenceFileAsTextInputFormat
  -inputreader SPEC      StreamXmlRecordReader,begin=TEXT,end=TEXT
  -outputformat CLASS    TextOutputFormat or SequenceFileOutputFormat
  -io FORMAT             what goes through the pipes: text, keyonlytext, rawbytes or typedbytes
  -lazyOutput            writes no empty part files
  -background            submits the job and does not wait for it
  -verbose               prints the job's settings
  -D KEY=VALUE           a setting; -conf FILE reads several, and -fs URL names the cluster

Example:
  minidfs streaming -files map.py,sum.py -input /books -output /counts -mapper map.py -reducer sum.py
";

#[derive(Default)]
pub struct Options {
    pub generic: GenericOptions,
    pub inputs: Vec<String>,
    pub output: String,
    pub verbose: bool,
}

type Args = Peekable<std::vec::IntoIter<String>>;

impl Options {
    /// `None` if the user asked for help, or gave no options at all.
    pub fn parse(settings: Settings, args: Vec<String>) -> Result<Option<Self>> {
        if args.is_empty() {
            return Ok(None);
        }
        let mut options = Self::default();
        options.generic.settings = settings;
        let mut args = args.into_iter().peekable();
        while let Some(arg) = args.next() {
            // Hadoop's parser takes two dashes as well as one, and a value after `=`.
            let option = if arg.starts_with("--") { &arg[1..] } else { &arg };
            let may_hold_value = option.starts_with('-') && !option.starts_with("-D");
            if may_hold_value && let Some((name, value)) = option.split_once('=') {
                let split: Vec<_> = [name.to_owned(), value.to_owned()].into_iter().chain(args).collect();
                args = split.into_iter().peekable();
            } else if matches!(option, "-help" | "-info" | "-h") {
                return Ok(None);
            } else if !options.generic.take(option, &mut args)? {
                options.take(option, &mut args)?;
            }
        }
        if options.inputs.is_empty() || options.output.is_empty() {
            bail!(
                InvalidArgument,
                "a job needs -input PATH and -output FOLDER; `minidfs streaming -help` lists the options"
            );
        }
        let settings = &mut options.generic.settings;
        match settings.get(streaming::REDUCER)? {
            Some(reducer) if reducer == "NONE" => settings.set(engine::REDUCES, 0),
            Some(reducer) if reducer.eq_ignore_ascii_case("aggregate") => settings.set(streaming::REDUCER, "aggregate"),
            _ => {}
        }
        Ok(Some(options))
    }

    fn take(&mut self, option: &str, args: &mut Args) -> Result<()> {
        let GenericOptions { settings, files, .. } = &mut self.generic;
        if let Some(setting) = command_setting(option) {
            let command = value(option, args)?;
            if command.trim().is_empty() {
                bail!(InvalidArgument, "{option} is empty; give it a command");
            }
            settings.set(setting, command);
            return Ok(());
        }
        match option {
            "-input" => self.inputs.extend(values(option, args)?),
            "-output" => self.output = value(option, args)?,
            "-inputformat" => settings.set(streaming::INPUT_FORMAT, value(option, args)?),
            "-outputformat" => settings.set(streaming::OUTPUT_FORMAT, value(option, args)?),
            "-partitioner" => settings.set(streaming::PARTITIONER, value(option, args)?),
            "-numReduceTasks" => {
                settings.assign(&format!("{}={}", engine::REDUCES.entry.name, value(option, args)?))?
            }
            "-inputreader" => set_reader(settings, &value(option, args)?)?,
            "-io" => {
                let framing = value(option, args)?;
                let ends =
                    [streaming::MAP_INPUT, streaming::MAP_OUTPUT, streaming::REDUCE_INPUT, streaming::REDUCE_OUTPUT];
                ends.into_iter().for_each(|setting| settings.set(setting, &framing));
            }
            "-cmdenv" => {
                let (earlier, added) =
                    (settings.get(streaming::ENVIRONMENT)?, shell_words::join(values(option, args)?));
                settings.set(streaming::ENVIRONMENT, format!("{earlier} {added}").trim_start());
            }
            "-file" | "-cacheFile" | "-cacheArchive" => {
                let parse = if option == "-cacheArchive" { SideFile::archive } else { SideFile::parse };
                for spec in values(option, args)? {
                    files.push(parse(&spec)?);
                }
            }
            "-jobconf" => values(option, args)?.iter().try_for_each(|assignment| settings.assign(assignment))?,
            "-dfs" => drop(self.generic.take("-fs", args)?),
            "-additionalconfspec" => drop(self.generic.take("-conf", args)?),
            "-lazyOutput" => settings.set(engine::LAZY_OUTPUT, true),
            "-background" => settings.set(engine::BACKGROUND, true),
            "-verbose" | "-debug" => self.verbose = true,
            "-mapdebug" | "-reducedebug" => {
                let script = value(option, args)?;
                log(
                    "WARN minidfs",
                    format_args!("{option} {script} is not run; a failed task's own words are shown here"),
                );
            }
            _ if option.starts_with('-') => {
                bail!(InvalidArgument, "there is no option {option}; `minidfs streaming -help` lists them")
            }
            _ => bail!(
                InvalidArgument,
                "\"{option}\" belongs to no option; quote a command of several words, as in -mapper 'python3 map.py'"
            ),
        }
        Ok(())
    }
}

fn command_setting(option: &str) -> Option<Setting<Option<String>>> {
    match option {
        "-mapper" => Some(streaming::MAPPER),
        "-combiner" => Some(streaming::COMBINER),
        "-reducer" => Some(streaming::REDUCER),
        _ => None,
    }
}

fn value(option: &str, args: &mut Args) -> Result<String> {
    args.next_if(|arg| !arg.starts_with('-')).ok_or_else(|| error!(InvalidArgument, "{option} needs a value"))
}

/// All up to the next option, which is what a glob becomes once the shell has expanded it.
fn values(option: &str, args: &mut Args) -> Result<Vec<String>> {
    let first = value(option, args)?;
    Ok(std::iter::once(first).chain(std::iter::from_fn(|| value(option, args).ok())).collect())
}

/// `StreamXmlRecordReader,begin=<page>,end=</page>`.
fn set_reader(settings: &mut Settings, spec: &str) -> Result<()> {
    let mut parts = spec.split(',');
    INPUT_READERS.named(parts.next().unwrap_or_default())?;
    settings.set(streaming::RECORD_BEGIN, "");
    for part in parts {
        match part.split_once('=') {
            Some(("begin", mark)) => settings.set(streaming::RECORD_BEGIN, mark),
            Some(("end", mark)) => settings.set(streaming::RECORD_END, mark),
            Some(("maxrec" | "lookahead", _) | ("slowmatch", "false")) => {}
            _ => bail!(Unsupported, "the input reader takes begin= and end=, and not {part}"),
        }
    }
    Ok(())
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn parse(line: &str) -> Result<Options> {
        Ok(Options::parse(Settings::default(), shell_words::split(line).unwrap())?.unwrap())
    }

    #[test]
    fn options_come_in_any_order_and_spelling() {
        let options =
            parse("-input a b --output=out -reducer NONE -Dx=1 -input c -numReduceTasks 3 -cmdenv 'A=b c' -file m.py")
                .unwrap();
        let settings = &options.generic.settings;
        assert_eq!((options.inputs.join(" "), options.output.as_str()), ("a b c".to_owned(), "out"));
        assert_eq!((settings.text("x"), settings.get(engine::REDUCES)), (Some("1"), Ok(engine::Reduces::Exactly(0))));
        let variables = crate::script::added_variables(&settings.get(streaming::ENVIRONMENT).unwrap());
        assert_eq!(variables.unwrap(), [("A".to_owned(), "b c".to_owned())]);
        assert_eq!(options.generic.files[0].name, "m.py");
    }

    #[test]
    fn mistakes_are_named() {
        let mistakes = [
            ("-mapper python3 map.py", "\"map.py\" belongs to no option"),
            ("-mapper -reducer cat", "-mapper needs a value"),
            ("-maper cat", "no option -maper"),
            ("-numReduceTasks many", "\"many\""),
            ("-input a", "-output"),
        ];
        for (line, message) in mistakes {
            assert!(parse(line).err().unwrap().message.contains(message), "{line}");
        }
    }
}
