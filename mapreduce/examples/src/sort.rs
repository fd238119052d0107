//! Sorts records by key. The mapper and the reducer do nothing, which shows that sorting is the framework's own work.
//!
//! It reads SequenceFiles of any types, so it also shows a key type and formats of a job's own, chosen at run time.

use std::borrow::Cow;

use minidfs_job::{
    Datum, Program, Settings,
    formats::{
        self, Files, FsPath, InputFormat, InputSplit, OutputFormat, RecordReader, RecordWriter, Writable, WritableKind,
    },
    prelude::*,
};

pub const PROGRAM: Program = Program { jobs: &[sort, sort_totally], driver: drive };

const USAGE: &str = "sort [-r <reduces>] [-inFormat <class>] [-outFormat <class>] [-outKey <class>] [-outValue <class>] \
                     [-totalOrder <pcnt> <num samples> <max splits>] <input> <output>";
const INPUT_FORMAT: &str = "mapreduce.job.inputformat.class";
const OUTPUT_FORMAT: &str = "mapreduce.job.outputformat.class";
const KEY_CLASS: &str = "mapreduce.job.output.key.class";
const VALUE_CLASS: &str = "mapreduce.job.output.value.class";

/// A key or a value of whatever type the input has.
#[derive(Clone)]
struct Any(Vec<u8>);

impl Datum for Any {
    const KIND: WritableKind = WritableKind::Bytes;

    fn encode<'a>(&'a self, _: &'a mut Vec<u8>) -> &'a [u8] {
        &self.0
    }

    fn decode(bytes: &[u8]) -> Result<Cow<'_, Self>> {
        Ok(Cow::Owned(Self(bytes.to_vec())))
    }

    fn java_hash(bytes: &[u8]) -> Result<i32> {
        Ok(Writable::from_tagged(bytes).java_hash())
    }

    fn to_writable<'a>(&'a self, _: bool, _: &'a mut Vec<u8>) -> Writable<'a> {
        Writable::from_tagged(&self.0)
    }

    fn from_writable(writable: Writable<'_>) -> Result<Cow<'_, Self>> {
        let mut tagged = Vec::new();
        writable.write_tagged(&mut tagged);
        Ok(Cow::Owned(Self(tagged)))
    }
}

/// The formats that the settings name.
struct Chosen;

fn choose<T: Copy>(settings: &Settings, setting: &str, choices: &[(&str, T)]) -> formats::Result<T> {
    let class = settings.text(setting).unwrap_or(choices[0].0);
    let name =
        class.rsplit_once('.').filter(|_| class.starts_with("org.apache.hadoop.")).map_or(class, |(_, name)| name);
    choices.iter().find(|(known, _)| *known == name).map(|&(_, format)| format).ok_or_else(|| {
        let known: Vec<_> = choices.iter().map(|(known, _)| *known).collect();
        formats::Error::new(
            formats::ErrorKind::Unsupported,
            format!("sort knows {}, but not {class}", known.join(", ")),
        )
    })
}

const INPUTS: &[(&str, &dyn InputFormat)] = &[
    ("SequenceFileInputFormat", &SequenceFileInput),
    ("KeyValueTextInputFormat", &KeyValueTextInput),
    ("TextInputFormat", &TextInput),
];
const OUTPUTS: &[(&str, &dyn OutputFormat)] =
    &[("SequenceFileOutputFormat", &SequenceFileOutput), ("TextOutputFormat", &TextOutput)];

impl InputFormat for Chosen {
    fn plan(&self, files: &Files, settings: &Settings, inputs: &[String]) -> formats::Result<Vec<InputSplit>> {
        choose(settings, INPUT_FORMAT, INPUTS)?.plan(files, settings, inputs)
    }

    fn open(&self, files: &Files, settings: &Settings, split: &InputSplit) -> formats::Result<Box<dyn RecordReader>> {
        choose(settings, INPUT_FORMAT, INPUTS)?.open(files, settings, split)
    }
}

impl OutputFormat for Chosen {
    /// A file with no records cannot learn its types from them, so `-outKey` and `-outValue` give them.
    fn create(
        &self,
        files: &Files,
        settings: &Settings,
        folder: &FsPath,
        name: &str,
        key: WritableKind,
        value: WritableKind,
    ) -> formats::Result<Box<dyn RecordWriter>> {
        let stated = |setting, found| settings.text(setting).and_then(WritableKind::from_java_class).unwrap_or(found);
        let (key, value) = (stated(KEY_CLASS, key), stated(VALUE_CLASS, value));
        choose(settings, OUTPUT_FORMAT, OUTPUTS)?.create(files, settings, folder, name, key, value)
    }

    fn check(&self, settings: &Settings) -> formats::Result<()> {
        choose(settings, OUTPUT_FORMAT, OUTPUTS)?.check(settings)
    }
}

fn sort() -> Job {
    Job::named("sorter").map(identity::<Any, Any>).reading(Chosen).reduce(keep).writing(Chosen)
}

fn sort_totally() -> Job {
    Job::named("total-order sorter")
        .map(identity::<Any, Any>)
        .reading(Chosen)
        .total_order()
        .reduce(keep)
        .writing(Chosen)
}

fn drive(driver: &Driver) -> Result {
    let (mut job, mut settings, mut paths): (fn() -> Job, _, _) = (sort, Vec::new(), Vec::new());
    let mut args = driver.args().into_iter();
    while let Some(arg) = args.next() {
        let mut value = || args.next().ok_or_else(|| driver.usage(USAGE));
        match arg {
            "-r" => settings.push(("mapreduce.job.reduces", value()?)),
            "-inFormat" => settings.push((INPUT_FORMAT, value()?)),
            "-outFormat" => settings.push((OUTPUT_FORMAT, value()?)),
            "-outKey" | "-outValue" => {
                let class = value()?;
                WritableKind::from_java_class(class).ok_or_else(|| format!("sort cannot write objects of {class}"))?;
                settings.push((if arg == "-outKey" { KEY_CLASS } else { VALUE_CLASS }, class));
            }
            "-totalOrder" => {
                // The engine sizes its own sample.
                (0..3).try_for_each(|_| value()?.parse::<f64>().map(drop).map_err(|_| driver.usage(USAGE)))?;
                job = sort_totally;
            }
            path => paths.push(path),
        }
    }
    let [input, output] = paths[..] else { return Err(driver.usage(USAGE)) };
    let run = driver.job(job).set_default("mapreduce.job.reduces", "auto").input(input).output(output);
    settings.into_iter().fold(run, |run, (name, value)| run.set(name, value)).run().map(drop)
}

#[test]
fn records_keep_their_types_and_sort_by_value() -> Result {
    fn number(_: &u64, line: &Text, out: &mut Out<i32, f64>) -> Result {
        line.words().try_for_each(|word| word.parse().map(|number| out.emit(&number, &0.5)))
    }
    let written = Job::named("numbers").map(number).map_only().writing(SequenceFileOutput);
    let numbers = &written.in_memory().input("10 -3 9 200").run()?.files["part-m-00000"];
    let as_text = |job: Job| job.in_memory().input(numbers).set(OUTPUT_FORMAT, "TextOutputFormat").reduces(2).run();
    assert_eq!(as_text(sort())?.text(), "10\t0.5\n200\t0.5\n-3\t0.5\n9\t0.5\n");
    assert_eq!(as_text(sort_totally())?.text(), "-3\t0.5\n9\t0.5\n10\t0.5\n200\t0.5\n");
    Ok(())
}
