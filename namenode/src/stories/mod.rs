//! Tests of the whole state machine, told as stories. Time is simulated, and so are the disk and the DataNodes.

mod access;
mod files;
mod random;
mod recovery;
mod repair;
mod restart;
mod sim;
mod snapshots;
