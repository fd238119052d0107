//! Sorting more records than memory holds, which both sides of the shuffle do.
//!
//! Records gather in a [`buffer`], which is sorted and written out as a [`spill`]. A spill has one sorted segment for
//! each partition, made of checksummed [`frames`]. The [`spiller`] runs the combiner on the way, and has the
//! [`merge`] turn many spills into one. A reducer or a combiner sees sorted records as [`groups`].
//!
//! Every step is stable: records with equal keys keep the order of their maps, and the order in which each map
//! emitted them. So a job gives the same output each time it runs.

mod buffer;
mod frames;
mod groups;
mod merge;
mod pieces;
mod record;
mod spill;
mod spiller;

pub use buffer::SortBuffer;
pub use frames::FRAME_BYTES;
pub use groups::Groups;
pub use pieces::PieceWriter;
pub use record::{Records, prefetch};
pub use spill::{Spill, create_scratch_file};
pub use spiller::Spiller;
