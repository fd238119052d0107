//! Settings of the JobTracker and the TaskTrackers.

use super::settings;

settings! {}
