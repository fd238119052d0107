//! How large this computer is. The JobTracker shares it out among the workers that run on it.

use minidfs_protocol::{messages::trackers::Machine, os};

pub fn describe() -> Machine {
    // SAFETY: `sysconf` takes no pointer.
    let [pages, page_bytes] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    Machine {
        name: os::host_name(),
        cores: std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32),
        memory_bytes: (pages as u64).saturating_mul(page_bytes as u64).min(os::memory_limit().unwrap_or(u64::MAX)),
    }
}
