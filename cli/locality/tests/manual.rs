//! The manual's example and workload are the real files, and they run.

#[expect(dead_code, reason = "its `main` reads the command line")]
mod example {
    include!("../examples/own_policy.rs");

    #[test]
    fn the_example_policy_beats_greedy_on_the_example_workload() {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/workloads/mixed.json");
        let workload = Workload { seeds: 1, ..Workload::read(file).unwrap() };
        let own = simulate(&workload, "own", WorthTheWait(workload.clone())).unwrap();
        let greedy = simulate(&workload, "greedy", Greedy).unwrap();
        assert_eq!(
            own.iter().map(|row| (row.maps, row.jobs)).collect::<Vec<_>>(),
            [(1, 1000), (10, 400), (100, 40), (2000, 1)]
        );
        assert!(own[0].node_local > greedy[0].node_local && own[0].mean_seconds < greedy[0].mean_seconds);
    }
}

#[test]
fn the_manual_shows_the_real_files() {
    let manual = include_str!("../../../docs/locality.md");
    assert!(manual.contains(include_str!("../examples/own_policy.rs")));
    assert!(manual.contains(include_str!("../workloads/mixed.json")));
}
