//! The faults of a run. Each seed draws which kinds it has and how often they come, since a run with few kinds goes
//! deeper into them than one with all. Faults overlap, and each ends by itself.

use std::{collections::BTreeSet, rc::Rc, time::Duration};

use crate::{
    cluster::Cluster,
    network::{Weather, network},
    process::Machine,
    world::{between, chance, elapsed, note, pause, pick},
};

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillWorker,
    CutPower,
    KillMaster,
    Blackout,
    Pause,
    Partition,
    FullDisk,
    UnreadableDisk,
    LoseMapOutput,
}

/// Makes trouble for this long, and returns when all of it has passed.
pub async fn make_trouble(cluster: &Rc<Cluster>, duration: Duration) {
    use Fault::*;
    let rate = || pick(&[0.0, 0.0, 0.002, 0.02]);
    let weather = Weather { lost: rate(), late: rate(), repeated: rate() * 3.0, flipped: rate() };
    let all = [KillWorker, CutPower, KillMaster, Blackout, Pause, Partition, FullDisk, UnreadableDisk, LoseMapOutput];
    let kinds: Vec<_> = all.into_iter().filter(|_| chance(0.5)).chain([pick(&all)]).collect();
    let (longest_gap_millis, end) = (pick(&[2000, 6000, 15_000]), elapsed() + duration);
    note!("{weather:?}, and {kinds:?}");
    network(|network| network.weather = weather);
    let mut faults = Vec::new();
    while elapsed() < end {
        pause(0..longest_gap_millis).await;
        faults.push(tokio::task::spawn_local(inflict(cluster.clone(), pick(&kinds))));
    }
    network(|network| network.weather = Weather::default());
    for fault in faults {
        fault.await.unwrap();
    }
}

/// Some faults pass before anybody is thought dead, and some do not.
async fn last_a_while() {
    pause(0..pick(&[100, 3000, 25_000])).await;
}

async fn inflict(cluster: Rc<Cluster>, fault: Fault) {
    let number = between(0..cluster.workers.len());
    match fault {
        Fault::KillWorker | Fault::CutPower | Fault::Blackout => {
            let worker = Machine::Worker(number);
            strike_at_work(&cluster, number).await;
            let victims = if matches!(fault, Fault::Blackout) { cluster.servers() } else { vec![worker] };
            for &victim in &victims {
                if matches!(fault, Fault::KillWorker) { cluster.kill(victim) } else { cluster.cut_power(victim) }
            }
            let cluster = &cluster;
            let returns = victims.into_iter().map(async |victim| {
                last_a_while().await;
                cluster.restart(victim);
            });
            futures_util::future::join_all(returns).await;
        }
        Fault::KillMaster => {
            cluster.kill(Machine::Master);
            last_a_while().await;
            cluster.restart(Machine::Master);
        }
        Fault::Pause => {
            let process = cluster.process(pick(&cluster.servers()));
            note!("{} is paused", process.machine);
            process.pause();
            last_a_while().await;
            process.resume();
        }
        Fault::Partition => {
            let machines = cluster.servers().into_iter().chain((0..4).map(Machine::Client));
            let island: BTreeSet<_> = machines.filter(|_| chance(0.3)).collect();
            note!("{island:?} are cut off");
            network(|network| network.islands.push(island.clone()));
            last_a_while().await;
            network(|network| network.islands.retain(|other| *other != island));
        }
        Fault::FullDisk => {
            note!("the disk of w{number} is full");
            cluster.disk(number).set_full(true);
            last_a_while().await;
            cluster.disk(number).set_full(false);
        }
        Fault::UnreadableDisk => {
            note!("the disk of w{number} cannot be read");
            cluster.disk(number).set_unreadable(true);
            last_a_while().await;
            cluster.disk(number).set_unreadable(false);
        }
        Fault::LoseMapOutput => {
            note!("w{number} loses its map outputs");
            cluster.workers[number].map_outputs.borrow_mut().clear();
        }
    }
}

/// Waits a little for the worker to stop between two changes to its disk, which a moment picked by the clock never is.
async fn strike_at_work(cluster: &Cluster, number: usize) {
    let disk = cluster.disk(number);
    disk.fail_after(between(0..20));
    for _ in 0..pick(&[0, 50]) {
        if !disk.has_failed() {
            pause(20..40).await;
        }
    }
}
