//! The soak's faults: `SIGKILL` and `SIGSTOP`, for a worker, the master or both, for a random time.

use std::{collections::BTreeMap, thread, time::Duration};

use minidfs_tests::Frozen;
use rand::{RngExt, seq::IndexedRandom};

use super::{Soak, WORKERS};

/// After this share of the run nothing is killed any more, since a restart would hide a leak.
pub const KILLING_ENDS: f64 = 2.0 / 3.0;
/// Past the timers for a silent worker and a silent pipeline.
const LONGEST_OUTAGE: Duration = Duration::from_secs(8);
const LONGEST_CALM: Duration = Duration::from_secs(4);

/// Gives the number of faults of each kind.
pub fn inflict(soak: &Soak) -> BTreeMap<String, u32> {
    let (cluster, mut random, mut tally) = (&soak.cluster, soak.random(200), BTreeMap::new());
    // A short run has short faults, or it would have hardly any.
    let (longest_outage, longest_calm) = (LONGEST_OUTAGE.min(soak.length / 3), LONGEST_CALM.min(soak.length / 12));
    while soak.goes_on() {
        soak.rest(&mut random, longest_calm);
        let worker = *WORKERS.choose(&mut random).unwrap();
        let victims = [&[worker][..], &[worker], &["master"], &[worker, "master"]][random.random_range(0..4)].to_vec();
        let (mut frozen, mut any_killed) = (Vec::new(), false);
        for victim in victims {
            let kills = random.random_bool(0.6) && soak.progress() < KILLING_ENDS;
            let with_tasks = random.random_bool(0.5);
            let fault = if kills {
                cluster.kill(victim);
                any_killed = true;
                "kill"
            } else {
                frozen.push(Frozen::new(cluster.pid(victim), with_tasks));
                "freeze"
            };
            soak.note(format_args!("{fault} {victim}"));
            *tally.entry(format!("{fault} {}", victim.trim_end_matches(char::is_numeric))).or_default() += 1;
        }
        thread::sleep(longest_outage.mul_f64(random.random::<f64>().powi(3)));
        soak.note("mend");
        drop(frozen);
        if any_killed {
            cluster.revive();
        }
    }
    tally
}
