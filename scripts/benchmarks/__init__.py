"""The benchmarks. Each module's `run(bench)` makes one group of rows; `frame` is what they share."""
