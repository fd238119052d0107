//! Ctrl-C and `kill`, for commands that have something to tidy first.

use minidfs_protocol::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// What a shell reports for a program that Ctrl-C ended.
pub const INTERRUPTED_EXIT: i32 = 130;

/// The first signal cancels the token. A second one ends the process at once.
pub fn on_interrupt() -> Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let token = CancellationToken::new();
    let cancel = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if cancel.is_cancelled() {
                std::process::exit(INTERRUPTED_EXIT);
            }
            cancel.cancel();
        }
    });
    Ok(token)
}
