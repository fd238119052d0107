//! The locality benchmark: what does it cost to ignore where the data is, and what does it cost to wait for it?
//!
//! A [`Workload`] describes a cluster and its jobs. [`simulate`] runs it under one [`Policy`], through the JobTracker's
//! own scheduler and the NameNode's own placement. `minidfs bench locality` also runs it on a real cluster. Both add
//! up their jobs in a [`Tally`], so their rows of [`Results`] can be compared.

mod chart;
mod results;
mod simulator;
mod workload;

pub use minidfs_protocol::{Result, messages::trackers::Locality};
pub use minidfs_trackers::scheduler::{Blind, Candidate, Choice, Delay, Greedy, Offer, Policy};
pub use results::{Results, Row, Source, Tally, Traffic};
pub use simulator::simulate;
pub use workload::{JobGroup, PlannedJob, Workload};
