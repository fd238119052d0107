use std::time::Duration;

use minidfs_locality::{Choice, Delay, Greedy, Locality, Offer, Policy, Result, Results, Workload, simulate};

/// Waits for a local slot only as long as reading the split from this slot would take.
struct WorthTheWait(Workload);

impl Policy for WorthTheWait {
    fn choose(&self, offer: &Offer) -> Choice {
        let nearest = offer.nearest();
        let [to_nodes, to_racks] = self.0.link_bandwidths();
        let bandwidth = match nearest.locality {
            Locality::NodeLocal => return Choice::Run(nearest),
            Locality::RackLocal => to_nodes,
            Locality::OffRack => to_racks,
        };
        let read_time = Duration::from_secs_f64(offer.split(nearest).length as f64 / bandwidth as f64);
        if offer.waited >= read_time { Choice::Run(nearest) } else { Choice::Wait(read_time - offer.waited) }
    }
}

fn main() -> Result<()> {
    let workload = std::env::args().nth(1).map_or(Ok(Workload::busy()), Workload::read)?;
    let mut rows = simulate(&workload, "greedy", Greedy)?;
    rows.extend(simulate(&workload, "delay", Delay(workload.delay()))?);
    rows.extend(simulate(&workload, "worth the wait", WorthTheWait(workload.clone()))?);
    println!("{}", Results::new(workload, rows));
    Ok(())
}
