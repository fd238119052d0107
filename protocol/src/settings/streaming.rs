//! Settings of Hadoop Streaming.

use super::settings;

settings! {}
