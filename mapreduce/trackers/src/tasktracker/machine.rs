//! How large this computer is. The JobTracker shares it out among the workers that run on it.

use minidfs_protocol::{messages::trackers::Machine, os};

/// Where a container's memory limit shows, if there is one.
const CONTAINER_LIMIT: &str = "/sys/fs/cgroup/memory.max";

pub fn describe() -> Machine {
    // SAFETY: `sysconf` takes no pointer.
    let [pages, page_bytes] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    let limit = std::fs::read_to_string(CONTAINER_LIMIT).ok().and_then(|text| text.trim().parse().ok());
    Machine {
        name: os::host_name(),
        cores: std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32),
        memory_bytes: (pages as u64).saturating_mul(page_bytes as u64).min(limit.unwrap_or(u64::MAX)),
    }
}
