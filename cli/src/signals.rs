//! Ctrl-C, `kill` and a closed terminal, for commands that have something to tidy first.

use minidfs_protocol::Result;
use nix::sys::signal::{SigHandler, Signal};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// What a shell reports for a program that Ctrl-C ended.
pub const INTERRUPTED_EXIT: i32 = 130;

/// The first signal cancels the token. A second one ends the process at once.
pub fn on_interrupt() -> Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // SAFETY: ignoring a signal installs no handler.
    let on_hang_up = unsafe { nix::sys::signal::signal(Signal::SIGHUP, SigHandler::SigIgn) };
    let is_under_nohup = matches!(on_hang_up, Ok(SigHandler::SigIgn));
    let mut hang_up = (!is_under_nohup).then(|| signal(SignalKind::hangup())).transpose()?;
    let token = CancellationToken::new();
    let cancel = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                Some(()) = async { hang_up.as_mut()?.recv().await } => {}
            }
            if cancel.is_cancelled() {
                std::process::exit(INTERRUPTED_EXIT);
            }
            cancel.cancel();
        }
    });
    Ok(token)
}
