//! `minidfs run`: one job, on local paths and on a real cluster that lasts as long as the job does.

use std::process::ExitCode;

use minidfs_client::{
    Session,
    home::{HOME_VARIABLE, Home},
};
use minidfs_protocol::{
    Context, Result, Settings,
    messages::{
        jobs::{JobState, KillJob, WatchJob},
        trackers::ListJobs,
    },
    settings::cluster,
};
use tokio::process::Command;

use super::as_options;
use crate::{cluster::Throwaway, signals};

const WORKERS: usize = 4;

pub const HELP: &str = "\
Usage: minidfs run examples NAME [ARGS]...
       minidfs run ./my-job|my.jar [ARGS]...
       minidfs run streaming -input IN -output OUT -mapper CMD -reducer CMD

Runs a job on local files, on a cluster of four workers that is started for it and removed afterwards.
";

pub fn on_throwaway_cluster(args: Vec<String>, settings: &Settings) -> Result<ExitCode> {
    let throwaway = Throwaway::start(WORKERS, settings)?;
    let mut settings = settings.clone();
    settings.set(cluster::DEFAULT_FS, "file:///");
    let mut driver = Command::new(crate::own_program()?);
    driver.env(HOME_VARIABLE, throwaway.home().dir()).args(as_options(&settings));
    driver.args((!matches!(args[0].as_str(), "jar" | "streaming")).then_some("jar")).args(args);

    crate::block_on(async {
        let interrupted = signals::on_interrupt()?;
        let mut driver = driver.spawn().context(|| "cannot start the job's driver")?;
        let code = match interrupted.run_until_cancelled(driver.wait()).await {
            Some(status) => status?.code(),
            None => driver.kill().await.map(|()| None)?,
        };
        if code != Some(0) {
            kill_jobs(throwaway.home()).await?;
        }
        Ok(ExitCode::from(code.unwrap_or(signals::INTERRUPTED_EXIT) as u8))
    })
}

/// A job that has lost its driver must remove what it wrote, before its cluster goes away.
async fn kill_jobs(home: &Home) -> Result<()> {
    let session = Session::in_home(home, Settings::default()).await?;
    let caller = session.caller()?;
    for job in caller.call(&ListJobs {}).await?.into_iter().filter(|job| job.state == JobState::Running) {
        caller.call(&KillJob { job: job.id }).await?;
        let mut watch = WatchJob { job: job.id, seen_version: 0 };
        while let status = caller.call(&watch).await?
            && status.state == JobState::Running
        {
            watch.seen_version = status.version;
        }
    }
    Ok(())
}
