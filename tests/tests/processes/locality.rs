//! `minidfs bench locality`, on a real cluster and in the simulator.

use std::fs;

use minidfs_tests::Cluster;
use serde_json::{Value, json};

/// Times depend on the machine, so only the shares of maps and of bytes are compared.
#[test]
fn the_simulator_agrees_with_a_real_cluster() {
    let folder = Cluster::not_started();
    let workload = json!({
        "nodes": 6, "racks": 2, "slots": 2, "speeds": [1, 2], "replication": 2, "block_mib": 0.0625,
        "node_link_mib_per_second": 4, "rack_link_mib_per_second": 2, "delay_seconds": 60, "demand": 1, "seeds": 1,
        "jobs": [{"count": 75, "maps": 2, "map_seconds": 0.05}],
    });
    folder.write_local("workload.json", workload.to_string());
    let args = ["bench", "locality", "--compare", "--workload", "workload.json", "--json", "--svg", "chart.svg"];
    let results: Value = serde_json::from_str(&folder.ok(&args)).unwrap();
    let rows = results["rows"].as_array().unwrap();
    let local = |row: &Value| row["node_local"].as_f64().unwrap();
    assert_eq!(rows.len(), 6);
    for pair in rows.chunks(2) {
        assert_eq!([&pair[0]["source"], &pair[1]["source"]], ["real", "simulated"]);
        // Four standard deviations of the difference between two shares of 150 maps.
        assert!((local(&pair[0]) - local(&pair[1])).abs() < 0.24, "{pair:?}");
    }
    for row in rows {
        let remote_maps = ((1.0 - local(row)) * 150.0).round() as u64;
        assert_eq!(row["bytes_across_nodes"], remote_maps << 16, "{row}");
    }
    assert_eq!((&rows[4]["policy"], local(&rows[4])), (&json!("delay 60 s"), 1.0));
    assert!(fs::read_to_string(folder.local("chart.svg")).unwrap().contains("greedy, real"));
}

#[test]
fn a_sweep_runs_every_combination_and_a_bad_one_is_refused() {
    let folder = Cluster::not_started();
    let sweep = "bench locality --simulate --nodes 20 --jobs 50 --seeds 1 --maps 1,4 --replication 1,3 --delay 0,5";
    let table = folder.ok(&sweep.split(' ').collect::<Vec<_>>());
    assert_eq!(table.matches("simulated").count(), 2 * 2 * 4, "{table}");
    assert!(folder.fails(&["bench", "locality", "--replication", "13"]).contains("replication must be from 1 to 12"));
    assert!(folder.fails(&["bench", "locality", "--nodes", "500"]).contains("--simulate"));
}
