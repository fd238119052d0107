//! Submits one job to Hadoop with `mapred streaming`, after refusing what that cannot carry.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::Path,
    process::Stdio,
};

use minidfs_engine::{
    KeyOrder,
    driver::{JobProgram, SideFile, SideFileSource, Submission},
};
use minidfs_protocol::{
    Settings,
    messages::jobs::Counters,
    settings::{
        engine::{self, Reduces},
        formats,
    },
};

use super::{
    InputKind, cannot_carry, command, not_started,
    task::{ORDERS_VARIABLE, Orders},
};
use crate::{Job, Result};

const PROGRAM_NAME: &str = "minidfs-job-program";

pub fn submit(job: &Job, submission: Submission) -> Result<Counters> {
    let Submission { name, program, settings, inputs, output, mut files } = submission;
    let (reduces, input_format) = check(job, &settings)?;
    let (executable, args) = match program {
        JobProgram::Executable(path) => (path, Vec::new()),
        JobProgram::Minidfs(args) => (env::current_exe()?, args),
    };
    files.push(SideFile::parse(&format!("{}#{PROGRAM_NAME}", executable.display()))?);
    let run_program = format!("./{PROGRAM_NAME} {}", args.join(" "));

    let mut streaming = command("mapred");
    streaming.args(["streaming", "-D", &format!("mapreduce.job.name={name}")]);
    streaming.args(settings.iter().flat_map(|(name, value)| ["-D".to_owned(), format!("{name}={value}")]));
    let line_settings: &[&str] = match reduces {
        0 => &["stream.map.output=keyonlytext"],
        _ => &[
            "stream.num.map.output.key.fields=2",
            "mapreduce.partition.keypartitioner.options=-k1,1",
            "stream.reduce.output=keyonlytext",
        ],
    };
    streaming
        .args(line_settings.iter().chain(&["stream.map.input.ignoreKey=false"]).flat_map(|setting| ["-D", setting]));
    if !settings.is_set(formats::MAPS) {
        // Streaming would cut even a small file in two.
        streaming.args(["-D", "mapreduce.job.maps=1"]);
    }
    let dir = minidfs_protocol::os::private_temp_dir()?;
    for (option, is_archive) in [("-files", false), ("-archives", true)] {
        let listed = files.iter().filter(|file| file.archive.is_some() == is_archive);
        let specs: Vec<String> = listed.map(|file| file_spec(file, dir.path())).collect::<Result<_>>()?;
        if !specs.is_empty() {
            streaming.args([option, &specs.join(",")]);
        }
    }
    streaming.args(inputs.iter().flat_map(|(_, paths)| paths).flat_map(|path| ["-input", path]));
    streaming.args(["-output", &output, "-inputformat", input_format, "-mapper", &run_program]);
    streaming.args(["-numReduceTasks", &reduces.to_string()]);
    if reduces > 0 {
        streaming.args([
            "-reducer",
            &run_program,
            "-partitioner",
            "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner",
        ]);
    }
    let orders = hex::encode(serde_json::to_vec(&Orders { settings, reduces, inputs })?);
    streaming.args(["-cmdenv", &format!("{ORDERS_VARIABLE}={orders}")]);

    let mut child = streaming.stderr(Stdio::piped()).spawn().map_err(|cause| not_started(&streaming, cause))?;
    let counters = relay_log(BufReader::new(child.stderr.take().expect("piped above")));
    if !child.wait()?.success() {
        return Err(format!("the job \"{name}\" failed on Hadoop").into());
    }
    counters
}

/// Gives the number of reduces and the class of the input format.
fn check(job: &Job, settings: &Settings) -> Result<(u32, &'static str)> {
    let Reduces::Exactly(reduces) = settings.get(engine::REDUCES)? else {
        return Err(cannot_carry("mapreduce.job.reduces=auto; give a number"));
    };
    let inputs = job.map_stage.inputs();
    let refusals = [
        (matches!(job.map_stage.sort_order(), KeyOrder::Custom(_)), "sort_by; order the key's fields instead"),
        (job.map_stage.has_total_order() && reduces > 1, "total_order with several reduces"),
        (job.outputs.0.len() > 1, "named outputs"),
        (!job.outputs.format("").is_text(), "an output format other than TextOutput"),
        (inputs.iter().any(|input| input.1 != inputs[0].1), "inputs of different formats"),
        (settings.is_set(formats::RECORD_DELIMITER), formats::RECORD_DELIMITER.entry.name),
        (settings.is_set(formats::KEY_VALUE_SEPARATOR), formats::KEY_VALUE_SEPARATOR.entry.name),
    ];
    if let Some((_, feature)) = refusals.into_iter().find(|(applies, _)| *applies) {
        return Err(cannot_carry(feature));
    }
    let class = match inputs.first().map_or(InputKind::Text, |input| input.1) {
        InputKind::Text => "org.apache.hadoop.mapred.TextInputFormat",
        InputKind::NLine => "org.apache.hadoop.mapred.lib.NLineInputFormat",
        InputKind::KeyValue => "org.apache.hadoop.mapred.KeyValueTextInputFormat",
        InputKind::Other(format) => return Err(cannot_carry(format!("the input format {format}"))),
    };
    Ok((reduces.into(), class))
}

/// Hadoop reads each entry of `-files` as a URI. A local file gets a plain name in `dir`, whatever its own is.
fn file_spec(file: &SideFile, dir: &Path) -> Result<String> {
    let source = match &file.source {
        SideFileSource::Path(uri) if uri.contains(":/") || file.archive.is_some() => uri.clone(),
        local => {
            let stand_in = dir.join(hex::encode(&file.name));
            match local {
                SideFileSource::Path(path) => std::os::unix::fs::symlink(fs::canonicalize(path)?, &stand_in)?,
                SideFileSource::Bytes(bytes) => fs::write(&stand_in, bytes)?,
            }
            stand_in.display().to_string()
        }
    };
    Ok(format!("{source}#{}", file.name))
}

/// Passes on what Hadoop's client prints, and picks the counters out of it.
fn relay_log(log: impl BufRead) -> Result<Counters> {
    let (mut counters, mut group) = (Counters::default(), String::new());
    for line in log.split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        eprintln!("{line}");
        match (line.strip_prefix("\t\t").and_then(|counter| counter.rsplit_once('=')), line.strip_prefix('\t')) {
            (Some((name, value)), _) => value.parse().into_iter().for_each(|value| counters.add(&group, name, value)),
            (None, Some(name)) => name.clone_into(&mut group),
            (None, None) => {}
        }
    }
    Ok(counters)
}
