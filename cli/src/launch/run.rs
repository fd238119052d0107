//! `minidfs run`: one job, on local paths and on a real cluster that lasts as long as the job does.

use std::process::ExitCode;

use minidfs_client::home::HOME_VARIABLE;
use minidfs_protocol::{
    Context, Result, Settings, bail,
    messages::{
        jobs::{JobState, KillJob},
        trackers::ListJobs,
    },
    os,
    settings::cluster,
};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::{cluster::Throwaway, job::end_of, options::as_options, signals};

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
    os::die_with_parent(driver.as_std_mut());

    crate::block_on(async {
        let interrupted = signals::on_interrupt()?;
        let mut driver = driver.spawn().context(|| "cannot start the job's driver")?;
        let code = match interrupted.run_until_cancelled(driver.wait()).await {
            Some(status) => status?.code(),
            None => driver.kill().await.map(|()| None)?,
        };
        finish_jobs(&throwaway, code != Some(0), &interrupted).await?;
        Ok(ExitCode::from(code.unwrap_or(signals::INTERRUPTED_EXIT) as u8))
    })
}

/// The cluster must outlast its jobs. One that was sent to the background is waited for. One that has lost its driver
/// is killed, and needs a moment to remove what it wrote.
async fn finish_jobs(throwaway: &Throwaway, driver_failed: bool, interrupted: &CancellationToken) -> Result<()> {
    let session = throwaway.session(Settings::default()).await?;
    let caller = session.caller()?;
    for job in caller.call(&ListJobs {}).await?.into_iter().filter(|job| job.state == JobState::Running) {
        let ended = if driver_failed { None } else { interrupted.run_until_cancelled(end_of(caller, job.id)).await };
        let status = match ended {
            Some(status) => status?,
            None => {
                caller.call(&KillJob { job: job.id }).await?;
                end_of(caller, job.id).await?
            }
        };
        if !driver_failed && status.state != JobState::Succeeded {
            bail!(Io, "{} did not finish: {}", job.id, status.diagnosis.unwrap_or_default());
        }
    }
    Ok(())
}
