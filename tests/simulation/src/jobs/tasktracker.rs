//! A model of the TaskTracker. While it is cut off from the master its attempts run on, as real ones do, and race the
//! attempts that have replaced them.

use std::{collections::BTreeMap, rc::Rc};

use minidfs_protocol::error;
use tokio_util::sync::CancellationToken;

use super::{AskOrders, Ended, Join, Order, tasks::Attempt};
use crate::{cluster::Cluster, process::Machine, world::note};

pub async fn track_tasks(cluster: Rc<Cluster>, number: usize) {
    let (worker, process) = (&cluster.workers[number], cluster.process(Machine::Worker(number)));
    let master = cluster.caller();
    loop {
        worker.map_outputs.borrow_mut().clear();
        let session = master.call(&Join(worker.id.clone(), worker.rack.clone())).await.unwrap();
        let (mut poll, mut stoppers) = (AskOrders { worker: worker.id.clone(), session, obeyed: 0 }, BTreeMap::new());
        while let Ok(orders) = master.call(&poll).await {
            poll.obeyed += orders.len();
            for order in orders {
                let (id, work, plan) = match order {
                    Order::Launch(id, work, plan) => (id, work, plan),
                    Order::Kill(id) => {
                        stoppers.get(&id).inspect(|stopper: &&CancellationToken| stopper.cancel());
                        continue;
                    }
                };
                let attempt = Attempt { cluster: cluster.clone(), worker: number, id, plan };
                let (stopper, master) = (stoppers.entry(id).or_default().clone(), master.clone());
                process.spawn(async move {
                    note!("{id} starts on w{number}");
                    let outcome = stopper.run_until_cancelled(attempt.run(work)).await;
                    let outcome = outcome.unwrap_or_else(|| Err(error!(Io, "it was killed")));
                    note!("{id} ends: {:?}", outcome.as_ref().map_err(|error| error.kind));
                    master.call(&Ended(id, outcome)).await.unwrap();
                });
            }
        }
        stoppers.values().for_each(CancellationToken::cancel);
    }
}
