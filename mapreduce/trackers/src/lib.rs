//! The JobTracker, its scheduler and the TaskTracker.
