//! A process that neither answers nor hangs up, as on a machine that is suspended or cut off.

use std::fs;

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

/// The processes go on when this is dropped.
pub struct Frozen(Vec<Pid>);

impl Frozen {
    /// `with_tasks` also freezes all that the process has started, which only Linux can list.
    pub fn new(pid: u32, with_tasks: bool) -> Self {
        let (mut frozen, mut next) = (Vec::new(), vec![Pid::from_raw(pid as i32)]);
        while let Some(pid) = next.pop() {
            let _ = kill(pid, Signal::SIGSTOP);
            frozen.push(pid);
            for thread in
                fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().filter(|_| with_tasks)
            {
                let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                next.extend(children.split_whitespace().map(|child| Pid::from_raw(child.parse().unwrap())));
            }
        }
        Self(frozen)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        // Children first: while its parent is frozen, nobody can reap a child and give its id away.
        for &pid in self.0.iter().rev() {
            let _ = kill(pid, Signal::SIGCONT);
        }
    }
}
