//! A script's standard error is its log, and also its way to talk to the framework:
//!
//! ```text
//! reporter:counter:GROUP,NAME,AMOUNT
//! reporter:status:MESSAGE
//! ```

use std::io::Write;

use minidfs_engine::Task;
use minidfs_protocol::{Result, settings::streaming};

/// A longer line, such as a progress bar that never ends, goes to the log in pieces.
const MAX_LINE_BYTES: usize = 64 << 10;

pub(super) struct Reporter<'a> {
    task: &'a Task,
    prefix: String,
    unfinished: Vec<u8>,
}

impl<'a> Reporter<'a> {
    pub fn new(task: &'a Task) -> Result<Self> {
        Ok(Self { task, prefix: task.settings.get(streaming::REPORTER_PREFIX)?, unfinished: Vec::new() })
    }

    /// Takes more of standard error. Nothing means its end.
    pub fn take(&mut self, bytes: &[u8]) -> Result<()> {
        let mut text = std::mem::take(&mut self.unfinished);
        text.extend_from_slice(bytes);
        let mut log = Vec::new();
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            if !line.ends_with(b"\n") && !bytes.is_empty() && line.len() < MAX_LINE_BYTES {
                self.unfinished = line.to_vec();
            } else if !self.report(line)? {
                log.extend_from_slice(line);
            }
        }
        Ok(std::io::stderr().write_all(&log)?)
    }

    /// False if the line is no report. One that is malformed goes to the log, where its author will see it.
    fn report(&self, line: &[u8]) -> Result<bool> {
        let Some(report) = line.strip_prefix(self.prefix.as_bytes()).map(String::from_utf8_lossy) else {
            return Ok(false);
        };
        if let Some(status) = report.strip_prefix("status:") {
            self.task.set_status(status.trim());
            return Ok(true);
        }
        let counter = || {
            let (group, rest) = report.strip_prefix("counter:")?.trim().split_once(',')?;
            let (name, amount) = rest.split_once(',')?;
            Some((group, name, amount.trim().parse().ok()?))
        };
        let Some((group, name, amount)) = counter() else { return Ok(false) };
        self.task.add_to_counter(group, name, amount).map(|()| true)
    }
}
