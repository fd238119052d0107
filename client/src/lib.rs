//! The file-system client that the shell and the tasks use.

pub mod dfs;
