//! `hadoop jar` and `hadoop CLASS`: runs the user's main method in a JVM, and is that JVM's agent meanwhile.

use std::{
    env,
    fs::{self, File},
    io::{self, Read},
    os::{
        fd::AsFd,
        unix::{fs::MetadataExt, process::ExitStatusExt},
    },
    path::{self, Path, PathBuf},
    process::ExitCode,
    thread,
};

use minidfs_client::home::Home;
use minidfs_formats::Files;
use minidfs_protocol::{
    Context, Result, Settings, error,
    messages::jobs::TaskKind,
    settings::{cluster, java as options},
};

use crate::{
    agent::{self, Agent},
    jvm::{Pool, Recipe, Role, split_options},
    runtime::Runtime,
    site, task,
    wire::{Message, Received, Tag},
};

/// A shell changes these from one command to the next, and no program depends on them.
const PASSING_VARIABLES: &[&str] = &["_", "OLDPWD", "SHLVL", "LINES", "COLUMNS"];
const INPUT_BYTES: u64 = 64 << 10;
/// What a shell adds to the number of the signal that ended a command.
const SIGNAL_EXIT: i32 = 128;

pub fn run_jar(jar: &Path, args: &[String], settings: Settings) -> Result<ExitCode> {
    run(Some(&path::absolute(jar)?), args, &Files::discover(settings)?)
}

/// The first argument is a class on `HADOOP_CLASSPATH`. It may be a compiler, which needs no cluster.
pub fn run_class(args: &[String], settings: Settings) -> Result<ExitCode> {
    let files = Files::discover(settings.clone()).or_else(|_| {
        let mut settings = minidfs_client::site::with_site_settings(&settings)?;
        if !settings.is_set(cluster::DEFAULT_FS) {
            settings.set(cluster::DEFAULT_FS, crate::ide::USUAL_ADDRESS);
        }
        Files::local(settings)
    });
    run(None, args, &files?)
}

fn run(jar: Option<&Path>, args: &[String], files: &Files) -> Result<ExitCode> {
    let mut settings = files.session().settings().clone();
    let runtime = Runtime::find(&settings)?;
    let drivers = driver_pool(files, &runtime)?;
    let jvm = drivers.borrow()?;
    if jar.is_some() {
        prepare_task_jvm(files, &runtime)?;
    }

    settings.extend(&crate::cluster::describe(files).unwrap_or_default());
    site::write(&jvm.folder.join(site::SITE_FILE), &settings)?;
    let class_path = jar.map(Path::to_owned).into_iter().chain(users_class_path()?);
    let mut orders = Message::new(Tag::Run);
    orders.text(crate::cluster::token(files));
    orders.text(jar.unwrap_or(Path::new("")).display()).list(args, |out, arg| out.text(arg));
    orders.list(class_path, |out, entry| out.text(entry.display())).text(jvm.folder.display());
    // A JVM that could not start has said why.
    let _ = orders.number(outputs_are_one().into()).send(&jvm.first.to_jvm);

    let (from_jvm, to_jvm) = (jvm.first.from_jvm.try_clone()?, jvm.first.to_jvm.try_clone()?);
    thread::spawn(move || serve_input(from_jvm, to_jvm));
    let mut agent = Agent::new(files.clone(), runtime, false);
    agent::serve(&jvm.second.from_jvm, &jvm.second.to_jvm, |tag, request| agent.answer(tag, request));
    let status = jvm.exit_status().ok_or_else(|| error!(Io, "the driver's JVM was killed"))?;
    jvm.discard();

    if files.session().caller().is_ok() {
        drivers.retire_others()?;
        drivers.prepare()?;
    }
    Ok(ExitCode::from(status.code().unwrap_or_else(|| SIGNAL_EXIT + status.signal().unwrap_or(0)) as u8))
}

/// A running JVM cannot change its folder or its variables, so a warm one must have been started with ours.
fn driver_pool(files: &Files, runtime: &Runtime) -> Result<Pool> {
    let mut java_options = Vec::new();
    for name in ["HADOOP_OPTS", "HADOOP_CLIENT_OPTS"] {
        java_options.extend(split_options(name, &env::var(name).unwrap_or_default())?);
    }
    let idle_time = files.session().settings().get(options::IDLE_TIME)?;
    let recipe = ahead_of_time(files, Recipe::new(Role::Driver, runtime, java_options, idle_time))?;
    let mut variables: Vec<_> =
        env::vars_os().filter(|(name, _)| !PASSING_VARIABLES.iter().any(|it| name == it)).collect();
    variables.sort();
    let folder = env::current_dir().context(|| "no current folder")?;
    let surroundings = format!("{:?}", (variables, folder.metadata()?.ino(), folder));
    Pool::new(files.session().caller().map_or("", |caller| caller.url()), recipe, &surroundings)
}

/// On a local cluster, the first task's JVM starts while the driver's does.
pub fn prepare_task_jvm(files: &Files, runtime: &Runtime) -> Result<()> {
    let session = files.session();
    let mut recipe = ahead_of_time(files, task::recipe(runtime, session.settings(), TaskKind::Map)?)?;
    recipe.hidden = Home::find()?.files_to_hide(session.settings())?;
    if recipe.owner.is_some() { Pool::new(session.caller()?.url(), recipe, "")?.prepare() } else { Ok(()) }
}

fn ahead_of_time(files: &Files, mut recipe: Recipe) -> Result<Recipe> {
    let (session, home) = (files.session(), Home::find()?);
    let is_ours = |url: &str| session.caller().is_ok_and(|caller| caller.url() == url);
    recipe.owner = home.endpoint()?.filter(|endpoint| is_ours(&endpoint.http)).map(|_| home.master_dir());
    recipe.rehearsal = session.settings().get(cluster::DEFAULT_FS)?.unwrap_or_default();
    if !crate::cluster::token(files).is_empty() {
        // A JVM gets its token only with its work, and until then a master on another host would turn it away.
        recipe.rehearsal = "file:///".to_owned();
    }
    Ok(recipe)
}

/// `HADOOP_CLASSPATH`, in which `folder/*` means that folder's jars.
fn users_class_path() -> Result<Vec<PathBuf>> {
    let mut entries = Vec::new();
    for entry in env::split_paths(&env::var_os("HADOOP_CLASSPATH").unwrap_or_default()) {
        if entry.ends_with("*") {
            let found = fs::read_dir(path::absolute(entry)?.with_file_name("")).into_iter().flatten().flatten();
            let mut jars: Vec<_> = found.map(|file| file.path()).collect();
            jars.retain(|file| file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jar")));
            jars.sort();
            entries.extend(jars);
        } else if !entry.as_os_str().is_empty() {
            entries.push(path::absolute(entry)?);
        }
    }
    Ok(entries)
}

fn outputs_are_one() -> bool {
    let identity = |stream: &dyn AsFd| {
        let found = File::from(stream.as_fd().try_clone_to_owned().ok()?).metadata().ok()?;
        Some((found.dev(), found.ino()))
    };
    identity(&io::stdout()) == identity(&io::stderr())
}

fn serve_input(from_jvm: File, to_jvm: File) -> Result<()> {
    let mut request = Received::default();
    while request.next(&from_jvm)? == Tag::ReadInput {
        let mut bytes = vec![0; request.count()?.min(INPUT_BYTES) as usize];
        let count = io::stdin().read(&mut bytes).unwrap_or(0);
        Message::new(Tag::Reply).bytes(&bytes[..count]).send(&to_jvm)?;
    }
    Ok(())
}
