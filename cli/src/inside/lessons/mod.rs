//! `minidfs lesson`: short lessons whose commands really run, on a cluster that is thrown away afterwards.
//!
//! A lesson is a text file beside this one. A line that starts with `en ` or `zh ` is prose in that language, and the
//! first of each is the title. `$ ` starts a command for `sh`, and `-D ` a setting of the lesson's cluster.

use std::{
    env,
    io::{self, IsTerminal},
    os::unix::fs::symlink,
    process::{Command, Stdio},
};

use minidfs_client::{home::HOME_VARIABLE, site::CONF_DIR_VARIABLE};
use minidfs_protocol::{Context, Result, Settings, bail, error};

use super::words::Language;
use crate::{cluster::Throwaway, output::say};

const WORKERS: usize = 4;
const LESSONS: [(&str, &str); 7] = [
    ("blocks", include_str!("blocks.txt")),
    ("splits", include_str!("splits.txt")),
    ("shuffle", include_str!("shuffle.txt")),
    ("combiner", include_str!("combiner.txt")),
    ("partitioners", include_str!("partitioners.txt")),
    ("locality", include_str!("locality.txt")),
    ("failure", include_str!("failure.txt")),
];

#[derive(clap::Args)]
pub struct Args {
    /// Without it, the lessons are listed
    #[arg(value_parser = LESSONS.map(|(name, _)| name))]
    name: Option<String>,
    /// [default: the locale's]
    #[arg(long, value_enum)]
    lang: Option<Language>,
    /// Do not wait for Enter before each command
    #[arg(long)]
    no_pause: bool,
}

fn prose(line: &str, language: Language) -> Option<&str> {
    line.strip_prefix(language.pick("en ", "zh "))
}

pub fn run(args: Args, mut settings: Settings) -> Result<()> {
    let language = Language::or_of_locale(args.lang);
    let Some((_, lesson)) = LESSONS.iter().find(|(name, _)| Some(*name) == args.name.as_deref()) else {
        for (name, lesson) in LESSONS {
            say!(
                "minidfs lesson {name:14}{}",
                lesson.lines().find_map(|line| prose(line, language)).unwrap_or_default()
            );
        }
        return Ok(());
    };
    lesson.lines().filter_map(|line| line.strip_prefix("-D ")).try_for_each(|setting| settings.assign(setting))?;
    // A course's site files, which often ask for one replica, would make the prose untrue.
    // SAFETY: no other thread has been started yet.
    unsafe { env::remove_var(CONF_DIR_VARIABLE) };
    let cluster = Throwaway::start(WORKERS, &settings)?;
    // Inside the cluster's home, so that it goes when the cluster does.
    let desk = cluster.home().dir().join("lesson");
    std::fs::create_dir_all(desk.join("bin"))?;
    symlink(crate::own_program()?, desk.join("bin/minidfs"))?;
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([desk.join("bin")].into_iter().chain(env::split_paths(&path)));
    let path = path.map_err(|cause| error!(InvalidArgument, "cannot put {} on the path: {cause}", desk.display()))?;

    let on_terminal = io::stdout().is_terminal();
    let pauses = on_terminal && io::stdin().is_terminal() && !args.no_pause;
    if pauses {
        let url = cluster.home().endpoint()?.map(|endpoint| endpoint.http).unwrap_or_default();
        say!(
            "{} {url}\n",
            language
                .pick("Enter runs each command. This lesson's dashboard is at", "按回车运行每条命令。本课的仪表盘：")
        );
    }
    let bold = |text: &str| if on_terminal { format!("\x1b[1m{text}\x1b[0m") } else { text.to_owned() };
    for line in lesson.lines() {
        if let Some(text) = prose(line, language).or(line.is_empty().then_some("")) {
            say!("{text}");
        } else if let Some(script) = line.strip_prefix("$ ") {
            crate::output::print(bold(line) + if pauses { " " } else { "\n" });
            if pauses {
                io::stdin().read_line(&mut String::new())?;
            }
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("exec 2>&1; {script}")]).current_dir(&desk).stdin(Stdio::null());
            shell.env("PATH", &path).env(HOME_VARIABLE, cluster.home().dir());
            shell.env_remove("HADOOP_USER_NAME");
            shell.env(super::words::LANGUAGE_VARIABLE, language.pick("en", "zh"));
            if !shell.status().context(|| "cannot run sh")?.success() {
                bail!(Io, "the lesson stopped, because this command failed: {script}");
            }
        }
    }
    if pauses {
        say!(
            "\n{}",
            language.pick("Enter ends the lesson and removes its cluster.", "按回车结束本课，并删除它的集群。")
        );
        io::stdin().read_line(&mut String::new())?;
    }
    Ok(())
}

#[test]
fn each_paragraph_of_each_lesson_is_in_both_languages() {
    for (name, lesson) in LESSONS {
        for paragraph in lesson.split("\n\n") {
            let has = |language| paragraph.lines().any(|line| prose(line, language).is_some());
            assert_eq!(has(Language::En), has(Language::Zh), "{name}: {paragraph}");
        }
        let is_known =
            |line: &str| line.is_empty() || ["en ", "zh ", "$ ", "-D "].iter().any(|start| line.starts_with(start));
        assert_eq!(lesson.lines().find(|line| !is_known(line)), None, "{name}");
    }
}
