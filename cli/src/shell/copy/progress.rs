//! The progress bar. It appears only on a terminal, and only once a transfer has taken long enough to wonder about.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const SHOW_AFTER: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    /// `None` where there is no terminal.
    show_at: Option<Instant>,
}

impl Progress {
    pub fn new(total_bytes: Option<u64>) -> Self {
        let template = match total_bytes {
            Some(_) => "{wide_bar} {bytes}/{total_bytes}  {bytes_per_sec}  {eta} left",
            None => "{bytes}  {bytes_per_sec}",
        };
        let bar = ProgressBar::with_draw_target(total_bytes, ProgressDrawTarget::hidden());
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        Self { bar, show_at: (!ProgressDrawTarget::stderr().is_hidden()).then(|| Instant::now() + SHOW_AFTER) }
    }

    pub fn advance(&self, bytes: usize) {
        if self.show_at.is_some_and(|time| self.bar.is_hidden() && Instant::now() > time) {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(bytes as u64);
    }

    /// Takes the bar away while `print` runs.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }
}
