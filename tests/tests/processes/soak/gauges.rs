//! Memory, file handles, threads and disk use of each process, which must not grow once the work is steady.

use std::{collections::BTreeMap, fs, path::Path, thread, time::Duration};

use minidfs_tests::{Cluster, files_under};

use super::{Soak, WORKERS, faults::KILLING_ENDS};

const SAMPLES: u32 = 600;
/// A shorter run is still warming up when it is measured, so it is allowed four times the noise.
const WARM_AFTER: Duration = Duration::from_mins(10);
const GROWTH_ALLOWED: f64 = 1.1;

/// Each with the rise that means nothing: buffers, a few transfers under way, or the files that happen to exist.
const GAUGES: [(&str, u64); 4] =
    [("KiB of memory", 4096), ("file handles", 32), ("threads", 16), ("KiB on disk", 4096)];

/// For each process and gauge, the readings since the last kill.
pub type Samples = BTreeMap<(&'static str, usize), Vec<u64>>;

pub fn watch(soak: &Soak) -> Samples {
    let mut samples = Samples::new();
    while soak.goes_on() {
        thread::sleep((soak.length / SAMPLES).max(Duration::from_millis(100)));
        if soak.progress() > KILLING_ENDS {
            sample(&soak.cluster, &mut samples);
        }
    }
    samples
}

fn sample(cluster: &Cluster, samples: &mut Samples) {
    for name in WORKERS.into_iter().chain(["master"]) {
        let readings = cluster.pid_if_running(name).and_then(|pid| read(pid, &cluster.process_dir(name)));
        for (gauge, reading) in readings.into_iter().flatten().enumerate() {
            samples.entry((name, gauge)).or_default().push(reading);
        }
    }
}

fn read(pid: u32, folder: &Path) -> Option<[u64; 4]> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let field = |name| status.split_whitespace().skip_while(|word| *word != name).nth(1)?.parse().ok();
    let handles = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count() as u64;
    let bytes: u64 = files_under(folder).iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    Some([field("RssAnon:")?, handles, field("Threads:")?, bytes >> 10])
}

/// Compares the first quarter of the readings with the last, by their medians.
pub fn assert_flat(soak: &Soak, mut samples: Samples) {
    sample(&soak.cluster, &mut samples);
    let leeway = if soak.length < WARM_AFTER { 4 } else { 1 };
    assert_eq!(samples.len(), (WORKERS.len() + 1) * GAUGES.len(), "a process has died");
    let mut grown = Vec::new();
    for (&(process, gauge), readings) in &samples {
        let ((unit, noise), quarter) = (GAUGES[gauge], readings.len().div_ceil(4));
        let [early, late] = [&readings[..quarter], &readings[readings.len() - quarter..]].map(|part| {
            let mut sorted = part.to_vec();
            sorted.sort_unstable();
            sorted[sorted.len() / 2]
        });
        let line = format!("{process}: {early} {unit}, then {late}");
        eprintln!("{line}");
        grown.extend((late as f64 > early as f64 * GROWTH_ALLOWED + (noise * leeway) as f64).then_some(line));
    }
    assert!(grown.is_empty(), "these grew: {grown:#?}");
}
