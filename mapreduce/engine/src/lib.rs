//! The task engine: collect, spill, shuffle and merge.
